"""The ranking pipeline: running a method, tuning it and choosing the subset size."""
