"""Each kind of file, as untyped cells."""
