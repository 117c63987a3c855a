"""jest, vitest and `node --test`, wherever the command starts them. A test's id is `<file>::<suite> > <title>`."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from spike_hooks.checkout.process import Finished, plain_text
from spike_hooks.languages.javascript.runner.errors import locate, missing_name
from spike_hooks.languages.roles.runner import Failure, Launch, Outcome, Report
from spike_hooks.languages.shims import install_shim, results_folder
from spike_hooks.model import Json

__all__ = ["missing_name", "prepare", "read"]

_UNFINISHED = "the test runner ended before it had reported; see the log for the test that ended it"
_KILLED = r"jest worker process .* was terminated|Jest worker encountered \d+ child process exceptions"
_NO_TESTS = r"must contain at least one test|No test (suite )?found in"


def prepare(launch: Launch) -> Launch:
    tests = launch.only.tests if launch.only else ()
    files = {launch.checkout / test.partition("::")[0] for test in tests}
    only = sorted(map(str, files)) if all(map(os.path.isfile, files)) else []
    return install_shim(launch, "node", Path(__file__).with_name("node_shim.py"), '*jest*|*vitest*|*" --test "*', only)


def read(launch: Launch, finished: Finished) -> Report | None:
    try:
        reports = [json.loads(file.read_bytes()) for file in results_folder(launch, "node").glob("*.json")]
    except ValueError:
        # After a failure the output says more, such as which import of the runner's settings is missing.
        return None if finished.rc else Report({}, {}, _UNFINISHED)
    outcomes: dict[str, Outcome] = {}
    failures: dict[str, Failure] = {}
    for report in reports:
        for file in report["testResults"]:
            for test, outcome, failure in _results(file, launch.checkout):
                if outcome == "failed":
                    failures.setdefault(test, failure)
                outcomes[test] = "failed" if test in failures else outcome
    killed = any(re.search(_KILLED, error.text) for failure in failures.values() for error in failure.errors)
    return Report(outcomes, failures, _UNFINISHED if killed else None) if reports else None


def _results(file: Json, checkout: Path) -> Iterator[tuple[str, Outcome, Failure]]:
    path = os.path.relpath(file["name"], checkout)

    def failure(messages: list[str], milliseconds: float | None = None) -> Failure:
        errors = tuple(locate(plain_text(message), checkout, path) for message in messages)
        return Failure(errors, (milliseconds or 0) / 1000)

    tests = file["assertionResults"]
    for test in tests:
        title = " > ".join(filter(None, (*test["ancestorTitles"], test["title"])))
        outcome: Outcome = test["status"] if test["status"] in ("passed", "failed") else "skipped"
        yield f"{path}::{title}", outcome, failure(test.get("failureMessages") or [], test.get("duration"))
    if file.get("isScript"):
        yield path, "passed", failure([])
    message = file.get("message", "")
    is_unexplained = file["status"] == "failed" and not any(test["status"] == "failed" for test in tests)
    # vitest leaves out why a suite's hook failed. The command's output then has to tell.
    if is_unexplained and message and not re.search(_NO_TESTS, message):
        yield path, "failed", failure([message])
