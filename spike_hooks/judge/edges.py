"""The case that the author forgot: what the tests' own calls do at their edges, with the patch and without it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import zip_longest
from typing import NamedTuple

from spike_hooks.judge.marks import Mark, Status
from spike_hooks.judge.runs import Runs
from spike_hooks.model import Reading, ToRead
from spike_hooks.record.edges import Argument, Edge, EdgeReport, Edges, Effect
from spike_hooks.record.trial import Selection, Trial, Variant
from spike_hooks.syntax.python.signs import kinds_taken, truth_tests

_MOST_TESTS, _MOST_EDGES, _MOST_SHOWN = 100, 200, 5
_TESTS_SECONDS = 2.0
_TRIAL_SECONDS = 20.0  # beyond what the whole suite took
_LONGEST_CALL, _LONGEST_VALUE = 200, 80
_NOTHING = EdgeReport((), frozenset(), {})

_Line = tuple[str, int]


class Difference(NamedTuple):
    edge: Edge
    before: Effect
    now: Effect

    @property
    def fields(self) -> dict[str, str]:
        before, now = self.before, self.now
        return {
            "call": _cut(now.call, _LONGEST_CALL),
            "now": f"{'returns' if now.ending == 'returned' else 'raises'} {_cut(now.value, _LONGEST_VALUE)}",
            "before": f"{'returned' if before.ending == 'returned' else 'raised'} {_cut(before.value, _LONGEST_VALUE)}",
        }

    def sentence(self, remark: str = "") -> str:
        call, now, before = self.fields.values()
        now = now if self.now.ending == "returned" else now.partition(":")[0]
        return f"`{call}` {now} here{remark}. On the base it {before}"


class EdgeInputs:
    """Each edge is tried on the base first, since only what worked there can have been broken."""

    def __init__(self, runs: Runs, flaky: Collection[str] = ()) -> None:
        self._runs, self._change, self._flaky = runs, runs.change, flaky
        watched = self._change.watched_lines
        self._lines = tuple((path, line) for path in watched if path.endswith(".py") for line in sorted(watched[path]))
        self._kinds_taken = cache(lambda path: kinds_taken(self._source(self._change.without_source, path)))
        self._truth_tests = cache(lambda path: truth_tests(self._source(runs.patch, path)))

    def marks(self) -> Iterator[Mark]:
        """For the calls that crash by accident, and for those that take 0 or empty for None."""
        crashes = {it.now.ran[-1]: it for it in reversed(self._differences) if it.now.ending == "crashed"}
        mistaken = {at: it for it in reversed(self._differences) if (at := self._takes_for_none(it))}
        files = {file.path: file for file in self._change.source_files}
        for (path, line), found in [*(mistaken | crashes).items()][::-1][:_MOST_SHOWN]:
            if path in files and self._is_steady(found):
                remark = (
                    "" if (path, line) in crashes else f", as it does with None for `{found.edge.argument.parameter}`"
                )
                status = Status("edge", found.sentence(remark), tuple(found.fields.items()))
                yield Mark(files[path], frozenset([line]), frozenset(), status, line)

    def with_calls(self, reading: Reading) -> Reading:
        """A listed line gains a call that returns something else through it, unless a proven line may be why."""
        proven = {(it.path, line) for it in reading.regions if it.kind in ("proven", "edge") for line in it.added}
        unexplained = [it for it in self._differences if it.now.ending == "returned" and proven.isdisjoint(it.now.ran)]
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
            argument = edge.argument
            if argument.kind == "empty" and argument in self._survey.given:
                continue
            if argument.kind == "empty" or (argument not in self._survey.given and self._is_meant(edge)):
                alike[argument, edge.until.function].append(edge)
        # A new test may not get as far as its call on the base, so each edge has a second chance.
        return [edge for edges in alike.values() for edge in dict.fromkeys((edges[0], edges[-1]))][:_MOST_EDGES]

    def _is_meant(self, edge: Edge) -> bool:
        function, parameter, _, kind = edge.argument
        return (function, parameter, kind) in self._kinds_taken(edge.path)

    @cached_property
    def _effects(self) -> tuple[Mapping[Edge, Effect], Mapping[Edge, Effect]]:
        """On the base, and with the patch."""
        before = self._try_edges(self._change.without_source, self._edges())
        worked = [edge for edge, effect in before.items() if effect.ending != "crashed"]
        return before, self._try_edges(self._runs.patch, [*worked, *filter(None, map(self._with_none, worked))])

    @cached_property
    def _differences(self) -> list[Difference]:
        before, now = self._effects
        found = (Difference(edge, before[edge], now[edge]) for edge in before if edge in now and now[edge].ran)
        return [
            it
            for it in found
            if it.before.call == it.now.call
            and it.before.ending != "crashed"
            and (it.now.ending == "crashed" or (it.before.ending == "returned" and it.before.value != it.now.value))
        ]

    def _with_none(self, edge: Edge) -> Edge | None:
        """The same call with None in place of the empty value, if some test passes that."""
        none = Argument(edge.argument.function, edge.argument.parameter, "", "none")
        is_wanted = edge.argument == none._replace(kind="empty") and none in self._survey.given
        return edge._replace(argument=none) if is_wanted else None

    def _takes_for_none(self, found: Difference) -> _Line | None:
        """The changed truth test by which an empty value now gives what None does."""
        twin = self._with_none(found.edge)
        with_none = twin and self._effects[1].get(twin)
        if not with_none or found.now.ending != "returned" or with_none[1:3] != found.now[1:3]:
            return None
        return next(((path, line) for path, line in found.now.ran if line in self._truth_tests(path)), None)

    def _is_steady(self, found: Difference) -> bool:
        """It is the same once more, and on its own: a clock or an earlier edge was not the cause."""
        sides = ((self._change.without_source, found.before), (self._runs.patch, found.now))
        return all(self._try_edges(variant, [found.edge]).get(found.edge) == effect for variant, effect in sides)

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
