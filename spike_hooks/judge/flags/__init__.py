"""Flags that can be read off a patch, without running anything."""
