"""What the rules and the bench say to each other: trials, and their outcomes."""
