"""Quantities against each other, drawn with Matplotlib."""
