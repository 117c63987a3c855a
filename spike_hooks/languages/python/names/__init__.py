"""The Python checker, as the name gate calls it."""

from contextlib import closing

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.languages.roles.names import NameReport
from spike_hooks.policy import Policy

PATHS = r"\.(py[iwx]?|proto)$|(^|/)(pyproject\.toml|setup\.cfg|(bin|scripts)/[^./]+)$"


def compare(patch: Patch, policy: Policy) -> NameReport:
    from spike_hooks.languages.python.names.comparison import Comparison
    from spike_hooks.languages.python.names.sides import open_sides

    with open_sides(patch.repo, patch.base, patch.tree, policy) as sides:
        comparison = Comparison(patch, policy, sides)
        return comparison.report(comparison.suspects())


def prepare(repo: Repo, tree: str, policy: Policy) -> None:
    from spike_hooks.languages.python.names.search.index import WordIndex

    with closing(ObjectReader(repo)) as objects:
        WordIndex(repo, objects, tree).refresh()


def defined_names(repo: Repo, tree: str, policy: Policy) -> dict[str, list[str]]:
    """The top-level names of every module, by its dotted name. This parses the whole tree."""
    from spike_hooks.languages.python.names.sides import open_sides

    names: dict[str, set[str]] = {}
    with open_sides(repo, tree, tree, policy) as (_, resolver, _index):
        for path in resolver.tree.files():
            if path.endswith(".py"):
                names.setdefault(resolver.layout.dotted(path), set()).update(resolver.tree.facts(path).names)
    return {module: sorted(found) for module, found in sorted(names.items())}
