"""Go's errors: telling a name that is merely new from a real failure."""

import re

from spike_hooks.change.additions import Additions
from spike_hooks.record.outcome import Error

_DID_NOT_COMPILE = r"(?m)^(?:vet: )?\S.*?\.go:\d+:\d+: |^FAIL\s+\S+ \[(?:build|setup) failed\]"
_MISSING_NAME = (
    r"(?:undefined|undeclared name): (?:\w+\.)?(\w+)|\.(\w+) undefined \(|unknown field '?(\w+)"
    r"|missing (?:method )?(\w+)\)|package (\S+) is not in|provid(?:es|ing) package ([^\s;:]+)"
)


def missing_name(error: Error, additions: Additions) -> str | None:
    """Code that does not compile has run no test, so a changed signature proves as little as a new name."""
    if "--- FAIL" in error.text or not re.search(_DID_NOT_COMPILE, error.text):
        return None
    names = ["".join(groups) for groups in re.findall(_MISSING_NAME, error.text)]
    new = (name for name in names if additions.has_name(name.rpartition("/")[2]))
    return next(new, "a declaration that lets the tests compile")
