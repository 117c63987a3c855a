"""What the standard library of the running Python defines."""
