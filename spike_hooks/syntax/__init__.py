"""Each language's grammar, and what is read from one file's syntax alone."""
