"""The table of detectors. To add a flag, write a function of `Edits` and list it here."""

from collections.abc import Callable, Sequence

from spike_hooks.git.patch import Patch
from spike_hooks.judge.flags.dependencies import added_dependencies, undeclared_imports
from spike_hooks.judge.flags.edits import Edits
from spike_hooks.judge.flags.hints import added_network_calls, added_suppressions, swallowed_errors
from spike_hooks.judge.flags.special_cases import special_cases
from spike_hooks.judge.flags.weakened_tests import weakened_tests
from spike_hooks.model import Flag
from spike_hooks.policy import Policy

_DETECTORS: tuple[Callable[[Edits], list[Flag]], ...] = (
    weakened_tests,
    added_dependencies,
    undeclared_imports,
    added_network_calls,
    added_suppressions,
    swallowed_errors,
    special_cases,
)


def static_flags(patch: Patch, policy: Policy, proving_tests: Sequence[str] = ()) -> tuple[Flag, ...]:
    """The flags that a patch raises by its text alone. Nothing is imported or run."""
    edits = Edits(patch, policy, proving_tests)
    return tuple(flag for detect in _DETECTORS for flag in detect(edits))
