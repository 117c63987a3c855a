"""What decides which tests pytest runs, and how they end."""
