"""Go's manifests and harness."""
