"""Tells code from comments, and one statement from the next."""

from typing import Protocol


class SyntaxReader(Protocol):
    """Tells code from comments, and one statement from the next."""
