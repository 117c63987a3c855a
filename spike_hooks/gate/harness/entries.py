"""Moved to project/."""

from spike_hooks.project.harness import harness_entries

__all__ = ["harness_entries"]
