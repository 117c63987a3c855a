"""Test runners: how to get per-test results out of a command."""
