"""The name checker for TypeScript."""

from spike_hooks.gate.names.protocol import NameReport
from spike_hooks.git.patch import Patch
from spike_hooks.policy import Policy


def compare(patch: Patch, policy: Policy) -> NameReport:
    return NameReport()
