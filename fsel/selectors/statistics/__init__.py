"""Hypothesis tests of each feature against the target."""
