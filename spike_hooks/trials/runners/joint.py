"""The joint answer of every language's runner. A command that none of them knows is judged by its exit code."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import TypeVar

from spike_hooks.checkout.process import Finished
from spike_hooks.project.shell import last_step
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.outcome import NO_TESTS, Coverage, Error, Failure, Outcome
from spike_hooks.syntax.languages import LANGUAGES
from spike_hooks.trials.runners import junit
from spike_hooks.trials.runners.launch import Launch, OutputReader, runner_of

_NO_RUNNER = r"(?m)^\S+: No module named \S+$|^.*: (command )?not found$|^error: Failed to spawn: .*"
_CANNOT_EXECUTE = (126, 127)
_FIRST_SIGNAL, _LAST_SIGNAL = 129, 159
_LAST_STEP = "last-step"
_Value = TypeVar("_Value")


def prepare(launch: Launch) -> Launch:
    for language in LANGUAGES:
        launch = runner_of(language).prepare(launch)
    launch = junit.prepare(launch)
    command = os.fsencode(launch.command)
    if b"&&" in command and (offset := last_step(command)):
        # It may be no runner of ours, so the shell itself says that it got there.
        (mark := launch.scratch / _LAST_STEP).touch()
        step = f" echo >{shlex.quote(str(mark))} && "
        return launch._replace(command=os.fsdecode(command[:offset]) + step + os.fsdecode(command[offset:]))
    return launch


def read(launch: Launch, finished: Finished) -> Outcome:
    reports = [report for language in LANGUAGES if (report := runner_of(language).read(launch, finished))]
    reports += [junit.read(launch, finished, reports)] if launch.results else []
    marks = [bool(mark.lstat().st_size) for mark in launch.scratch.glob(_LAST_STEP)]
    suites = sum(report.suites for report in reports) + sum(marks)
    is_explained = any(report.failures or report.problem for report in reports)
    is_empty = not is_explained and not any("passed" in report.results.values() for report in reports)
    # A narrowed run may leave one suite empty, and then fail on its way to the next.
    if reports and is_empty and not (launch.only and finished.rc):
        return Outcome({}, {}, NO_TESTS, suites=suites)
    if not reports or (finished.rc and not is_explained):
        reports.append(_read_output(launch, finished))
    return Outcome(
        _joined(report.results for report in reports),
        _joined(report.failures for report in reports),
        next((report.problem for report in reports if report.problem), None),
        _joint_coverage(reports),
        _joined(report.durations for report in reports),
        _joined(report.paths for report in reports),
        _joined(report.reads for report in reports),
        suites,
        not all(marks) or any(report.is_cut_short for report in reports),
        is_listed=any(report.is_listed for report in reports),
        edges=next((report.edges for report in reports if report.edges), None),
    )


def _joined(mappings: Iterable[Mapping[str, _Value]]) -> dict[str, _Value]:
    return {key: value for mapping in mappings for key, value in mapping.items()}


def _joint_coverage(reports: list[Outcome]) -> Coverage | None:
    """Each runner watches its own language's files. The tests of one that cannot may have run anything."""
    known = [report.coverage for report in reports if report.coverage]
    blind = (report.results for report in reports if not report.coverage)
    unseen = frozenset[str]().union(*blind, *(coverage.unseen for coverage in known))
    return Coverage(_joined(coverage.tests for coverage in known), unseen) if known else None


def _read_output(launch: Launch, finished: Finished) -> Outcome:
    readers = (runner for runner in map(runner_of, LANGUAGES) if isinstance(runner, OutputReader))
    report = next(filter(None, (reader.read_output(launch, finished) for reader in readers)), Outcome({}, {}))
    rc, problem = finished.rc or 0, report.problem
    missing = re.search(_NO_RUNNER, finished.output)
    if rc < 0 or _FIRST_SIGNAL <= rc <= _LAST_SIGNAL:
        problem = f"the test command was ended by signal {-rc if rc < 0 else rc - 128}; see the log"
    elif set(report.failures) <= {THE_COMMAND} and (rc in _CANNOT_EXECUTE or (rc and missing)):
        cause = missing[0].rpartition("/")[2] if missing else f"exit code {rc}"
        problem = f"the test runner could not start ({cause}); install it, or set `test` in .spike.toml"
    return Outcome({}, report.failures or ({THE_COMMAND: Failure((Error(finished.output),))} if rc else {}), problem)
