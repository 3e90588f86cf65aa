"""Plots, HTML pages, the run report and the data summary."""
