"""jest, vitest, mocha and `node --test`, wherever the command starts them.

A test's id is `<file>::<suite> > <title>`. A second test with the same titles gets `[2]`.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from spike_hooks.checkout.process import Finished, plain_text
from spike_hooks.model import Json
from spike_hooks.record.ids import THE_COMMAND, named
from spike_hooks.record.outcome import Failure, Outcome, Result
from spike_hooks.syntax.javascript import SOURCE
from spike_hooks.trials.runners.javascript.errors import locate
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.runners.shims import install_shim, results_folder

_CASES = '*jest*|*vitest*|*mocha*|*yarn*|*pnpm*|*lerna*|*" --test "*'
_UNFINISHED = "the test runner ended before it had reported; see the log for the test that ended it"
_KILLED = (
    r"jest worker process .* was terminated|Jest worker encountered \d+ child process exc|Worker exited unexpectedly"
)
_NO_TESTS = r"must contain at least one test|No test (suite )?found in"
# Past this, the titles would not fit on a command line.
_MOST_TITLE_BYTES = 30_000


def prepare(launch: Launch) -> Launch:
    stops = bool(launch.only and launch.only.stop_at_failure)
    # pnpm 12 is no Node program, so the shim cannot keep its recursive runs going after a failure.
    launch = launch._replace(environment={**launch.environment, "pnpm_config_bail": json.dumps(stops)})
    request = {
        "checkout": str(launch.checkout),
        "files": _chosen(launch),
        "stop_at_failure": stops,
        "watch": [str(launch.checkout / path) for path in launch.watch or () if re.fullmatch(SOURCE, path)],
    }
    return install_shim(launch, "node", Path(__file__).with_name("node_shim.py"), _CASES, request)


def _chosen(launch: Launch) -> dict[str, list[str] | None] | None:
    """The titles to run in each file. None means all, of the titles or of the files."""
    only = launch.share_of("javascript")
    if not only or len(named(only.tests)) < len(only.tests):
        return None
    titles: dict[str, list[str]] = {}
    for path, _, title in (test.partition("::") for test in only.tests):
        if os.path.isfile(launch.checkout / path):
            titles.setdefault(path, []).extend(dict.fromkeys((title, re.sub(r"\[\d+\]$", "", title))))
        elif re.fullmatch(SOURCE, path):
            return None  # the command may be about to build it
    names = "".join(only.tests)
    fit = names.isprintable() and len(names.encode()) < _MOST_TITLE_BYTES
    chosen = {path: found if fit and all(found) else None for path, found in titles.items()}
    chosen |= {path: None for path in only.files if os.path.isfile(launch.checkout / path)}
    return {str(launch.checkout / path): found for path, found in chosen.items()}


def read(launch: Launch, finished: Finished) -> Outcome | None:
    files = sorted(results_folder(launch, "node").glob("*.json"))
    if not files:
        return None
    outcomes: dict[str, Result] = {}
    failures: dict[str, Failure] = {}
    durations: dict[str, float] = {}
    reports = [_load(file) for file in files]
    for test, path, result in (found for report in reports for found in _results(report or [], launch)):
        durations[test] = (result.get("ms") or 0) / 1000
        if result["outcome"] == "failed":
            errors = tuple(locate(plain_text(text), launch.checkout, path) for text in result["errors"] or [""])
            failures.setdefault(test, Failure(errors, durations[test]))
        if test != THE_COMMAND and (result["outcome"] != "skipped" or test not in outcomes):
            outcomes[test] = "failed" if test in failures else result["outcome"]
    if None in reports and finished.rc and not failures:
        return None  # the output says more, such as which import of the runner's settings is missing
    is_killed = any(re.search(_KILLED, error.text) for failure in failures.values() for error in failure.errors)
    problem = _UNFINISHED if is_killed or None in reports else None
    report = Outcome(outcomes, failures, problem, durations=durations, suites=len(files))
    if not launch.watch:
        return report
    from spike_hooks.trials.runners.javascript.source import coverage
    from spike_hooks.trials.runners.watched import text_readers

    paths = {test: test.partition("::")[0] for test in outcomes}
    probes = [_load(file) for file in results_folder(launch, "node").glob("*.lines")]
    return report._replace(coverage=coverage(launch, probes), reads=text_readers(launch, paths))


def _load(file: Path) -> list[Json] | None:
    try:
        return list(json.loads(file.read_bytes()))
    except ValueError:
        return None


def _results(report: list[Json], launch: Launch) -> Iterator[tuple[str, str, Json]]:
    """Each result, after its test's id and file."""
    chosen = _chosen(launch)
    seen: Counter[str] = Counter()
    for result in report:
        path = os.path.relpath(result["file"], launch.checkout) if result.get("file") else THE_COMMAND
        title = " > ".join(filter(None, result["titles"]))
        test = f"{path}::{title}" if title else path
        seen[test] += 1
        # What we left out is listed as skipped, and a file or suite without tests as failed.
        wanted = chosen.get(result.get("file", ""), []) if chosen else None
        is_left_out = result["outcome"] == "skipped" and wanted is not None and title not in wanted
        if not is_left_out and not any(re.search(_NO_TESTS, text[:300]) for text in result["errors"]):
            yield f"{test}[{seen[test]}]" if title and seen[test] > 1 else test, path, result
