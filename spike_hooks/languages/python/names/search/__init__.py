"""Finds the files that may depend on a name, without parsing any."""
