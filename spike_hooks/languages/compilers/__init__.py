"""What the checkers that ask a compiler have in common."""
