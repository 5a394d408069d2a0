"""Plots and animations, made from arrays."""
