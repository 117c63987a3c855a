"""The reading list: each changed line is accounted for, or left to a reviewer."""
