"""`go test`, wherever in the command it is started. A test's id is `<import path>::<name>`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from spike_hooks.checkout.process import Finished
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.languages.roles.runner import Error, Failure, Launch, Outcome, Report
from spike_hooks.languages.shims import install_shim, results_folder
from spike_hooks.model import Json

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_NOT_BUILT = r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]"
_BUILD_ERROR = r"(?m)^(?:vet: )?\S.*?\.go:\d+:\d+: .*"
_CUT_SHORT = r"(?m)^(panic: test timed out|\*\*\* Test killed|signal: (?:killed|terminated))"
_MISSING_NAME = (
    r"(?:undefined|undeclared name): (?:\w+\.)?(\w+)|\.(\w+) undefined \(|unknown field '?(\w+)"
    r"|missing (?:method )?(\w+)\)|package (\S+) is not in|provid(?:es|ing) package ([^\s;:]+)"
)


def prepare(launch: Launch) -> Launch:
    tests = launch.only.tests if launch.only else ()
    names = sorted({test.partition("::")[2].partition("/")[0] for test in tests})
    only = names if all(map(str.isidentifier, names)) else []
    return install_shim(launch, "go", Path(__file__).with_name("go_shim.py"), '*" test "*', only)


def read(launch: Launch, finished: Finished) -> Report | None:
    events = list(_events(launch))
    outcomes: dict[str, Outcome] = {}
    seconds: dict[str, float] = {}
    printed: dict[str, list[str]] = {}
    for event in events:
        subject = "::".join(filter(None, (event.get("Package"), event.get("Test"))))
        printed.setdefault(subject, []).append(event.get("Output", ""))
        if event.get("Action") in _OUTCOMES and outcomes.get(subject) != "failed":
            outcomes[subject] = _OUTCOMES[event["Action"]]
            seconds[subject] = event.get("Elapsed", 0.0)
    output = {subject: "".join(parts) for subject, parts in printed.items()}
    everything = "".join(output.values())
    # A test that ends the process is the one that fails, although go has no last word on it.
    unfinished = [test for test in output if "::" in test and test not in outcomes]
    outcomes |= {test: "failed" for test in unfinished if outcomes.get(test.partition("::")[0]) == "failed"}
    failed = [subject for subject, outcome in outcomes.items() if outcome == "failed"]
    failures = {
        subject: Failure(_errors(subject, failed, output), seconds.get(subject, 0.0))
        for subject in failed
        if not any(other.startswith(f"{subject}::") for other in failed)
    }
    for package in re.findall(_NOT_BUILT, everything):
        failures[package] = Failure((Error(_build_errors(package, f"{output.get('', '')}\n{finished.output}")),))
    tests = {subject: outcome for subject, outcome in outcomes.items() if "::" in subject}
    cut_short = re.search(_CUT_SHORT, everything)
    problem = cut_short and f"go test was cut short ({cut_short[1]}); look for a hang, or raise its -timeout"
    return Report(tests, failures, problem) if outcomes or failures else None


def _events(launch: Launch) -> Iterator[Json]:
    for file in sorted(results_folder(launch, "go").glob("*.jsonl")):
        for line in file.read_bytes().splitlines():
            try:
                yield dict(json.loads(line))
            except (ValueError, TypeError):
                # Before Go 1.24, a failed build is reported in plain text.
                yield {"Output": line.decode(errors="replace") + "\n"}


def _errors(subject: str, failed: list[str], output: dict[str, str]) -> tuple[Error, ...]:
    """What a test and its failed subtests printed, each closed by the line that marks a test which did run."""
    subtests = [other for other in failed if "::" in subject and other.startswith(f"{subject}/")]
    texts = (re.sub(r"(?m)^\s*(===|---) [A-Z]+.*\n", "", output[test]).strip() for test in (*subtests, subject))
    return tuple(Error(f"{text}\n--- FAIL: {subject}") for text in texts)


def _build_errors(package: str, output: str) -> str:
    own = re.search(rf"(?m)^# {re.escape(package)}(?:_test)?(?: .*)?\n((?:[^#\n].*\n)+)", output)
    lines = re.findall(_BUILD_ERROR, own[1] if own else "") or re.findall(_BUILD_ERROR, output)
    return "\n".join([*lines, f"FAIL {package} [build failed]"])


def missing_name(error: Error, additions: Additions) -> str | None:
    """Code that does not compile has run no test, so a changed signature proves as little as a new name."""
    if "--- FAIL" in error.text or not re.search(f"{_BUILD_ERROR}|{_NOT_BUILT.removeprefix('(?m)')}", error.text):
        return None
    names = ["".join(groups) for groups in re.findall(_MISSING_NAME, error.text)]
    new = (name for name in names if additions.has_name(name.rpartition("/")[2]))
    return next(new, "a declaration that lets the tests compile")
