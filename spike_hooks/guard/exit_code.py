"""Any other command, judged by its exit code and output. It knows how unittest and pytest print their failures."""

import re
import shlex

from spike_hooks.checkout.process import Finished
from spike_hooks.languages.python.runner.errors import parse_errors
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.languages.roles.runner import THE_COMMAND, Error, Failure, Launch, Report

NO_TESTS = "no tests ran; add one, or check `test` in .spike.toml"

_UNITTEST_COMMAND = r"[\w./= -]*(-m unittest|manage\.py test)\b[\w./= -]*"
_UNITTEST_FAILURE = r"(?m)^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+ \(\S+\)).*\n"
_PYTEST_FAILURE = r"(?m)^_+ (?:ERROR (?:collecting|at \w+ of) )?([^\s_].*?) _+\n"
_PYTEST_SUMMARY = r"(?m)^=* ?((?:\d+ \w+,? )+|no tests ran )in \d[\d.]*s"
_NO_RUNNER = r"(?m)^\S*python[\d.]*: No module named \S+$|^.*: (command )?not found$|^error: Failed to spawn: .*"
_NO_SUCH_FILE = r"(?im)^.*(no such file|not ?found|can(no|')t (open|find)|does not exist|ENOENT|^\S*Command\b).*$"
_JAVASCRIPT_FRAME = r"(?m)^\s+at .*:\d+:\d+\)?$"
_CANNOT_EXECUTE = (126, 127)
_FIRST_SIGNAL, _LAST_SIGNAL = 129, 159


def prepare(launch: Launch) -> Launch:
    names = launch.only.tests if launch.only else ()
    if names and all(names) and re.fullmatch(_UNITTEST_COMMAND, launch.command):
        return launch._replace(command=launch.command + "".join(f" -k {shlex.quote(name)}" for name in names))
    return launch


def read(launch: Launch, finished: Finished) -> Report:
    failures = _named_failures(launch, finished.output)
    # A wrapper may swallow the exit code, but a passing suite may also print failures as test data.
    last_words = finished.output.rstrip().rpartition("\n")[2]
    if not finished.rc and not re.match(r"FAILED \(|=* ?\d+ failed", last_words):
        failures = {}
    problem = _problem(launch.command, finished, bool(failures))
    if finished.rc and not failures:
        # JavaScript's `TypeError: ...` would pass for Python's, and lose the stack that tells them apart.
        errors = () if re.search(_JAVASCRIPT_FRAME, finished.output) else parse_errors(finished.output, launch.checkout)
        failures = {THE_COMMAND: Failure(errors or (Error(finished.output),))}
    return Report({}, failures, problem)


def missing_name(error: Error, additions: Additions) -> str | None:
    lines = (found[0] for found in re.finditer(_NO_SUCH_FILE, error.text))
    return next(filter(None, map(additions.file_named_in, lines)), None)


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


def _problem(command: str, finished: Finished, has_failures: bool) -> str | None:
    rc, output = finished.rc or 0, finished.output
    if rc < 0 or _FIRST_SIGNAL <= rc <= _LAST_SIGNAL:
        return f"the test command was ended by signal {-rc if rc < 0 else rc - 128}; see the log"
    if has_failures:
        return None
    missing = re.search(_NO_RUNNER, output)
    if rc in _CANNOT_EXECUTE or (rc and missing):
        cause = missing[0].rpartition("/")[2] if missing else f"exit code {rc}"
        return f"the test runner could not start ({cause}); install it, or set `test` in .spike.toml"
    unittest_runs = re.findall(r"(?m)^Ran (\d+) tests? in .*\n\n(.*)", output)
    pytest_runs = re.findall(_PYTEST_SUMMARY, output)
    if unittest_runs or pytest_runs:
        counts = [int(ran) - sum(map(int, re.findall(r"=(\d+)", notes))) for ran, notes in unittest_runs]
        return None if any(counts) or re.search(r"\d (passed|failed|error)", str(pytest_runs)) else NO_TESTS
    if not rc and re.fullmatch(_UNITTEST_COMMAND, command):
        return "unittest ended without its summary; see the log for the test that ended it"
    return None
