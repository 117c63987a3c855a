"""The referee: what counts as harness, and whether a patch changed it."""
