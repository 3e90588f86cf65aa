"""Unsupervised search around a Gaussian mixture."""
