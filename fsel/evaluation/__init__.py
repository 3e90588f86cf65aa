"""Scoring of feature subsets by clustering and cross-validation."""
