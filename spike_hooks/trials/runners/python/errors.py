"""Python's failures, as its output shows them."""

import os
import re
from pathlib import Path

from spike_hooks.checkout.process import Finished
from spike_hooks.record.ids import EVERY_TEST, THE_COMMAND
from spike_hooks.record.outcome import NO_TESTS, Error, Failure, Outcome
from spike_hooks.trials.runners.launch import Launch

_UNITTEST_COMMAND = r"[\w./= -]*(-m unittest|manage\.py test)\b[\w./= -]*"
_UNITTEST_FAILURE = r"(?m)^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+ \(\S+\)).*\n"
_PYTEST_FAILURE = r"(?m)^_+ (?:ERROR (?:collecting|at \w+ of) )?([^\s_].*?) _+\n"
_PYTEST_SUMMARY = r"(?m)^=* ?((?:\d+ \w+,? )+|no tests ran )in \d[\d.]*s"
_JAVASCRIPT_FRAME = r"(?m)^\s+at .*:\d+:\d+\)?$"

# Frames as Python prints them and as pytest does, then the message, which pytest marks with an E.
_FRAME = r'(?:  File "(?P<native>.+)", line \d+.*|(?P<short>\S.*):\d+: in .*)\n(?P<statement>    .*\n)?'
_LONG_FORM = r"(?:>(?P<failed>.*)\n(?:[ ^]*\n)?)?(?P<marked>(?:E(?: .*)?\n)+)(?:\n(?P<place>\S.*):\d+: \w+\n)?"
_MESSAGE = r"(?P<message>[A-Za-z_][\w.]*(?:Error|Exception|NotFound|Exit)\b.*\n(?:[^\s=-].*\n){0,20})"


def read_output(launch: Launch, finished: Finished) -> Outcome | None:
    output = finished.output
    failures = _named_failures(launch, output)
    # A wrapper may swallow the exit code, but a passing suite may also print failures as test data.
    if failures and (finished.rc or re.match(r"FAILED \(|=* ?\d+ failed", output.rstrip().rpartition("\n")[2])):
        return Outcome({}, failures)
    # JavaScript's `TypeError: ...` would pass for Python's, and lose the stack that tells them apart.
    errors = parse_errors(output, launch.checkout) if finished.rc and not re.search(_JAVASCRIPT_FRAME, output) else ()
    problem = _empty_run(launch.command, finished)
    # Django imports the project before it loads any test.
    failed = EVERY_TEST if re.fullmatch(_UNITTEST_COMMAND, launch.command) else THE_COMMAND
    return Outcome({}, {failed: Failure(errors)} if errors else {}, problem) if errors or problem else None


def _named_failures(launch: Launch, output: str) -> dict[str, Failure]:
    _, *parts = re.split(_UNITTEST_FAILURE, output)
    names = [_unittest_id(heading) for heading in parts[::2]]
    if not parts and re.search(_PYTEST_SUMMARY, output):
        _, *parts = re.split(_PYTEST_FAILURE, output.partition(" short test summary info ")[0])
        names = parts[::2]
    return {
        name: Failure(parse_errors(block, launch.checkout) or (Error(block),), is_unlisted=True)
        for name, block in zip(names, parts[1::2], strict=True)
    }


def _unittest_id(heading: str) -> str:
    name, owner = heading.rstrip(")").split(" (")
    if owner.startswith("unittest.loader."):
        return name
    # Python 3.11 added the method to its owner. A failed `setUpClass` stands for the class.
    return owner if owner.endswith(f".{name}") or name.startswith(("setUp", "tearDown")) else f"{owner}.{name}"


def _empty_run(command: str, finished: Finished) -> str | None:
    unittest_runs = re.findall(r"(?m)^Ran (\d+) tests? in .*\n\n(.*)", finished.output)
    pytest_runs = re.findall(_PYTEST_SUMMARY, finished.output)
    if unittest_runs or pytest_runs:
        counts = [int(ran) - sum(map(int, re.findall(r"=(\d+)", notes))) for ran, notes in unittest_runs]
        return None if any(counts) or re.search(r"\d (passed|failed|error)", str(pytest_runs)) else NO_TESTS
    if not finished.rc and re.fullmatch(_UNITTEST_COMMAND, command):
        return "unittest ended without its summary; see the log for the test that ended it"
    return None


def parse_errors(output: str, checkout: Path) -> tuple[Error, ...]:
    """The exceptions that `output` shows, the last one first."""
    errors = []
    path = statement = ""
    for found in re.finditer(f"(?m)^(?:{_FRAME}|{_LONG_FORM}|{_MESSAGE})", output + "\n"):
        if frame := found["native"] or found["short"]:
            if inside := _in_checkout(frame, checkout):
                path, statement = inside, found["statement"] or ""
            continue
        if found["place"]:
            path, statement = _in_checkout(found["place"], checkout), found["failed"] or ""
        text = found["message"] or re.sub(r"(?m)^E *", "", found["marked"])
        errors.append(Error(text.strip(), path, statement.strip()))
        path = statement = ""
    return tuple(reversed(errors))


def _in_checkout(file: str, checkout: Path) -> str:
    path = Path(os.path.normpath(checkout / file))
    is_ours = path.is_relative_to(checkout) and "site-packages" not in path.parts and not file.startswith("<")
    return str(path.relative_to(checkout)) if is_ours else ""
