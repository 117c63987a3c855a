"""Do the migrations say what the models say? The framework knows, and asking it is one more kind of trial."""

import re
import shlex
from collections.abc import Iterable, Iterator
from types import ModuleType

from spike_hooks.change.change import Change
from spike_hooks.change.files import Changed, ChangedFile
from spike_hooks.change.questions import Question
from spike_hooks.judge.applications import WITH_MIGRATIONS
from spike_hooks.judge.marks import Mark, Status, mark
from spike_hooks.judge.runs import Runs
from spike_hooks.project.frameworks import PENDING, STORAGE_DETAIL, WHOLE_TABLE
from spike_hooks.project.shell import Script
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.trial import Trial, Variant

CONFIRMED = Status("proven", "the framework's check of the migrations")
_STEP = "for missing migrations"
_NO_ANSWER = f"the framework did not say whether the migrations match the models; see the log of the run {_STEP}"


class Schema:
    """`runs` is None if none of the tree's code may run."""

    def __init__(self, change: Change, runs: Runs | None) -> None:
        self._change = change
        self._runs = runs
        self.confirmed: set[ChangedFile] = set()  # new migrations that do just what the models call for
        self.missing: list[Mark] = []
        self.notices: list[str] = []
        python = [file for file in change.code_files if file.path.endswith(".py")]
        for framework in WITH_MIGRATIONS if python else ():
            if command := self._command(framework):
                self._check(framework, command, python)

    def _command(self, framework: ModuleType) -> str:
        """With the variables that the test command sets."""
        patch, test = self._change.patch, Script(self._change.command, "", "")
        check = framework.check(patch.repo.files(patch.tree), test.commands)
        if not check:
            return ""
        return " ".join(["cd", shlex.quote(f"./{check.folder}"), "&&", *test.assignments, shlex.join(check.words)])

    def _pending(self, tree: str, command: str) -> list[str] | None:
        """The operations that no migration has yet; None if the framework does not say."""
        outcome = self._runs and self._runs.run(Trial(Variant(tree), command=command, step=_STEP))
        if not outcome or outcome.problem:
            return None
        failure = outcome.failures.get(THE_COMMAND)
        return (list(map("".join, re.findall(PENDING, failure.errors[0].text))) or None) if failure else []

    def _check(self, framework: ModuleType, command: str, files: list[ChangedFile]) -> None:
        patch = self._change.patch
        migrations = [file for file in files if framework.is_migration(file.path, b"".join(file.contents))]
        models = [changed for file in files if file not in migrations for changed in file.changed]
        columns = [changed for changed in models if re.search(framework.COLUMN, _own_text(changed))]
        answer = self._pending(patch.tree, command)
        pending = answer or []
        known = (self._pending(patch.base, command) or ()) if pending else ()
        if answer is None or _name_a_lost_table([*migrations, *(changed.file for changed in columns)], known):
            status = Status("migration", f"no migration comes with this; see whether `{framework.MAKE}` makes one")
            self.missing += () if migrations else [mark(changed, status) for changed in columns]
            self.notices += [_NO_ANSWER] if migrations and self._runs else ()
        elif set(pending) <= set(known):
            self.confirmed.update(file for file in migrations if not file.old)
        for operation in pending:
            words = set(re.findall(r"\w+", operation.lower()))
            places = _likeliest(words, models, framework.COLUMN)
            # A field that was out of step already may be so in a new way.
            if operation not in known or (places and _subject(places[0]) in words):
                status = Status("migration", f"no migration does this yet: {operation}; run `{framework.MAKE}`")
                everything = (changed for file in files for changed in file.changed)
                self.missing += (mark(changed, status) for changed in places or list(everything)[:1])

    def settles(self, question: Question) -> bool:
        """Whether it varies only how a new column is stored, which a confirmed migration repeats."""
        changed, part, _ = question
        if not self.confirmed or changed.pair.old or not changed.pair.new or changed.pair.new.in_function:
            return False
        return any(
            edit.start < term.end and term.start < edit.end and len(part.text) <= term.end - term.start
            for term in changed.pair.new.term.walk()
            if re.match(STORAGE_DETAIL, changed.pair.new.source.text(term))
            for edit in part.edits
        )


def _name_a_lost_table(files: Iterable[ChangedFile], operations: Iterable[str]) -> bool:
    """Of a table that only the models or only the migrations have, the framework compares no column."""
    tables = {found[1] for operation in operations if (found := re.fullmatch(WHOLE_TABLE, operation.lower()))}
    texts = (file.contents[1].decode(errors="replace").lower() for file in files)
    return any(not tables.isdisjoint(re.findall(r"\w+", text)) for text in texts)


def _own_text(changed: Changed) -> bytes:
    statement = changed.statement
    return statement.source.content[slice(*statement.segments[0])] if statement else b""


def _subject(changed: Changed) -> str:
    return (changed.statement.name or changed.statement.subject).lower() if changed.statement else ""


def _likeliest(words: set[str], changes: list[Changed], column: bytes) -> list[Changed]:
    """The changes that an operation with these words is about: by field and model, or else by their file."""

    def likeness(changed: Changed) -> Iterator[bool]:
        statement = changed.statement
        yield bool(statement and not statement.in_function and _subject(changed) in words)
        yield bool(statement and not words.isdisjoint(statement.scope.lower().split(".")))
        yield bool(re.search(column, changed.file.contents[1]))

    return sorted(changes, key=lambda changed: list(likeness(changed)), reverse=True)[:1]
