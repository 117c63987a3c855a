"""Moved to the package itself."""

from spike_hooks.gate.harness import check_harness

__all__ = ["check_harness"]
