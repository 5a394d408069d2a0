"""Frames, bodies, shapes and loads, and the energies and forces that they give."""
