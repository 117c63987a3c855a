"""The reading list."""

from spike_hooks.guard.guard import Guarded
from spike_hooks.model import GuardResult, Reading


def examine(guarded: Guarded, budget: float | None) -> tuple[GuardResult, Reading]:
    return guarded.result, Reading()
