"""Which of the names that a compiler cannot resolve are a patch's doing."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import PurePosixPath

from spike_hooks.git.patch import Patch
from spike_hooks.languages.compilers.survey import Survey, Unresolved, some
from spike_hooks.languages.roles.names import NameReport
from spike_hooks.model import Finding

# Lines that define NAME: after a keyword or a Go receiver, as a member or a method, or as an npm package.
_DEFINITION = (
    r"\b(?:function\*?|class|const|let|var|interface|enum|namespace|func(?: \(.*?\))?|^(?:export )?type) NAME(?![\w$])"
    r"|^\s*(?:(?:public|private|protected|static|readonly|abstract|async|get|set) )*"
    r"NAME[?!]?(?:\s*[:=]|(?:<.*>)?\((?![\"'`]).*\)\s*[:{])"
    r'|"name":\s*"NAME"'
)


def compare_surveys(tool: str, patch: Patch, before: Survey, after: Survey) -> NameReport:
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
            doubt = "" if found.doubt and _is_removed(patch, found) else found.doubt
        if doubt:
            undecided.setdefault(doubt, []).append(f"{found.name or 'the syntax'} ({found.path}:{found.line})")
        else:
            findings.append(Finding("names", found.rule, found.path, found.line, found.name, found.message))
    notices = [*after.notices, *(f"{tool} cannot resolve {some(names)}: {why}" for why, names in undecided.items())]
    if dropped := _no_longer_checked(patch, before, after):
        notices.append(f"after this patch {tool} no longer checks {some(dropped)}; make sure that this is meant")
    return NameReport(tuple(findings), (), tuple(notices))


def newly_unresolved(
    before: Sequence[Unresolved], after: Sequence[Unresolved], renames: Mapping[str, str], changed: Collection[str]
) -> list[Unresolved]:
    """`after` less `before`, as multisets. Each old error excuses one error now, the likeliest to be itself."""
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


def _is_removed(patch: Patch, found: Unresolved) -> bool:
    """Whether the patch itself takes away a definition of this name."""
    if found.external or not found.name:
        return False
    if found.rule == "missing-module":
        deleted = (PurePosixPath(change.path) for change in patch.changes if change.new is None)
        modules = {(path.parent if path.stem == "index" else path).stem for path in deleted}
        if PurePosixPath(found.name).stem in modules:
            return True
    defines = re.compile(_DEFINITION.replace("NAME", re.escape(found.name))).search
    lines = patch.diff.decode(errors="replace").split("\n")
    signs = Counter(line[:1] for line in lines if found.name in line and defines(line[1:]))
    return signs["-"] > signs["+"]


def _no_longer_checked(patch: Patch, before: Survey, after: Survey) -> set[str]:
    new_paths = {old: new for new, old in patch.renames.items()}
    files = patch.repo.files(patch.tree)
    kept = {new_paths.get(path, path) for path in before.checked}
    return {path for path in kept - after.checked - after.skipped if path in files}
