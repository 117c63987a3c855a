"""The Python checker, as the name gate calls it."""

import re
from collections.abc import Callable
from contextlib import closing

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.names import NameReport
from spike_hooks.policy import Policy

_ASSETS = r"(^|/)(templates|static|assets)/"
PATHS = (
    rf"\.(py[iwx]?|proto|ipynb|sh)$|(^|/)(pyproject\.toml|setup\.cfg|(bin|scripts)/[^./]+)$|{_ASSETS}"
    r"|(^|/)(Dockerfile|Procfile|(docker-)?compose[^/]*\.ya?ml$|\.github/workflows/)"
)


def compare(patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> NameReport:
    changes = (change for change in patch.changes if re.search(PATHS, change.path))
    if all(change.new and re.search(_ASSETS, change.path) and not change.path.endswith(".py") for change in changes):
        return NameReport()  # of templates and static files, only one that goes can break a name
    from spike_hooks.names.python.comparison import PatchCheck
    from spike_hooks.names.python.pair import open_pair

    with open_pair(patch, policy, is_test) as pair:
        comparison = PatchCheck(pair, policy)
        return comparison.report(comparison.suspects())


def prepare(repo: Repo, tree: str, policy: Policy) -> None:
    from spike_hooks.names.python.search import WordIndex

    with closing(ObjectReader(repo)) as objects:
        WordIndex(repo, objects, tree).refresh()


def defined_names(repo: Repo, tree: str, policy: Policy) -> dict[str, list[str]]:
    """The top-level names of every module, by its dotted name. This parses the whole tree."""
    from spike_hooks.names.python.pair import open_pair

    names: dict[str, set[str]] = {}
    with open_pair(Patch(repo, tree, tree), policy, lambda _path: False) as pair:
        resolver = pair.new
        for path in resolver.tree.files():
            if path.endswith(".py"):
                names.setdefault(resolver.finder.dotted(path), set()).update(resolver.tree.facts(path).names)
    return {module: sorted(found) for module, found in sorted(names.items())}
