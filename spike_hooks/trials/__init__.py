"""The bench, which is the only code that starts tests, with its confinement and its runners."""
