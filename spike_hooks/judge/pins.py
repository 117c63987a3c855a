"""Which of the changed source the tests pin.

Reverting a hunk must fail a test that also fails without the patch: any test would notice half of a refactor. Then some
test must notice each part.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spike_hooks.change.change import Change
from spike_hooks.change.files import Changed
from spike_hooks.change.parts import STATEMENT, Part
from spike_hooks.change.questions import Question, cannot_matter, questions_about
from spike_hooks.judge.guard import Guarded
from spike_hooks.judge.marks import Mark, Status, mark, unnoticed
from spike_hooks.judge.red_tests import RedTests
from spike_hooks.judge.schema import Schema
from spike_hooks.judge.variants import DOES_NOT_LOAD, Answer, Variants, tests_running
from spike_hooks.record.ids import EVERY_TEST, THE_COMMAND
from spike_hooks.record.outcome import OUT_OF_BUDGET
from spike_hooks.record.trial import Variant

_MOST_LINES_OF_TEXT = 200
_NOT_RUN = Status("not-run", "no passing test runs this")
_UNPROVEN = Status("unproven", "the tests cannot tell this from the old code")
_NOT_MISSED = Status("unproven", "no test misses this removed code")
_SERVES_UNPROVEN = Status("unproven", "only code that no test pins uses this")
_WAVED = Status("inert", "the wording of a message, a log line, or a name added to an index")
_NOT_ALONE = Answer("not viable", "it cannot be undone on its own")


class Pins:
    """Without `may_vary` no variant is run, and what only that would find is left out."""

    def __init__(
        self, change: Change, guarded: Guarded, changes: Sequence[Changed], may_vary: bool, schema: Schema
    ) -> None:
        self._schema = schema
        self._change = change
        self._result = guarded.result
        self._patched = guarded.notices.runs.patched if guarded.notices else None
        self._changes = changes
        # A `weak` patch has a test that needs its new names. Its parts show whether that test checks what they do.
        self._is_proven = self._result.verdict == "accepted" or (
            self._result.verdict == "weak" and may_vary and bool(guarded.failing)
        )
        can_vary = guarded.notices and may_vary and self._is_proven
        self._variants = Variants(guarded.notices, guarded.failing) if can_vary and guarded.notices else None
        self._red = RedTests(guarded.notices.runs, self._result, bool(can_vary)) if guarded.notices else None
        self._statuses: dict[Changed, Status | None] = {}
        self._hunks: dict[int, Answer] = {}  # by the id of the hunk
        self._answers: dict[tuple[object, ...], Answer] = {}  # by what the variant's files hold
        self._parts: dict[Changed, list[tuple[Part, Status]]] = defaultdict(list)
        self.noticing: list[str] = []  # the tests that need the patch, and noticed a part of a function or class

    def marks(self) -> Iterator[Mark]:
        self._statuses = {it: status for it in self._changes if (status := self._without_variants(it))}
        if self._variants:
            open_changes = [it for it in self._changes if it not in self._statuses and not self._only_serves(it)]
            self._revert_hunks(open_changes, self._variants)
            self._vary_parts([it for it in open_changes if self.is_guarded(it)], self._variants)
        for changed in self._changes:
            yield mark(changed, self._status(changed))
            yield from (mark(changed, status, part) for part, status in self._parts[changed] if status.kind != "proven")

    def is_guarded(self, changed: Changed) -> bool:
        """Whether reverting its hunk fails a proving test."""
        return id(changed.hunk) in self._hunks and self._hunks[id(changed.hunk)].kind == "noticed"

    def _without_variants(self, changed: Changed) -> Status | None:
        if self._patched is None:
            return Status("unknown", "no tests were run")
        if changed.file.new is None:
            return Status("unproven", "the file is deleted")
        if changed.span and len(changed.added) + len(changed.removed) > _MOST_LINES_OF_TEXT:
            return Status(
                "other", "we cannot tell this file's statements apart, and the hunk is too long to try by lines"
            )
        if self._is_proven and cannot_matter(changed):
            return _WAVED
        if seen := (self._red and self._red.status(changed)) or self._by_coverage(changed):
            return seen
        if self._is_proven or (changed.children and changed.pair.kept_block is None):
            return None
        if self._result.verdict in ("unguarded", "weak", "skipped"):
            return self._not_told_apart(changed, len(self._changes) == 1)
        return Status("unknown", f"the guard's verdict is {self._result.verdict}")

    def _not_told_apart(self, changed: Changed, is_alone: bool) -> Status:
        """Only what was undone `alone` can be named as a variant."""
        parts = [part for part in changed.differences if part.edits and part.rank < STATEMENT] if is_alone else []
        return unnoticed(parts[0]) if len(parts) == 1 else _UNPROVEN if changed.added else _NOT_MISSED

    def _by_coverage(self, changed: Changed) -> Status | None:
        assert self._patched
        patched, running = self._patched, tests_running(changed, self._patched)
        if running is None or patched.coverage is None:
            return None
        is_run = any(
            test == EVERY_TEST or patched.result_of(test) == "passed" for test in running | patched.coverage.unseen
        )
        return None if is_run else _NOT_RUN if changed.pair.new else _NOT_MISSED

    def _only_serves(self, changed: Changed) -> bool:
        """An import that other changes use, and a head none of whose statements runs, take no run to judge."""
        if changed.children and changed.pair.kept_block is None:
            return all(self._statuses.get(it) == _NOT_RUN or self._only_serves(it) for it in changed.children)
        return bool(changed.statement and changed.statement.is_import and self._change.links.served(changed))

    def _revert_hunks(self, changes: Iterable[Changed], variants: Variants) -> None:
        firsts = {id(changed.hunk): changed for changed in reversed(list(changes))}
        groups = {changed: self._change.links.with_dependants(changed) for changed in reversed(firsts.values())}
        guarded: dict[Changed, Answer] = {}
        # The smallest go first, as a hunk that others depend on is guarded with them.
        for changed in sorted(groups, key=lambda it: len(groups[it])):
            answer = next((guarded[it] for it in groups[changed] if it in guarded), None)
            self._hunks[id(changed.hunk)] = answer = answer or self._revert(changed, groups[changed], variants)
            guarded |= {changed: answer} if answer.kind == "noticed" else {}
            for member in changed.hunk if answer.kind != "noticed" else ():
                self._statuses.setdefault(member, self._unguarded(member, answer, len(groups[changed]) == 1, variants))

    def _revert(self, changed: Changed, group: frozenset[Changed], variants: Variants) -> Answer:
        tests = variants.tests_for(group) & variants.failing
        on_import = any(map(self._runs_on_import, changed.hunk))
        return self._ask(Question(changed, _WHOLE, group), tests, on_import, variants)

    def _unguarded(self, changed: Changed, answer: Answer, is_alone: bool, variants: Variants) -> Status:
        if answer.kind != "unnoticed":
            return Status("unknown", answer.detail)
        if changed.statement:
            return self._not_told_apart(changed, is_alone)
        old_tests = (
            variants.tests_for([changed]).union(self._patched.passing if self._patched else ()) - variants.failing
        )
        answer = (
            self._ask(Question(changed, _WHOLE, frozenset([changed])), old_tests, True, variants)
            if old_tests
            else answer
        )
        if answer.kind == "noticed":
            return Status(
                "test-changed", f"this is expected output: without it only an old test fails, {answer.detail}"
            )
        return Status("other", "no proving test needs this")

    def _vary_parts(self, changes: Iterable[Changed], variants: Variants) -> None:
        questions = (question for changed in changes for question in questions_about(changed, self._change.links))
        listed: set[tuple[str, int]] = set()  # a line needs only one variant to be read for
        for question in sorted(questions, key=lambda it: it.part.rank):
            changed, part, _ = question
            lines = {(changed.file.path, line) for line in part.added or (-line for line in part.removed)}
            if (lines and lines <= listed) or self._schema.settles(question):
                continue
            tests = variants.tests_for([changed, *question.undone])
            answer = self._ask(question, tests, self._runs_on_import(changed), variants)
            # A made-up variant that does not compile is no question, but an undo that does not leaves one open.
            if answer.kind != "not viable" or part.rank <= STATEMENT:
                self._parts[changed].append((part, _status_of(part, answer)))
                listed |= lines if answer.kind == "unnoticed" else set()
            is_in_definition = changed.statement and changed.statement.scope + changed.statement.name
            if answer.kind == "noticed" and not answer.lacks_a_name and part.edits and is_in_definition:
                self.noticing += variants.failing & {answer.detail}
        for changed in [it for it in self._parts if it.span]:
            self._vary_together(changed, variants)

    def _vary_together(self, changed: Changed, variants: Variants) -> None:
        """In a language that we do not parse, some words compile only with each other, as two brackets do."""
        stuck = [part for part, status in self._parts[changed] if status.detail == DOES_NOT_LOAD.detail]
        if len(stuck) > 1:
            together = _WHOLE._replace(edits=tuple(edit for part in stuck for edit in part.edits))
            answer = self._ask(Question(changed, together), variants.tests_for([changed]), True, variants)
            if answer.kind == "noticed":
                proven = Status("proven", answer.detail)
                self._parts[changed] = [(it, proven if it in stuck else status) for it, status in self._parts[changed]]

    def _ask(self, question: Question, tests: set[str], runs_on_import: bool, variants: Variants) -> Answer:
        if variants.is_out_of_budget:
            return Answer("unknown", OUT_OF_BUDGET)
        changed, part, undone = question
        variant = self._change.variant(undone, part.edits)
        answer = self._ask_once(changed, variant, tests, runs_on_import, variants)
        if answer.kind == "not viable" and (unused := self._change.links.unused_imports(undone | {changed})):
            variant = self._change.variant(undone | unused, part.edits)
            return self._ask_once(changed, variant, tests, runs_on_import, variants)
        return answer

    def _ask_once(
        self, changed: Changed, variant: Variant | None, tests: set[str], runs_on_import: bool, variants: Variants
    ) -> Answer:
        if variant is None:
            return _NOT_ALONE
        if self._result.verdict == "accepted" and self._change.is_whole_revert(variant):
            return Answer("noticed", next(iter(self._result.fail_to_pass), THE_COMMAND))
        key = (variant.tree, hash(frozenset(self._change.contents_of(variant).items())))
        known = self._answers.get(key)
        if known is None or known.kind == "unnoticed":
            known = self._answers[key] = variants.ask(changed, variant, tests, runs_on_import)
        return known

    def _runs_on_import(self, changed: Changed) -> bool:
        running = (self._patched and tests_running(changed, self._patched)) or ()
        return changed.statement is None or not changed.statement.in_function or EVERY_TEST in running

    def _status(self, changed: Changed) -> Status | None:
        """Of the lines that none of its parts speaks for."""
        if changed not in self._statuses:
            self._statuses[changed] = _UNPROVEN  # for changes that serve each other in a circle
            self._statuses[changed] = self._by_others(changed)
        return self._statuses[changed]

    def _by_others(self, changed: Changed) -> Status | None:
        """A new function or branch is needed if a statement in it is, and an import or a local if its users are."""
        own = [status for _, status in self._parts[changed]]
        if changed.children and changed.pair.kept_block is None:
            inner = [self._status(child) for child in changed.children]
            return _needed(inner) or next((status for status in inner if status != _NOT_RUN), _NOT_RUN)
        if not self._variants:
            return None
        needed = _needed(own)
        for users in () if needed else self._change.links.served(changed):
            found = [self._status(user) for user in users]
            if not (needed := _needed(found)):
                return _SERVES_UNPROVEN if found[0] and found[0].fields else found[0]
        # All that is new in a signature may be a parameter, for which its hunk and its users speak.
        is_signature = changed.pair.old and changed.statement and changed.statement.name and self.is_guarded(changed)
        otherwise = Status("proven", self._hunks[id(changed.hunk)].detail) if is_signature else _UNPROVEN
        return needed or next(iter(own), otherwise)


_WHOLE = Part((), frozenset(), frozenset(), b"", b"", STATEMENT)


def _status_of(part: Part, answer: Answer) -> Status:
    if answer.kind == "unnoticed":
        return unnoticed(part)
    return Status("proven" if answer.kind == "noticed" else "unknown", answer.detail)


def _needed(statuses: Sequence[Status | None]) -> Status | None:
    proven = next((status for status in statuses if status and status.kind == "proven"), None)
    return proven or (_WAVED if statuses and all(status == _WAVED for status in statuses) else None)
