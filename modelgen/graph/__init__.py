"""A hash-consed graph of scalar operations, and differentiation on it."""
