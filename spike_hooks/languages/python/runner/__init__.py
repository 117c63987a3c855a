"""pytest, wherever in the command it is started. A plugin reports each test."""

import json
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from spike_hooks.checkout.process import Finished
from spike_hooks.checkout.redirect import probe_folder
from spike_hooks.languages.python.runner.errors import UNITTEST_COMMAND, missing_name, parse_errors, read_output
from spike_hooks.languages.python.runner.source import edited_tests, hollow
from spike_hooks.languages.roles.runner import EVERY_TEST, Error, Failure, Launch, Outcome, Report
from spike_hooks.model import Json, to_json

__all__ = ["edited_tests", "hollow", "missing_name", "prepare", "read", "read_output"]

# The plugin comes in as a conftest.py above the checkout. Unlike `-p`, that needs no place on PYTHONPATH,
# which the command is free to replace.
_CONFTEST = """import sys
sys.path[:] = [entry for entry in sys.path if entry != {here!r}] + [{probe!r}]
import spike_imports, spike_pytest
spike_imports.install()
pytest_addoption = spike_pytest.restore_conftest_limit
def pytest_cmdline_main(config):
    spike_pytest.install(config, {settings})
pytest_cmdline_main = spike_pytest.first(pytest_cmdline_main)
"""
_OWN_OPTIONS = r"""^[^'"]*(?<![\w$])PYTEST_ADDOPTS="""  # outside quotes, where it is safe to add to them
_UNUSUAL_EXITS = {2: "was interrupted", 3: "hit an internal error"}
_USAGE_ERROR = 4
_RESULTS = "pytest.jsonl"


def prepare(launch: Launch) -> Launch:
    if not (plugin := probe_folder(launch.checkout) / "spike_pytest.py").exists():
        shutil.copyfile(Path(__file__).with_name(plugin.name), plugin)
    above = launch.checkout.parent
    option = shlex.quote(f"--confcutdir={above}")
    settings = {
        "checkout": str(launch.checkout),
        "results": str(launch.scratch / _RESULTS),
        "only": to_json(launch.only),
        "option": option,
    }
    conftest = _CONFTEST.format(here=str(above), probe=str(probe_folder(launch.checkout)), settings=ascii(settings))
    # Within one second, the last run's bytecode could pass for this file's.
    for stale in above.glob("__pycache__/conftest.*"):
        stale.unlink()
    (above / "conftest.py").write_text(conftest, encoding="utf-8")
    environment = dict(launch.environment)
    environment["PYTEST_ADDOPTS"] = f"{environment.get('PYTEST_ADDOPTS', '')} {option}"
    environment.setdefault("TOX_OVERRIDE", "testenv.pass_env+=PYTEST_ADDOPTS")
    command = re.sub(_OWN_OPTIONS, lambda found: found[0] + shlex.quote(f"{option} "), launch.command)
    names = launch.only.tests if launch.only else ()
    if all(names) and re.fullmatch(UNITTEST_COMMAND, command):
        command += "".join(f" -k {shlex.quote(name)}" for name in names)
    return launch._replace(command=command, environment=environment)


def read(launch: Launch, finished: Finished) -> Report | None:
    events = _events(launch.scratch / _RESULTS)
    outcomes: dict[str, Outcome] = {}
    failures: dict[str, Failure] = {}
    for event in events:
        if event["event"] == "test" and outcomes.get(event["id"]) != "failed":
            outcomes[event["id"]] = event["outcome"]
        if event.get("outcome") == "failed":
            failures.setdefault(event["id"] or EVERY_TEST, _failure(event, launch.checkout))
    if not failures and (broken := re.search(r"(?ms)^\w+ while loading conftest .*", finished.output)):
        return Report(outcomes, {EVERY_TEST: Failure(parse_errors(broken[0], launch.checkout))})
    return Report(outcomes, failures, _problem(events, bool(failures))) if events else None


def _events(path: Path) -> list[Json]:
    events = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            # A line that a crash has torn also leaves its session without an end.
            with suppress(ValueError):
                events.append(json.loads(line))
    return events


def _failure(event: Json, checkout: Path) -> Failure:
    errors = tuple(Error(*error) for error in event["errors"]) + parse_errors(event["text"], checkout)
    return Failure(errors or (Error(event["text"]),), event["seconds"])


def _problem(events: list[Json], has_failures: bool) -> str | None:
    exits = [event["status"] for event in events if event["event"] == "end"]
    crashed = any(event["event"] == "crash" for event in events)
    if crashed or len(exits) < sum(event["event"] == "start" for event in events):
        return "pytest died before it had run every test; see the log for the test that ended it"
    for status, what in _UNUSUAL_EXITS.items():
        if status in exits:
            return f"pytest {what} before it had run every test; see the log"
    if _USAGE_ERROR in exits and not has_failures:
        return "pytest did not accept its arguments; check `test` in .spike.toml"
    return None
