"""Test files as units that can be compared, with one reader for each language."""
