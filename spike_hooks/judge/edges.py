"""The case that the author forgot: what the tests' own calls do at their edges, with the patch and without it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

from spike_hooks.judge.marks import Mark, Status
from spike_hooks.judge.runs import Runs
from spike_hooks.model import Reading, ToRead
from spike_hooks.record.edges import Edge, EdgeReport, Edges, Effect
from spike_hooks.record.trial import Selection, Trial, Variant
from spike_hooks.syntax.python.signs import kinds_taken, parameters, truth_tests

_MOST_TESTS, _MOST_EDGES, _MOST_SHOWN = 50, 120, 5
_TESTS_SECONDS = 2.0
_TRIAL_SECONDS = 20.0  # beyond what the whole suite took
_LONGEST_CALL, _LONGEST_VALUE = 200, 80
_NOTHING = EdgeReport((), frozenset(), {})
# The errors by which new code shows that it has forgotten the empty value of a type.
_NO_ITEMS = r"^(ZeroDivision|UnboundLocal|StopIteration)|empty sequence|is empty"
_NO_SIZE = r"^UnboundLocal|math domain|positive input|list index|empty (list|sequence)"
_FORGOTTEN = {
    **dict.fromkeys(("dict", "set", "tuple"), _NO_ITEMS),
    **dict.fromkeys(("int", "float", "Decimal", "timedelta"), _NO_SIZE),
    "list": rf"{_NO_ITEMS}|list index|empty list",
    "str": rf"{_NO_ITEMS}|string index",
}

_Line = tuple[str, int]


class Difference(NamedTuple):
    edge: Edge
    before: Effect | None  # None: the base cannot be called in that way
    now: Effect

    @property
    def fields(self) -> dict[str, str]:
        return {
            "call": _cut(self.now.call, _LONGEST_CALL),
            "now": _in_words(self.now, "returns", "raises"),
            "before": _in_words(self.before, "returned", "raised") if self.before else "could not be called so",
        }

    @property
    def returns_other_data(self) -> bool:
        """Two functions may look different and do the same."""
        has_returned = self.before and self.before.ending == self.now.ending == "returned"
        return bool(has_returned) and "<function " not in self.now.value

    def sentence(self, remark: str = "") -> str:
        call, now, before = self.fields.values()
        now = now if self.now.ending == "returned" else now.partition(":")[0]
        return f"`{call}` {now} here{remark}" + (f". On the base it {before}" if self.before else ", in new code")


class EdgeInputs:
    """Each edge is tried on the base first, since what crashed there is not the patch's doing."""

    def __init__(self, runs: Runs, flaky: Collection[str] = ()) -> None:
        self._runs, self._change, self._flaky = runs, runs.change, flaky
        watched = self._change.watched_lines
        files = (file for file in self._change.code_files if file.path.endswith(".py") and file.path in watched)
        self._lines = tuple((it.path, line) for it in files for line in sorted(it.touched_lines & watched[it.path]))
        self._kinds_taken = cache(lambda path: kinds_taken(self._source(self._change.without_source, path)))
        sides = (self._change.without_source, runs.patch)
        self._parameters = cache(lambda path: [parameters(self._source(side, path)) for side in sides])
        self._truth_tests = cache(lambda path: truth_tests(self._source(runs.patch, path)))

    def marks(self) -> Iterator[Mark]:
        """For the calls that crash by accident, and for those that take 0 or empty for None."""
        crashes = {it.now.ran[-1]: it for it in reversed(self._differences) if _is_a_new_crash(it)}
        mistaken = {at: it for it in reversed(self._differences) if (at := self._takes_for_none(it))}
        files = {file.path: file for file in self._change.source_files}
        for (path, line), found in [*(mistaken | crashes).items()][::-1][:_MOST_SHOWN]:
            if path in files and self._is_steady(found):
                remark = (
                    "" if (path, line) in crashes else f", as it does with None for `{found.edge.argument.parameter}`"
                )
                status = Status("edge", found.sentence(remark), tuple(found.fields.items()))
                replaced = frozenset[int]().union(*(it.removed for it in files[path].changed if line in it.added))
                yield Mark(files[path], frozenset([line]), replaced, status, line)

    def with_calls(self, reading: Reading, failing: Collection[str] = ()) -> Reading:
        """A listed line gains a call that returns something else through it, unless the fix may be why.

        It may be in a proven line of the call, or anywhere in a test that is `failing` without the patch.
        """
        proven = {(it.path, line) for it in reading.regions if it.kind in ("proven", "edge") for line in it.added}
        returning = (it for it in self._differences if it.returns_other_data and it.edge.test not in failing)
        unexplained = [it for it in returning if proven.isdisjoint(it.now.ran)]
        read = list(reading.read)
        shown = {index: it for it in reversed(unexplained) for index in _places_of(it.now.ran, read)[-1:]}
        for index in sorted(shown)[:_MOST_SHOWN]:
            if self._is_steady(found := shown[index]):
                detail = f"{read[index].detail}. {found.sentence()}"
                call, now, before = found.fields.values()
                read[index] = read[index]._replace(detail=detail, call=call, now=now, before=before)
        return reading._replace(read=tuple(read))

    @cached_property
    def _survey(self) -> EdgeReport:
        return self._try(self._runs.patch, self._tests(), (), "to find their calls")

    def _tests(self) -> list[str]:
        """Some that run each changed line, the quickest first, within a few seconds."""
        patched = self._runs.patched
        seconds = patched.durations.get
        covered = patched.coverage.tests if patched.coverage else {}
        usable = set(patched.passing).difference(self._flaky, patched.coverage.unseen if patched.coverage else ())
        groups = {frozenset(covered.get(path, {}).get(line, ())) for path, line in self._lines}
        queues = sorted(sorted(usable & group, key=lambda test: (round(seconds(test, 0), 1), test)) for group in groups)
        tests, total = list[str](), 0.0
        for test in dict.fromkeys(test for turn in zip_longest(*queues) for test in turn if test):
            if len(tests) < _MOST_TESTS and total + seconds(test, 0) <= _TESTS_SECONDS:
                tests.append(test)
                total += seconds(test, 0)
        return tests

    def _edges(self) -> list[Edge]:
        """But for those that a test passes already, and other types of which the base gives no sign."""
        alike = defaultdict(list)
        for edge in self._survey.possible:
            function, parameter, _, kind = edge.argument
            is_meant = kind == "empty" or (function, parameter, kind) in self._kinds_taken(edge.path)
            if is_meant and edge.argument not in self._survey.given:
                alike[edge.argument, edge.until.function].append(edge)
        # A new test may not get as far as its call on the base, so each edge has a second chance.
        return list(dict.fromkeys(edges[index] for index in (0, -1) for edges in alike.values()))[:_MOST_EDGES]

    @cached_property
    def _effects(self) -> tuple[Mapping[Edge, Effect], Mapping[Edge, Effect], list[Edge]]:
        """On the base and with the patch, and the edges that may differ."""
        edges = self._edges()
        old = [edge for edge in edges if edge.call.function not in self._new_functions(edge.path)]
        nones = [_with(edge, "none") for edge in old if self._may_be_none(edge)]
        before = self._try_edges(self._change.without_source, [*old, *nones])
        edges = [it for it in edges if (before[it].ending != "crashed" if it in before else self._is_new(it))]
        twins = [_with(edge, kind) for edge in edges if self._may_be_none(edge) for kind in ("none", "true zero")]
        return before, self._try_edges(self._runs.patch, list(dict.fromkeys([*edges, *twins]))), edges

    def _new_functions(self, path: str) -> set[str]:
        old, new = self._parameters(path)
        return new.keys() - old.keys()

    def _is_new(self, edge: Edge) -> bool:
        """Whether the base lacks the function, or one of its parameters. A private one relies on its callers."""
        (old, new), name = self._parameters(edge.path), edge.call.function
        is_public = not re.search(r"(^|\.)_(?!_)", name)
        return edge.argument.kind == "empty" and is_public and name in new and not new[name] <= old.get(name, set())

    @cached_property
    def _differences(self) -> list[Difference]:
        before, now, edges = self._effects
        found = (Difference(edge, before.get(edge), now[edge]) for edge in edges if edge in now and now[edge].ran)
        return [
            it for it in found if not it.before or (it.before.call == it.now.call and it.before[1:3] != it.now[1:3])
        ]

    def _may_be_none(self, edge: Edge) -> bool:
        """Whether it empties a parameter for which some test passes None."""
        return edge.argument[2:] == ("", "empty") and _with(edge, "none").argument in self._survey.given

    def _takes_for_none(self, found: Difference) -> _Line | None:
        """The changed truth test by which an empty value gives what None does, where it would give something else."""
        with_none, true_zero = (self._effects[1].get(_with(found.edge, kind)) for kind in ("none", "true zero"))
        otherwise, old_none = found.before or true_zero, self._effects[0].get(_with(found.edge, "none"))
        if found.before and old_none and old_none[1:3] == found.before[1:3]:
            return None  # The base took it for None too.
        if not (self._may_be_none(found.edge) and with_none and otherwise):
            return None
        if {found.now.ending, otherwise.ending} != {
            "returned"
        } or not with_none.value == found.now.value != otherwise.value:
            return None
        return next(((path, line) for path, line in found.now.ran if line in self._truth_tests(path)), None)

    def _is_steady(self, found: Difference) -> bool:
        """It is the same once more, and on its own: a clock or an earlier edge was not the cause."""
        sides = ((self._change.without_source, found.before), (self._runs.patch, found.now))
        return all(self._try_edges(side, [found.edge]).get(found.edge) == effect for side, effect in sides if effect)

    def _try_edges(self, variant: Variant, edges: list[Edge]) -> Mapping[Edge, Effect]:
        step = "at their edges, " + ("with the patch" if variant == self._runs.patch else "without the patch")
        return self._try(variant, [edge.test for edge in edges], tuple(edges), step).effects

    def _try(self, variant: Variant, tests: Iterable[str], tried: tuple[Edge, ...], step: str) -> EdgeReport:
        if not (only := Selection(tuple(dict.fromkeys(tests)))).tests:
            return _NOTHING
        edges = Edges(self._test_files, self._lines if variant == self._runs.patch else (), tried)
        timeout = self._runs.patched.seconds + _TRIAL_SECONDS
        trial = Trial(variant, only, edges=edges, is_optional=True, step=step, timeout=timeout)
        return self._runs.run(trial).edges or _NOTHING

    @cached_property
    def _test_files(self) -> tuple[str, ...]:
        files = self._change.patch.repo.files(self._change.patch.tree)
        return tuple(path for path in files if path.endswith(".py") and self._change.class_of(path) == "test")

    def _source(self, variant: Variant, path: str) -> bytes:
        return self._change.content(self._change.patch.repo.files(variant.tree).get(path))


def _with(edge: Edge, kind: Any) -> Edge:
    return edge._replace(argument=edge.argument._replace(kind=kind))


def _is_a_new_crash(found: Difference) -> bool:
    """New code promised nothing. To divide by a zero that it is given, or to miss a key or a field, is its refusal."""
    now = found.now
    if found.before or now.ending != "crashed":
        return now.ending == "crashed"
    forgotten = _FORGOTTEN.get(now.type_name)
    return bool(
        forgotten and now.is_in_changed_line and not found.edge.argument.inside and re.search(forgotten, now.value)
    )


def _in_words(effect: Effect, returns: str, raises: str) -> str:
    return f"{returns if effect.ending == 'returned' else raises} {_cut(effect.value, _LONGEST_VALUE)}"


def _places_of(lines: Iterable[_Line], read: list[ToRead]) -> list[int]:
    return [
        index
        for path, line in lines
        for index, place in enumerate(read)
        if place.path == path and place.line <= line <= (place.last_line or place.line) and not place.call
    ]


def _cut(text: str, length: int) -> str:
    text = " ".join(text.splitlines())
    return text if len(text) <= length else f"{text[: length - 3]}..."
