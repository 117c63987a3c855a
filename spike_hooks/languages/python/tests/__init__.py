"""pytest and unittest modules, read as tests that can be compared."""
