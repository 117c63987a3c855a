"""Python's failures: finding them in output, and telling a name that is merely new from a real failure."""

import os
import re
from pathlib import Path

from spike_hooks.change.additions import Additions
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

_MISSING_NAME = (
    r"No module named '?(?P<name>[\w.]+)",
    r"cannot import name '(?P<name>\w+)'",
    r"(?:has no attribute|does not have the attribute) \\?'(?P<name>\w+)",
    r"^AttributeError: (?P<name>\w+)$",
    r"name '(?P<name>\w+)' is not defined",
    r"fixture '(?P<name>\w+)' not found",
    r"unexpected keyword argument \\?'(?P<name>\w+)",
)
_MISSING_PARAMETER = r"TypeError: ([\w.<>]+)\(\) takes (?:no arguments|.* positional arguments? but \d+ .*given)"
_NOT_THE_PROJECTS = r"'(NoneType|bool|int|float|str|bytes|list|tuple|dict|set|generator)' object has no attribute"
_CERTAINLY_MISSING = r"(ModuleNotFound|Import|Name)Error|AttributeError: (partially initialized )?(module|type object)"
_ASKS_FOR_NAME = r"\b(hasattr|getattr|dir|vars|signature|find_spec)\(|\b__(all|dict|members)__\b"
_OPTIONAL_NAME = (
    r"""(?P<variable>\w+) = (?:get|has)attr\([^,]+, ['"](?P<name>\w+)['"]""",
    r"import (?P<name>[\w.]+).*\n(?:.*\n){0,2}?\s*except \(?(?:Import|ModuleNotFound)Error.*\n\s*(?P<variable>\w+) = ",
)
_ASKS_FOR_FILE = r"\b(exists|is_?file|is_?dir|access|listdir|find_spec)\("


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


def missing_name(error: Error, additions: Additions) -> str | None:
    for pattern in _MISSING_NAME:
        found = re.search(pattern, error.text, re.MULTILINE)
        if found and _is_merely_new(found["name"], error, additions):
            return found["name"]
    in_source = additions.is_source(error.path)
    call = re.match(_MISSING_PARAMETER, error.text)
    if call and (not in_source or "*" in error.statement):
        return f"the new parameter of {call[1]}"
    if error.text.startswith("Command "):
        return additions.module_named_in(error.text)
    return None if in_source else _asserted_to_exist(error, additions) or _replaced_by_default(error, additions)


def _is_merely_new(dotted: str, error: Error, additions: Additions) -> bool:
    name = dotted.rpartition(".")[2]
    if re.search(_NOT_THE_PROJECTS, error.text):
        return False
    if additions.is_source(error.path):
        # Old code that asks for a name by itself has a bug. It may also just pass on what a test asked for.
        is_spelled_out = re.search(rf"\b{re.escape(name)}\b", error.statement)
        return not is_spelled_out and additions.has_name(name) and additions.tests_mention(name)
    if error.path and re.match(_CERTAINLY_MISSING, error.text):
        return True
    # A class can gain a name without spelling it, from a new base or decorator.
    owner = re.search(r"'(\w+)' object has no attribute|(\w+)\.__init__\(\)", error.text)
    return additions.has_name(name) or bool(owner and additions.redefines_class(owner[1] or owner[2]))


def _asserted_to_exist(error: Error, additions: Additions) -> str | None:
    """As in `assert hasattr(pricing, "with_tax")`."""
    evidence = f"{error.statement}\n{error.text}"
    if not re.match(r"AssertionError|assert ", error.text) or re.search(r"assert not |assertFalse|NotIn", evidence):
        return None
    if re.search(_ASKS_FOR_FILE, evidence) and (file := additions.file_named_in(evidence)):
        return file
    if not re.search(_ASKS_FOR_NAME, evidence):
        return None
    asked = re.findall(r"""['"](?:[\w.]+\.)?(\w+)['"](?:\)|, None\)| in |, (?:dir|vars)\(|, [\w.]+__\))""", evidence)
    return next(filter(additions.has_name, asked), None)


def _replaced_by_default(error: Error, additions: Additions) -> str | None:
    """As in `with_tax = getattr(pricing, "with_tax", None)`, or its `except ImportError` form, and then a check."""
    if not error.path or not re.search(r"\b(None|False)", error.text):
        return None
    source, used = additions.text_of(error.path), re.findall(r"\w+", error.statement)
    lookups = (found for pattern in _OPTIONAL_NAME for found in re.finditer(pattern, source))
    names = (found["name"].rpartition(".")[2] for found in lookups if found["variable"] in used)
    return next(filter(additions.has_name, names), None)
