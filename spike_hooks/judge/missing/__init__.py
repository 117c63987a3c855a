"""A test that fails only for want of a new name has looked at nothing but whether that name exists."""

import re

from spike_hooks.change.additions import Additions
from spike_hooks.judge.missing import go, javascript, python
from spike_hooks.record.outcome import Failure

_NO_SUCH_FILE = r"(?im)^.*(no such file|not ?found|can(no|')t (open|find)|does not exist|ENOENT|^\S*Command\b).*$"
# As Ruby, PHP and Perl say it. A method that nil lacks is a real bug.
_UNDEFINED = (
    r"(?i)(?:undefined (?:local variable or )?(?:method|function|subroutine|constant)|uninitialized constant"
    r"|cannot load such file)\W+(?:\w+[:\\/]+)*(\w++)(?![?!=]?' for nil)"
)


def missing_name(failure: Failure, additions: Additions) -> str | None:
    """The new name or file for want of which a test failed; None for a real failure."""
    for error in failure.errors:
        names = [find(error, additions) for find in (python.missing_name, go.missing_name, javascript.missing_name)]
        names += (additions.file_named_in(found[0]) for found in re.finditer(_NO_SUCH_FILE, error.text))
        names += (name for name in re.findall(_UNDEFINED, error.text) if additions.has_name(name))
        if name := next(filter(None, names), None):
            return name
    return None
