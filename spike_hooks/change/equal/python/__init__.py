"""What the steps need to know of Python."""
