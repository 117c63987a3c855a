"""The patch, read once: its files, hunks, parts and tests, and what in it is equal."""
