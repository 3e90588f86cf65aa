"""Methods based on a linear projection: column reconstruction, Q-α and discriminant analysis."""
