"""What takes a syntax tree in a JavaScript run: the statements that ran."""

import os
from typing import Any

from spike_hooks.record.outcome import Coverage
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.runners.watched import statement_coverage


def coverage(launch: Launch, probes: list[Any]) -> Coverage | None:
    """`probes` has what each process found, or None for one that could not tell."""
    if not probes or None in probes:
        return None
    loads: dict[str, list[dict[str, bool] | None]] = {}
    for file, lines in (load for probe in probes for load in probe):
        loads.setdefault(os.path.relpath(file, launch.checkout), []).append(lines)
    # A file that was never loaded is left out, since a bundle of it may have been.
    return Coverage({path: _statements(launch, path, found) for path, found in loads.items() if None not in found})


def _statements(launch: Launch, path: str, loads: list[Any]) -> dict[int, frozenset[str]]:
    known = {(int(line), ran) for lines in loads for line, ran in lines.items()}
    return statement_coverage(
        launch, path, grammar_of(path), lambda line, _: (line, False) in known and (line, True) not in known
    )
