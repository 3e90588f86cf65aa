"""Supervised methods that score features by statistics and counts."""
