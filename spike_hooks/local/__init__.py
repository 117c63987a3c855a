"""What one clone knows beyond its trees: the snapshot, seals, and commits that skipped the gate."""
