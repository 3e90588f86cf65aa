"""Sample sheets, labels, naming conventions and orientation."""
