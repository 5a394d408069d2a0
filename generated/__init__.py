"""Modules that `modelgen build` writes: `from generated import jack_box`."""
