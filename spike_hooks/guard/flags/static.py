"""The table of detectors."""

from spike_hooks.git.patch import Patch
from spike_hooks.model import Flag
from spike_hooks.policy import Policy


def static_flags(patch: Patch, policy: Policy) -> tuple[Flag, ...]:
    return ()
