"""Equilibria, cycles, and the motion near them or near any run."""
