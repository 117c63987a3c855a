"""What runs when git, pre-commit, prek or an agent calls us."""
