"""Methods that compare features with the neighbor graph."""
