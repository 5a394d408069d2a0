"""Designing a machine: steps with their derivatives, and optimisation on those."""
