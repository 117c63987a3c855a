"""Putting our hooks into a repository, taking them out, and telling whether they are live."""
