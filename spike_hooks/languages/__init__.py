"""All that we know of one language is in one folder. See table.py."""
