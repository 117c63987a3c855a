"""The one answer to: what is a test, what does the test command run, what does the project declare."""
