"""What the checkers that ask a compiler have in common. Every commit imports this file, so it imports little."""

import re
from collections.abc import Iterable

from spike_hooks.policy import Policy, path_matcher

# Projects in these folders are someone else's, or samples that need not compile.
_NOT_OURS = r"(^|/)(node_modules|vendor|testdata|_*fixtures?_*|templates?)/"


def project_files(paths: Iterable[str], name: str, policy: Policy) -> list[str]:
    """The paths of the files called `name` that mark a project of the repository's own."""
    named = [path for path in paths if path == name or path.endswith(f"/{name}")]
    # A whole project is left out only with its folder: `*.json` in the list does not turn a compiler off.
    return [
        path
        for path in named
        if not re.search(_NOT_OURS, path)
        and not (path != name and path_matcher(policy.names.exclude)(path[: -len(name)]))
    ]
