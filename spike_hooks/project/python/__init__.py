"""Python's manifests and harness."""
