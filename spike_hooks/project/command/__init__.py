"""What the test command runs, read without running it."""
