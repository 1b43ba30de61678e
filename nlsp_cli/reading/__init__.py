"""A file into a typed table, with an account of every line and value."""
