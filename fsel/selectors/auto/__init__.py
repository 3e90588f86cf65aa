"""The default unsupervised method."""
