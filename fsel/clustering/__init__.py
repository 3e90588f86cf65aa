"""Clustering algorithms and agreement metrics."""
