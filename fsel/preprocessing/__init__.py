"""Normalization, imputation and filtering of a Dataset."""
