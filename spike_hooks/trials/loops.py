"""Tells a variant that loops for ever from one that is slow.

A timeout proves nothing. So a variant that overstays is run again with a counter in the functions that it edits, and
its test fails once they have run a hundred times more often than they do on the patch.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Edit, Selection, Trial, Variant, edited
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.treesitter import parse, walk
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.runners.watched import FUNCTIONS

ENDLESS = "endless loop: the edited code ran a hundred times more often than it does in the patch"
_TIMES_THE_PATCH = 100
# The patch is tried with each of these as its limit, until it keeps within one.
_PATCH_LIMITS = (3, 30, 300, 3_000, 30_000)
_SPARE_SECONDS, _TIMES_AS_LONG = 0.5, 3
# No `except Exception` may take this for an error to retry.
_PYTHON_COUNTER = f"""
if __import__("builtins").globals().setdefault("__turns__", __import__("itertools").count()).__next__() >= {{limit}}:
    raise BaseException({ENDLESS!r})
"""
# A type checker does not look inside a string.
_JAVASCRIPT_COUNTER = (
    f""" Function('if ((globalThis.__turns = (globalThis.__turns || 0) + 1) > %d) throw Error("{ENDLESS}")')();"""
)
_JAVASCRIPT_LOOPS = ("while_statement", "do_statement", "for_statement", "for_in_statement")

_Span = tuple[int, int]  # of bytes


class Patience(NamedTuple):
    """After how many seconds a run has overstayed."""

    tests: float = inf
    with_start: float = inf


class EndlessLoops:
    def __init__(self, checkout: PreparedCheckout) -> None:
        self._checkout = checkout
        self._durations: dict[str, float] = {}
        self._start_up: dict[bool, float] = {}  # the longest, of whole runs and of narrowed ones
        self._counted: dict[Variant, tuple[Selection | None, Variant]] = {}

    def run(self, trial: Trial, attempt: Callable[[Trial, Patience], Outcome]) -> Outcome:
        if trial.edges:
            return attempt(trial, Patience())
        variant = trial.variant
        # A limit holds only for the tests that it was found with.
        only, counted = self._counted.get(variant, (None, None))
        if not (counted and _is_within(trial.only, only)):
            can_count = bool(variant.edits) and all(_counter_for(edit.path) for edit in variant.edits)
            outcome = attempt(trial, self._patience(trial) if can_count else Patience())
            if outcome.rc is not None:
                self._learn(trial, outcome)
            if outcome.rc is not None or not can_count:
                return outcome
            self._counted[variant] = (trial.only, counted := self._limited(trial, attempt))
        return attempt(replace(trial, variant=counted), Patience())

    def _learn(self, trial: Trial, outcome: Outcome) -> None:
        self._durations |= {test: max(took, self._durations.get(test, 0)) for test, took in outcome.durations.items()}
        start_up = outcome.seconds - sum(outcome.durations.values())
        self._start_up[bool(trial.only)] = max(start_up, self._start_up.get(bool(trial.only), 0))

    def _patience(self, trial: Trial) -> Patience:
        if not self._start_up:
            return Patience()
        is_known = trial.only and not trial.only.files and self._durations.keys() >= {*trial.only.tests}
        tests = trial.only.tests if trial.only and is_known else self._durations
        seconds = _SPARE_SECONDS + _TIMES_AS_LONG * sum(self._durations[test] for test in tests)
        start_up = self._start_up.get(bool(trial.only), max(self._start_up.values()))
        return Patience(seconds, seconds + _TIMES_AS_LONG * start_up)

    def _limited(self, trial: Trial, attempt: Callable[[Trial, Patience], Outcome]) -> Variant:
        """The trial's variant with a counter; without one, if we cannot tell how often the patch runs those lines."""
        for limit in _PATCH_LIMITS:
            patch = attempt(replace(trial, variant=self._with_counter(trial.variant, limit, is_patch=True)), Patience())
            errors = (error.text for failure in patch.failures.values() for error in failure.errors)
            if patch.is_green:
                return self._with_counter(trial.variant, limit * _TIMES_THE_PATCH, is_patch=False)
            if not any(ENDLESS in error for error in errors):
                break
        return trial.variant

    def _with_counter(self, variant: Variant, limit: int, is_patch: bool) -> Variant:
        repo, whole_files = self._checkout.repo, []
        for path in sorted({edit.path for edit in variant.edits}):
            original = repo.blob(repo.files(variant.tree)[path].oid)
            edits = sorted((edit for edit in variant.edits if edit.path == path), key=lambda edit: edit[1:3])
            if is_patch:
                edits = [edit._replace(text=original[edit.start : edit.end]) for edit in edits]
            counter = _counter_for(path)
            assert counter
            counted = counter(path, edited(original, edits), list(_spans(edits)), limit)
            whole_files.append(Edit(path, 0, len(original), counted))
        return Variant(variant.tree, tuple(whole_files))


def _is_within(inner: Selection | None, outer: Selection | None) -> bool:
    return outer is None or (inner is not None and {*inner.tests, *inner.files} <= {*outer.tests, *outer.files})


def _spans(edits: Sequence[Edit]) -> Iterator[_Span]:
    """Where each one's text lies once all are made."""
    shift = 0
    for edit in edits:
        yield edit.start + shift, edit.start + shift + len(edit.text)
        shift += len(edit.text) - (edit.end - edit.start)


def _counter_for(path: str) -> Callable[[str, bytes, list[_Span], int], bytes] | None:
    language = language_of(path)
    return {"python": _count_python, "javascript": _count_javascript}.get(language.name if language else "")


def _count_python(path: str, source: bytes, spans: list[_Span], limit: int) -> bytes:
    """Count the calls of each function that a span touches, and the turns of the loops in it or around a span."""
    try:
        tree = ast.parse(source, path)
    except (SyntaxError, ValueError):
        return source
    lines = [(source.count(b"\n", 0, start) + 1, source.count(b"\n", 0, end) + 1) for start, end in spans]
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.While, ast.For, ast.AsyncFor)
    touched = [
        node
        for node in ast.walk(tree)
        if isinstance(node, kinds)
        and any(node.lineno <= last and first <= (node.end_lineno or 0) for first, last in lines)
    ]
    for block in {inner for node in touched for inner in ast.walk(node) if isinstance(inner, kinds)}:
        is_function = isinstance(block, ast.FunctionDef | ast.AsyncFunctionDef)
        position = int(is_function and ast.get_docstring(block) is not None)  # type: ignore[arg-type]
        block.body[position:position] = ast.parse(_PYTHON_COUNTER.format(limit=limit)).body
    return ast.unparse(tree).encode()


def _count_javascript(path: str, source: bytes, spans: list[_Span], limit: int) -> bytes:
    blocks = [node for node in walk(parse(grammar_of(path), source)) if node.type in (*FUNCTIONS, *_JAVASCRIPT_LOOPS)]
    touched = [
        node for node in blocks if any(node.start_byte <= end and start <= node.end_byte for start, end in spans)
    ]
    counter, insertions = (_JAVASCRIPT_COUNTER % limit).encode(), []
    for block in blocks:
        body = block.child_by_field_name("body")
        if body and any(outer.start_byte <= block.start_byte < outer.end_byte for outer in touched):
            if block.type in _JAVASCRIPT_LOOPS:
                insertions += [(body.start_byte, b"{" + counter), (body.end_byte, b"}")]
            elif body.type == "statement_block":
                insertions += [(body.start_byte + 1, counter)]
    return edited(source, (Edit(path, offset, offset, text) for offset, text in insertions))
