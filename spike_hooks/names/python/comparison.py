"""One patch, from its changed files to its report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import FileChange
from spike_hooks.model import Finding, Removed
from spike_hooks.names import NameReport
from spike_hooks.names.python import paths, wording
from spike_hooks.names.python.calls import CallCheck
from spike_hooks.names.python.facts import NEWER_BUILTINS, imported_words
from spike_hooks.names.python.frameworks import framework_findings
from spike_hooks.names.python.interpreters import OURS
from spike_hooks.names.python.judge import Judge, new_blind_stars
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.removals import RemovalFinder, callers, suspects
from spike_hooks.names.python.resolving import Fault, Standard
from spike_hooks.names.python.resolving.finder import BUILT_SUFFIXES
from spike_hooks.policy import Policy

# For each file to look at, sets of the removed names that it may mention. None makes all its references suspect.
Suspects = Mapping[str, tuple[set[str | None], ...]]


def _suspicion(groups: tuple[set[str | None], ...]) -> Callable[[Sequence[str]], bool]:
    return lambda parts: any(None in names or not names.isdisjoint(parts) for names in groups)


def _adds_or_deletes_module(change: FileChange) -> bool:
    kinds = [entry and entry.is_file for entry in (change.old, change.new)]
    is_link = False in kinds  # a symlink or a submodule
    return kinds[0] != kinds[1] and (
        is_link or change.path.endswith((*paths.SOURCE_SUFFIXES, *BUILT_SUFFIXES, ".proto"))
    )


def _orphan_stubs(patch: Patch) -> set[str]:
    """Where a stub would be for each deleted module, unless the patch may have rewritten it in another language."""
    written = {change.path for change in patch.changes if change.new}
    if any(path.endswith(BUILT_SUFFIXES) for path in written):
        return set()
    return {f"{change.path}i" for change in patch.changes if not change.new and change.path.endswith(".py")} - written


class PatchCheck:
    def __init__(self, pair: TreePair, policy: Policy) -> None:
        self._ignored = policy.names.ignore
        self._disabled = policy.names.disable
        self._pair = pair
        self._old, self._new = pair.old.tree, pair.new.tree
        self._judge = Judge(pair)
        self._wording = wording.Wording(pair)
        self._calls = CallCheck(pair, self._wording.close_match)
        self._notices: list[str] = []
        pair.new.finder.orphan_stubs = _orphan_stubs(pair.patch)

    def _removals(self) -> RemovalFinder:
        finder = RemovalFinder(self._pair.old, self._pair.new)
        for path in self._pair.changed:
            if not path.endswith(".ipynb") and self._new.entry(path) and self._old.entry(self._pair.old_path(path)):
                finder.file_changed(self._pair.old_path(path), path)
        for after, before in self._pair.moved_classes.items():
            finder.compare(before, after)
        for change in filter(_adds_or_deletes_module, self._pair.patch.changes):
            finder.file_added_or_deleted(change.path)
        return finder

    def suspects(self) -> Suspects:
        finder = self._removals()
        lost = {removal.name for removal in finder.removals} | {name.rpartition(".")[2] for _, name in finder.reshaped}
        mentioned: dict[str, set[str | None]] = {}
        for path, name in chain(suspects(finder.removals, self._pair.words), callers(finder, self._pair)):
            mentioned.setdefault(path, set()).add(name)
            lost.update([name] if name else ())
        found: dict[str, tuple[set[str | None], ...]] = {path: (names,) for path, names in mentioned.items()}
        for path in self._pair.changed:  # they share one set, which may have a name for each of them
            found[path] = (lost, {*imported_words(self._old.facts(path)) - imported_words(self._new.facts(path))})
        return found

    def report(self, suspects: Suspects) -> NameReport:
        findings = [found for path in sorted(suspects) for found in self._findings(path, _suspicion(suspects[path]))]
        if "import-cycle" not in self._disabled and any(map(self._loads_differently, self._pair.changed)):
            from spike_hooks.names.python.cycles import new_cycles

            findings += new_cycles(self._pair)
        findings += framework_findings(self._pair)
        if absent := self._pair.words.absent:
            self._notices.append(
                f"this partial clone could not fetch {min(absent)}{f' and {len(absent) - 1} more' * (len(absent) > 1)},"
                " so names used there were not checked; run `spike-hooks check` again when the remote can be reached"
            )
        return NameReport(tuple(findings), tuple(self._removed()), tuple(self._notices))

    def _loads_differently(self, path: str) -> bool:
        before, after = self._old.facts(self._pair.old_path(path)), self._new.facts(path)
        is_same = [step[1:4] for step in before.load_steps] == [step[1:4] for step in after.load_steps]
        return bool(after.load_steps) and not (is_same and before.bound_early.keys() <= after.bound_early.keys())

    def _findings(self, path: str, is_suspect: Callable[[Sequence[str]], bool]) -> list[Finding]:
        if self._new.facts(path).error:
            return list(self._unreadable(path))
        by_cause: dict[object, Finding] = {}
        for fault in self._judge.faults(path, is_suspect):
            cause = (fault.missing.name, getattr(fault.missing.owner, "short_name", fault.missing.owner))
            if cause not in by_cause and fault.missing.name not in self._ignored:
                finding = self._wording.finding(fault)
                if not self._depends_on_version(finding, fault):
                    by_cause[cause] = finding
        for finding in self._calls.findings(path, is_suspect):
            by_cause.setdefault(finding.message, finding)
        findings = list(by_cause.values())
        lines = {finding.line for finding in findings if finding.rule == "missing-module"}
        for ref in new_blind_stars(self._pair, self._pair.old_path(path), path):
            if ref.line not in lines:
                message = f"cannot tell what `from {ref.module} import *` defines; import the names you need"
                findings.append(Finding("names", "star-import", path, ref.line, ref.module, message))
        return sorted(findings, key=lambda finding: finding.line)

    def _unreadable(self, path: str) -> Iterator[Finding]:
        error, old_error = self._new.facts(path).error, self._old.facts(self._pair.old_path(path)).error
        if error is None or path not in self._pair.changed:
            return
        finding = Finding("names", "syntax-error", path, error.line, "", f"syntax error: {error.message}")
        interpreters = self._new.interpreters
        parser, newest = interpreters.parser(self._new, path).minor, interpreters.newest_syntax(self._new, path)
        if not error.is_syntax:
            self._notices.append(f"{path} {error.message}, so its names were not checked")
        elif not self._leave_to(max(newest, parser), parser, finding):
            if old_error and old_error.is_syntax:
                self._notices.append(f"{path} did not parse before the patch either, so its names were not checked")
            else:
                yield finding

    def _depends_on_version(self, finding: Finding, fault: Fault) -> bool:
        """Whether the name may exist in a Python of the project's that we could not ask."""
        is_builtin = fault.missing.name in NEWER_BUILTINS
        if fault.was_there or not (is_builtin or isinstance(fault.missing.owner, Standard)):
            return False
        versions = self._new.interpreters.versions(self._new, fault.path)
        if is_builtin:
            return self._leave_to(max(versions.newest, OURS.minor), OURS.minor, finding)
        asked = self._pair.new.stdlib.interpreter(fault.path).minor
        return self._leave_to(versions.used if versions.is_pinned else versions.newest, asked, finding)

    def _leave_to(self, declared: int, asked: int, finding: Finding) -> bool:
        if declared != asked:
            self._notices.append(
                f"{finding.path}:{finding.line}: {finding.message} (on Python 3.{asked}; the project declares"
                f" 3.{declared}). To check it, make the project's venv with Python 3.{declared}"
            )
        return declared != asked

    def _removed(self) -> Iterator[Removed]:
        for path in self._pair.changed:
            before, after = self._old.facts(path), self._new.facts(path)
            gone = [
                name
                for name, meaning in before.names.items()
                if name not in after.names and not isinstance(meaning, tuple)
            ]
            if gone and not after.error and not path.endswith(".ipynb"):
                module = self._pair.old.finder.dotted(path)
                yield from (Removed(module, name) for name in sorted(gone))
