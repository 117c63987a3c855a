"""Vetting branches from git objects alone: no snapshot, no seal and no receipt is trusted."""
