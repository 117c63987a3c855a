"""What a compiler says about one tree, and which of its unresolved names are a patch's doing."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from spike_hooks.git.patch import Patch
from spike_hooks.model import Finding
from spike_hooks.names import NameReport

Rule = Literal["undefined-name", "missing-name", "missing-attribute", "missing-module", "syntax-error"]
# The names that a file defines, members too, from its path and content.
Definitions = Callable[[str, bytes], Iterable[str]]


class Unresolved(NamedTuple):
    """A name that the compiler cannot find, or a file that it cannot parse."""

    path: str
    line: int
    rule: Rule
    name: str
    message: str
    # Why the fault may be this machine's, not the tree's. Such a name kills only if the patch removes its definition.
    doubt: str = ""
    source: str = ""  # the text of its line
    external: bool = False  # it may be defined outside the tree, so not even a removal settles the doubt


class Diagnostics(NamedTuple):
    unresolved: tuple[Unresolved, ...] = ()
    checked: frozenset[str] = frozenset()  # files whose every name the compiler looked up
    skipped: frozenset[str] = frozenset()  # files that it did not check, for a reason that `notices` gives
    notices: tuple[str, ...] = ()
    asked: frozenset[str] = frozenset()  # the files that it was asked about
    cacheable: bool = True  # False if the answer can change in a way that the cache key would not show

    def encode(self) -> bytes:
        return json.dumps(
            [self.unresolved, list(self.checked), list(self.skipped), self.notices, list(self.asked)]
        ).encode()

    @classmethod
    def decode(cls, content: bytes) -> "Diagnostics":
        unresolved, checked, skipped, notices, asked = json.loads(content)
        names = tuple(Unresolved(*fields) for fields in unresolved)
        return cls(names, frozenset(checked), frozenset(skipped), tuple(notices), frozenset(asked))


def combine(parts: Sequence[Diagnostics]) -> Diagnostics:
    """One answer from those of a tree's projects, which may overlap."""
    once = {(found.path, found.line, found.name): found for part in parts for found in part.unresolved}
    return Diagnostics(
        tuple(sorted(once.values())),
        frozenset().union(*(part.checked for part in parts)),
        frozenset().union(*(part.skipped for part in parts)),
        tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
        cacheable=all(part.cacheable for part in parts),
    )


def some(items: Iterable[str]) -> str:
    """The first few items of a list that may be too long for a notice."""
    listed = sorted(set(items))
    return ", ".join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")


def compare_diagnostics(
    tool: str, patch: Patch, before: Diagnostics, after: Diagnostics, definitions: Definitions
) -> NameReport:
    changed = {change.path for change in patch.changes}
    new = newly_unresolved(before.unresolved, after.unresolved, patch.renames, changed)
    old_files = patch.repo.files(patch.base)
    findings = []
    undecided: dict[str, list[str]] = {}
    for found in new:
        old_path = patch.renames.get(found.path, found.path)
        if old_path in old_files and old_path not in before.checked:
            doubt = "the file could not be checked before this patch, so the error may be old"
        else:
            doubt = "" if found.doubt and _is_removed(patch, found, definitions) else found.doubt
        if doubt:
            undecided.setdefault(doubt, []).append(f"{found.name or 'the syntax'} ({found.path}:{found.line})")
        else:
            findings.append(Finding("names", found.rule, found.path, found.line, found.name, found.message))
    notices = [*after.notices, *(f"{tool} cannot resolve {some(names)}: {why}" for why, names in undecided.items())]
    return NameReport(tuple(findings), notices=tuple(notices))


def no_longer_checked(tool: str, patch: Patch, before: Set[str], after: Set[str]) -> tuple[str, ...]:
    """A notice, if the patch keeps a file and takes it out of those that the compiler checks."""
    new_paths = {old: new for new, old in patch.renames.items()}
    dropped = {new_paths.get(path, path) for path in before} & patch.repo.files(patch.tree).keys() - after
    notice = f"after this patch {tool} no longer checks {some(dropped)}; make sure that this is meant"
    return (notice,) if dropped else ()


def newly_unresolved(
    before: Sequence[Unresolved], after: Sequence[Unresolved], renames: Mapping[str, str], changed: Collection[str]
) -> list[Unresolved]:
    """`after` less `before`, as multisets. Each old error accounts for one error now, the likeliest to be itself."""
    new_paths = {old: new for new, old in renames.items()}
    old = [found._replace(path=new_paths.get(found.path, found.path)) for found in before]
    new = list(after)
    likenesses: tuple[Callable[[Unresolved], object], ...] = (
        lambda found: (found.path, found.name, found.source),
        lambda found: (found.path, found.name),
        # Code that moves to another file takes its errors along, and spells relative imports differently there.
        lambda found: (found.path in changed or found.path, found.name.rpartition("/")[2]),
    )
    for likeness in likenesses:
        old, new = _subtract(old, new, likeness), _subtract(new, old, likeness)
    return new


def _subtract(
    these: list[Unresolved], those: list[Unresolved], likeness: Callable[[Unresolved], object]
) -> list[Unresolved]:
    credit = Counter(map(likeness, those))
    left = []
    for found in these:
        credit[likeness(found)] -= 1
        if credit[likeness(found)] < 0:
            left.append(found)
    return left


def _is_removed(patch: Patch, found: Unresolved, definitions: Definitions) -> bool:
    """Whether the patch itself takes away a definition of this name."""
    if found.external or not found.name:
        return False
    if found.rule == "missing-module":
        deleted = (PurePosixPath(change.path) for change in patch.changes if change.new is None)
        modules = {(path.parent if path.stem == "index" else path).stem for path in deleted}
        if PurePosixPath(found.name).stem in modules:
            return True
    counts = []
    for entries in ({c.path: c.old for c in patch.changes}, {c.path: c.new for c in patch.changes}):
        oids = {path: entry.oid for path, entry in entries.items() if entry and entry.is_file}
        naming = {oid: content for oid, content in patch.repo.blobs(oids.values()) if found.name.encode() in content}
        defined = (name for path, oid in oids.items() if oid in naming for name in definitions(path, naming[oid]))
        counts.append(sum(name == found.name for name in defined))
    return counts[0] > counts[1]
