"""Features of vectors and of the rows of a table."""
