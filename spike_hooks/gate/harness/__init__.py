"""The harness: what counts as harness, and whether a patch changed it."""
