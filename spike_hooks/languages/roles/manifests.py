"""Reads what a project declares."""

from typing import Protocol


class ManifestReader(Protocol):
    """Reads what a project declares."""
