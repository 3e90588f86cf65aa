"""Data sets × methods × parameter grids × k, stored so that a run can be shared out and resumed."""
