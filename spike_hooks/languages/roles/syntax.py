"""Telling code from what cannot change behaviour."""

from typing import Literal, Protocol

# How far a change goes. A docstring cannot change what code does, but a test may read it.
Depth = Literal["comments", "docstrings", "code"]
# Larger files are generated, and parsing one would take seconds and hundreds of megabytes.
LARGEST_PARSED = 500_000


class SyntaxReader(Protocol):
    def depth(self, path: str, old: bytes, new: bytes) -> Depth:
        """How far the difference between two versions of a file goes. In doubt it is code."""
