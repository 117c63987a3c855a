"""Every changed line gets one status. The default is the reading list: what nobody thought of is read."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from spike_hooks.change.change import Change
from spike_hooks.change.files import Changed, ChangedFile, added_lines, removed_lines
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import SUBMODULE_MODE, SYMLINK_MODE
from spike_hooks.judge import applications
from spike_hooks.judge.edges import EdgeInputs
from spike_hooks.judge.guard import Guarded
from spike_hooks.judge.marks import Mark, Status, mark
from spike_hooks.judge.new_tests import NewTests
from spike_hooks.judge.pins import Pins
from spike_hooks.judge.regions import Regions
from spike_hooks.judge.schema import CONFIRMED, Schema
from spike_hooks.model import GuardResult, Hunk, Reading
from spike_hooks.policy import path_matcher
from spike_hooks.project.declared import changes_only_checks, named_files
from spike_hooks.project.paths import kind_of
from spike_hooks.record import ids

# Rules that list lines however well the tests pin them. To add one, write a function of the change and list it here.
_LISTERS: tuple[Callable[[Change], Iterable[Mark]], ...] = (applications.routes, applications.migrations)

_PROSE = Status("prose")
_GENERATED = Status("other", "a generated or minified file")
_BY_KIND = {
    "checks": Status("checks", "this decides what CI, a linter or a reviewer checks"),
    "dependency": Status("dependency", "the tests ran on what was installed, not on the new versions"),
    "agent-rules": Status("agent-rules", "coding agents obey this file"),
}


class Account(NamedTuple):
    reading: Reading
    result: GuardResult  # the guard's, which a part can raise from `weak`


def account(change: Change, guarded: Guarded, may_vary: bool) -> Account:
    """Without `may_vary` no variant is run, and what only that would find is left out."""
    tests, regions = NewTests(change, guarded), Regions(change)
    schema = Schema(change, guarded.notices.runs if guarded.notices else None)
    source: list[Changed] = []
    test_files = set(change.test_changes.files)
    for file in change.differing:
        fixed = CONFIRMED if file in schema.confirmed else _by_path(change, file)
        whole = _of_the_file_itself(change, file, fixed, tests)
        if file.is_generated and file.is_text and fixed != _PROSE:
            regions.add_whole(file, whole or fixed or (tests.of_data(file) if file in test_files else _GENERATED))
        elif fixed == _PROSE or not file.is_text:
            regions.add_whole(file, whole or _PROSE)
        else:
            regions.add_itself(file, whole)
            is_source = not fixed and file not in test_files
            source += file.changed if is_source else ()
            regions.add(mark(changed, fixed or tests.status(changed)) for changed in file.changed if not is_source)
    # A call that crashes says more than any variant, so it gets the budget first.
    has_run = may_vary and guarded.result.verdict not in ("failed", "inconclusive")
    edges = EdgeInputs(guarded.notices.runs, guarded.notices.flaky) if has_run and guarded.notices else None
    regions.add(edges.marks() if edges else ())
    pins = Pins(change, guarded, source, may_vary, schema)
    marks = list(pins.marks())
    regions.add([*marks, *schema.missing])
    regions.add(found for lister in _LISTERS for found in lister(change))
    hunks = tuple(_hunks(change, marks, [it for it in source if pins.is_guarded(it)])) if may_vary else None
    reading = edges.with_calls(regions.reading(), guarded.failing) if edges else regions.reading()
    result = guarded.result._replace(notices=(*guarded.result.notices, *schema.notices))
    return Account(reading._replace(hunks=hunks), _raised(result, pins))


def _raised(result: GuardResult, pins: Pins) -> GuardResult:
    """A test that notices a variant of a new parameter or field does more than ask whether that exists."""
    if result.verdict != "weak" or not pins.noticing:
        return result
    tests = tuple(dict.fromkeys(ids.named(pins.noticing)))
    reason = f"its parts decided it: {ids.mention(tests, 'fail')} without the patch, and when the new code is varied"
    return result._replace(verdict="accepted", reason=reason, fail_to_pass=tests)


def _hunks(change: Change, marks: list[Mark], guarded: list[Changed]) -> Iterator[Hunk]:
    """Whether reverting each of git's hunks fails a proving test."""
    kinds: dict[tuple[str, int], set[str]] = {}
    for found in (*marks, *(mark(changed, Status("proven")) for changed in guarded)):
        for line in (*found.added, *(-line for line in found.removed)):
            kinds.setdefault((found.file.path, line), set()).add(found.status.kind if found.status else "unknown")
    for file in change.source_files:
        for span in file.hunks:
            lines = (*added_lines(span), *(-line for line in removed_lines(span)))
            if seen := set().union(*(kinds.get((file.path, line), ()) for line in lines)) - {"inert"}:
                is_open = "unknown" in seen
                yield Hunk(
                    file.path, span.line, "guarded" if "proven" in seen else "unknown" if is_open else "unguarded"
                )


def _by_path(change: Change, file: ChangedFile) -> Status | None:
    """The status of a file that no test can vouch for; None for source and tests."""
    paths = (file.path, file.old_path)
    kinds = [kind_of(path, change.folders) for path in paths]
    if "dependency" in kinds and changes_only_checks(file.path, *file.contents):
        return _BY_KIND["checks"]
    if status := next((_BY_KIND[kind] for kind in kinds if kind in _BY_KIND), None):
        return status
    if any(change.class_of(path) != "docs" for path in paths):
        return None
    is_prose = kinds == ["prose", "prose"] or all(map(path_matcher(change.policy.docs), paths))
    return _PROSE if is_prose else Status("other", "this is neither tested source nor prose")


def _of_the_file_itself(change: Change, file: ChangedFile, fixed: Status | None, tests: NewTests) -> Status | None:
    """The status of what no line shows."""
    old, new = file.old, file.new
    modes = {entry.mode for entry in (old, new) if entry}
    if modes & {SYMLINK_MODE, SUBMODULE_MODE}:
        return Status("other", "a symbolic link" if SYMLINK_MODE in modes else "a submodule")
    if len(modes) > 1 or (fixed == _PROSE and not old and new and new.mode.endswith("755")):
        return Status("other", "the file's mode changes")
    if fixed == _PROSE:
        is_gone = new is None or file.path != file.old_path
        manifest = named_files(TreeFiles(change.patch.repo, change.patch.tree)).get(file.old_path) if is_gone else None
        return Status("other", f"{manifest} still names {file.old_path}") if manifest else None
    if file.path != file.old_path:
        return Status("other", f"moved from {file.old_path}")
    if file.hunks and ((old and new) or file.is_generated or file.changed):
        return None
    if not old and file.contents[1] and not file.hunks and change.side_of(file.path) == "test" and not fixed:
        return tests.of_data(file)
    if not old and file.sources and _marks_a_new_package(change, file):
        return None if file.hunks else Status("inert")
    return fixed or Status("other", "a binary file" if any(file.contents) and not file.hunks else "a file without code")


def _marks_a_new_package(change: Change, file: ChangedFile) -> bool:
    """A file without code can still hide a module of its name, unless its folder is as new as it is."""
    patch, folder = change.patch, file.path.rpartition("/")[0]
    has_company = any(other.path.startswith(f"{folder}/") and other.path != file.path for other in patch.changes)
    return has_company and patch.repo.lookup(f"{patch.base}:{folder}") is None
