"""Writers of result tables and data matrices."""
