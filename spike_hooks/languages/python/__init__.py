"""Python."""

CHECKER = "python"
SOURCE = r".*\.py[iw]?"
