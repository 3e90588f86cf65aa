"""The reader of delimited text tables and spreadsheets."""
