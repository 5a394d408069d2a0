"""Runs that a controller steers."""
