"""Linear models with a convex loss and a sparse penalty."""
