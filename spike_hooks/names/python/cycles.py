"""Import cycles that fail whichever module is imported first, or from a declared entry point."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join
from typing import NamedTuple

from spike_hooks.model import Finding
from spike_hooks.names.python import facts as model
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import LoadStep, Ref
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import Module
from spike_hooks.names.python.resolving.resolver import Resolver
from spike_hooks.syntax.python import TEST_MODULE

# The search for a way back to the changed module gives up after this many files, nearest first.
_MAX_SEARCHED = 60
_MAX_NESTING = 150
# Only a quick guess at a file's imports, which spares parsing it. A cycle that it suggests is then read properly.
_IMPORT = re.compile(r"(?m)^(?:from +([\w.]+) +import +(\([^)]*|.*)|import +([\w.]+))")


class _Failure(NamedTuple):
    stack: list[tuple[str, int]]  # each module that is loading, with the line that it has reached
    source: str  # the module that has not yet defined the name
    name: str


class _Stop(Exception):
    """The import fails, or we cannot tell how it goes on."""


def _modules(resolver: Resolver, path: str, spelt: str) -> list[Module]:
    """The modules that `import a.b.c` loads, outermost first; none unless they are surely ours."""
    ref = Ref("import", spelt, (), 0, 0, 0, "")
    found = [resolver.resolve(path, ref, size) for size in range(not spelt.startswith("."), len(ref.parts) + 1)]
    modules = [one for one in found if isinstance(one, Module) and not one.is_guess]
    return modules if len(modules) == len(found) else []


class _Import:
    """Plays one `import` in a fresh interpreter. Imports in branches are either all made, or none of them."""

    def __init__(self, resolver: Resolver, takes_branches: bool) -> None:
        self._resolver = resolver
        self._takes_branches = takes_branches
        self._loaded: set[str] = set()
        self._loading: dict[str, LoadStep] = {}
        self._failure: _Failure | None = None

    def run(self, path: str) -> _Failure | None:
        packages = (join(folder, "__init__.py") for folder in reversed(list(paths.ancestors(path))) if folder)
        try:
            for source in (*packages, path):
                self._load(source)
        except _Stop:
            pass
        return self._failure

    def _load(self, path: str) -> None:
        if path in self._loaded or not path.endswith(".py"):
            return
        if len(self._loading) > _MAX_NESTING:
            raise _Stop
        self._loaded.add(path)
        tree = self._resolver.tree
        for step in map(LoadStep._make, tree.facts(path).load_steps):
            is_skipped = step.flags & model.CONDITIONAL and not self._takes_branches
            if not is_skipped and not (
                step.flags & model.EAGER_ANNOTATION and tree.interpreters.versions(tree, path).oldest >= 14
            ):
                self._loading[path] = step
                self._take(path, step)
        self._loading.pop(path, None)

    def _take(self, path: str, step: LoadStep) -> None:
        modules = _modules(self._resolver, path, step.module)
        for one in modules if step.bindings is not None else ():
            self._load(one.source)
        module = modules[-1] if modules else None
        for name in step.attrs:
            if module is None:
                return
            child = self._resolver.finder.child(module.folders, name)
            if not child and module.source != path and self._is_still_undefined(module.source, name):
                if not any(one.flags & model.MAY_LACK_IMPORT for one in self._loading.values()):
                    stack = [(source, one.line) for source, one in self._loading.items()]
                    self._failure = _Failure(stack, module.source, name)
                raise _Stop
            is_bound = name in self._resolver.tree.facts(module.source).names and module.source not in self._loading
            if child and step.bindings is not None and not is_bound:
                self._load(child.source)
            module = child

    def _is_still_undefined(self, source: str, name: str) -> bool:
        facts, reached = self._resolver.tree.facts(source), self._loading.get(source)
        if reached is None or reached.bindings is None or name not in facts.names or facts.dynamics & model.MAKES_NAMES:
            return False
        earlier = (step for step in map(LoadStep._make, facts.load_steps) if step.line < reached.line)
        is_bound = facts.bound_early.get(name, reached.bindings) < reached.bindings
        return not is_bound and name not in model.MODULE_ATTRIBUTES and all(step.attrs != ("*",) for step in earlier)


def _failure(resolver: Resolver, start: str) -> _Failure | None:
    return _Import(resolver, takes_branches=True).run(start) and _Import(resolver, takes_branches=False).run(start)


def _imports(resolver: Resolver, path: str) -> list[tuple[str, tuple[str, ...]]]:
    return [(step[1], step[2]) for step in resolver.tree.facts(path).load_steps]


def _new_edges(pair: TreePair, path: str) -> list[tuple[str, tuple[str, ...]]]:
    """What a module newly needs as it loads; all that it needs, if it now does things in another order."""
    old_path = pair.old_path(path)
    was, now = _imports(pair.old, old_path), _imports(pair.new, path)
    before, after = pair.old.tree.facts(old_path), pair.new.tree.facts(path)
    defined = (
        name for name in before.bound_early if name in after.names and not isinstance(before.names.get(name), tuple)
    )
    is_reordered = [one for one in dict.fromkeys(was) if one in now] != [
        one for one in dict.fromkeys(now) if one in was
    ]
    return (
        now
        if is_reordered or any(name not in after.bound_early for name in defined)
        else [one for one in now if one not in was]
    )


def _targets(resolver: Resolver, path: str, spelt: str, names: tuple[str, ...]) -> Iterator[str]:
    """The files that an import loads, less the packages around the importer, which are loading already."""
    *packages, module = _modules(resolver, path, spelt) or [Module("")]
    yield from (one.source for one in packages if not path.startswith(f"{dirname(one.source)}/"))
    children = [resolver.finder.child(module.folders, name) for name in names]
    yield from (child.source for child in children if child)
    if not (children and all(children) and path.startswith(f"{dirname(module.source)}/")):
        yield module.source


def _leads_back(resolver: Resolver, path: str, edges: list[tuple[str, tuple[str, ...]]]) -> bool:
    found = list(dict.fromkeys(one for edge in edges for one in _targets(resolver, path, *edge) if one))
    for count, source in enumerate(found):
        if path in found or count >= _MAX_SEARCHED:
            break
        for module, names, whole in _IMPORT.findall(resolver.tree.text(source)):
            targets = _targets(resolver, source, module or whole, tuple(re.findall(r"\w+", names)))
            found += [one for one in dict.fromkeys(targets) if one and one not in found]
    return path in found


def _entry_points(pair: TreePair, path: str) -> Iterator[str]:
    for manifest in (join(folder, name) for folder in paths.ancestors(path) for name in paths.PROJECT_FILES):
        for ref in pair.new.tree.facts(manifest).refs:
            modules = _modules(pair.new, manifest, ref.module) if ref.kind == "dotted" and ref.attrs else []
            yield from (module.source for module in modules[-1:])


def _new_failure(pair: TreePair, path: str) -> tuple[_Failure, str] | None:
    def worked(start: str) -> bool:
        return not _failure(pair.old, pair.old_path(start))

    if failure := _failure(pair.new, path):
        starts = [path]
        for start in starts:
            if not (other := _failure(pair.new, start)):
                break
            starts += [source for source, _ in other.stack if source not in starts]
        else:
            old = [start for start in starts if pair.old.tree.entry(pair.old_path(start))]
            if not old or any(map(worked, old)):
                return failure, "whichever module is imported first"
    for start in _entry_points(pair, path):
        if (failure := _failure(pair.new, start)) and worked(start):
            return failure, f"from the entry point {pair.new.finder.dotted(start)}"
    return None


def new_cycles(pair: TreePair) -> Iterator[Finding]:
    dotted, reported = pair.new.finder.dotted, set[str]()
    for path in pair.changed:
        if not path.endswith(".py") or re.fullmatch(TEST_MODULE, basename(path)) or path in reported:
            continue
        edges = _new_edges(pair, path)
        if edges and _leads_back(pair.new, path, edges) and (found := _new_failure(pair, path)):
            failure, when = found
            sources = [source for source, _ in failure.stack]
            cycle = dict(failure.stack[sources.index(failure.source) :])
            if reported.isdisjoint(cycle):
                place = next((one for one in (path, *cycle) if one in cycle and one in pair.changed), sources[-1])
                message = (
                    f"the import cycle {' -> '.join(map(dotted, (*cycle, failure.source)))} fails {when}:"
                    f" {failure.name} is not yet defined; move one of these imports into the function that uses it"
                )
                yield Finding("names", "import-cycle", place, cycle[place], failure.name, message)
            reported.update(cycle)
