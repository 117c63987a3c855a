"""Reads the events that an edge trial writes beside those of its runner."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from spike_hooks.model import Json
from spike_hooks.record.edges import Argument, Call, Edge, EdgeReport, Effect


def read_edges(events: Iterable[Json]) -> EdgeReport:
    possible, given, effects = list[Edge](), set[Argument](), dict[Edge, Effect]()
    for event in events:
        # The tests can write to the same file.
        with suppress(KeyError, TypeError, ValueError):
            if event["event"] == "edges":
                possible += map(_edge, event["possible"])
                given.update(Argument(*fields) for fields in event["given"])
            elif event["event"] == "effect":
                ran = tuple((str(path), int(line)) for path, line in event["ran"])
                call, ending, value, *others = event["effect"]
                effects[_edge(event["edge"])] = Effect(str(call), ending, str(value), ran, *others)
    return EdgeReport(tuple(possible), frozenset(given), effects)


def _edge(fields: list[Any]) -> Edge:
    test, path, argument, call, until = fields
    return Edge(test, path, Argument(*argument), Call(*call), Call(*until))
