"""The matrix abstraction and the decompositions and graphs derived from it."""
