"""Derivatives of a run by its parameters and start values."""
