"""The feature selection methods, with one package for each family."""
