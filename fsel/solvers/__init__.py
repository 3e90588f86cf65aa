"""Optimization algorithms shared by the selectors."""
