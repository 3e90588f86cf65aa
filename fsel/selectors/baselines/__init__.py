"""Baselines that score each feature without a model."""
