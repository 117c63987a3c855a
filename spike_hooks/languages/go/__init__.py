"""Go."""

CHECKER = "go"
SOURCE = r".*\.go"
