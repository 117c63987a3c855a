"""pytest, unittest and Django's runner, wherever in the command they are started.

The `spike_*` modules run inside the project's Python, and write one JSON line for each event of a run.
"""

import json
import posixpath
import re
import shlex
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from spike_hooks.checkout.process import Finished
from spike_hooks.model import Json, to_json
from spike_hooks.project.paths import is_test_module
from spike_hooks.record.ids import EVERY_TEST
from spike_hooks.record.outcome import Coverage, Error, Failure, Outcome, Result
from spike_hooks.trials.edges.report import read_edges
from spike_hooks.trials.redirect import probe_folder
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.runners.python.errors import parse_errors, read_output
from spike_hooks.trials.runners.python.source import Probe, probes_for

__all__ = ["prepare", "read", "read_output"]

# The plugin comes in as a conftest.py above the checkout. Unlike `-p`, that needs no place on PYTHONPATH,
# which the command is free to replace.
_CONFTEST = """import os, sys
sys.path[:] = [entry for entry in sys.path if entry != {here!a}] + [{probe!a}]
import spike_imports, spike_pytest, spike_run
spike_imports.install()
run = spike_run.start({settings!a})
if sys.argv[0].endswith(("/pytest", "/pytest/__main__.py")) and run.leaves_out_suite():
    os._exit(0)  # before the project's own conftest.py, which may be slow to load
def pytest_addoption(pluginmanager):
    spike_pytest.before_conftests(pluginmanager, run)
def pytest_cmdline_main(config):
    spike_pytest.install(config, run)
pytest_cmdline_main = spike_pytest.first(pytest_cmdline_main)
"""
_OWN_OPTIONS = r"""^[^'"]*(?<![\w$])PYTEST_ADDOPTS="""  # outside quotes, where it is safe to add to them
# What tox calls the settings that its environments share, in tox.ini, tox.toml and pyproject.toml.
_TOX_OVERRIDES = [f"{table}.pass_env+=PYTEST_ADDOPTS" for table in ("testenv", "env_run_base", "tool.tox.env_run_base")]
_UNUSUAL_EXITS = {2: "was interrupted", 3: "hit an internal error"}
_USAGE_ERROR = 4


def prepare(launch: Launch) -> Launch:
    folder, above = probe_folder(launch.checkout), launch.checkout.parent
    option = shlex.quote(f"--confcutdir={above}")
    probes: dict[str, list[list[int]]] = {path: [] for path in launch.watch or ()}
    for number, (path, probe) in enumerate(placed := _probes(launch)):
        probes[path].append([probe.line, probe.column, number])
    settings = {
        "checkout": str(launch.checkout),
        "results": str(launch.scratch / "python.jsonl"),
        "progress": str(launch.progress),
        "only": to_json(launch.share_of("python")),
        "edges": launch.edges and launch.edges._asdict(),
        "only_lists": launch.may_only_list,
        "option": option,
        "probes": probes,
    }
    settings_file = launch.scratch / "python.json"
    settings_file.write_text(json.dumps(settings), encoding="ascii")
    (launch.scratch / "probes.json").write_text(json.dumps(placed), encoding="ascii")
    # Within one second, the last run's bytecode could pass for this file's.
    for stale in above.glob("__pycache__/conftest.*"):
        stale.unlink()
    conftest = _CONFTEST.format(here=str(above), probe=str(folder), settings=str(settings_file))
    (above / "conftest.py").write_text(conftest, encoding="ascii")
    environment = dict(launch.environment, SPIKE_RUN=str(settings_file))
    environment["PYTEST_ADDOPTS"] = f"{environment.get('PYTEST_ADDOPTS', '')} {option}"
    environment["TOX_OVERRIDE"] = ";".join(filter(None, (environment.get("TOX_OVERRIDE"), *_TOX_OVERRIDES)))
    command = re.sub(_OWN_OPTIONS, lambda found: found[0] + shlex.quote(f"{option} "), launch.command)
    return launch._replace(command=command, environment=environment)


def _probes(launch: Launch) -> list[tuple[str, Probe]]:
    files = {path: lines for path, lines in (launch.watch or {}).items() if path.endswith(".py")}
    return [
        (path, probe)
        for path, lines in files.items()
        if (launch.checkout / path).is_file()
        for probe in probes_for((launch.checkout / path).read_bytes(), lines)
    ]


def read(launch: Launch, finished: Finished) -> Outcome | None:
    events = events_of(launch)
    outcomes: dict[str, Result] = {}
    failures: dict[str, Failure] = {}
    durations: dict[str, float] = {}
    paths: dict[str, str] = {}
    root = ""
    for event in events:
        root = event.get("root", root)
        if "outcome" not in event:
            continue
        test = event["id"] or EVERY_TEST
        if event["outcome"] == "failed":
            failures.setdefault(test, _failure(event, launch.checkout))
        if (event["event"] == "test" or event["outcome"] == "skipped") and outcomes.get(test) != "failed":
            outcomes[test] = event["outcome"]
            durations[test] = durations.get(test, 0.0) + event["seconds"]
        if root or event.get("path"):
            paths[test] = event.get("path") or posixpath.join(root, test.partition("::")[0])
    for event in events:
        outcomes |= {test: "skipped" for test in event.get("ids", ()) if test not in outcomes}
    suites = sum(event["event"] == "start" for event in events)
    if not failures and (broken := re.search(r"(?ms)^\w+ while loading conftest .*", finished.output)):
        return Outcome(outcomes, {EVERY_TEST: Failure(parse_errors(broken[0], launch.checkout))}, suites=suites + 1)
    if not suites:
        return None
    ran = [event for event in events if event["event"] == "ran"]
    coverage = None if launch.watch is None else _coverage(launch, events, ran)
    reads = _reads(ran, {test: paths.get(test) or test.partition("::")[0] for test in durations})
    problem, edges = _problem(events, bool(failures)), read_edges(events) if launch.edges else None
    return Outcome(
        outcomes,
        failures,
        problem,
        coverage,
        durations,
        paths,
        reads,
        suites,
        is_listed=launch.may_only_list,
        edges=edges,
    )


def events_of(launch: Launch) -> list[Json]:
    events = []
    with suppress(FileNotFoundError):
        for line in (launch.scratch / "python.jsonl").read_bytes().splitlines():
            # A line that a crash has torn also leaves its session without an end.
            with suppress(ValueError):
                events.append(json.loads(line))
    return events


def _failure(event: Json, checkout: Path) -> Failure:
    errors = tuple(Error(*error) for error in event["errors"]) + parse_errors(event["text"], checkout)
    return Failure(errors or (Error(event["text"]),))


def _coverage(launch: Launch, events: list[Json], ran: list[Json]) -> Coverage:
    runners: dict[int, set[str]] = defaultdict(set)
    for event in ran:
        for number in event["probes"]:
            runners[number].add(event["id"] or EVERY_TEST)
    unprobed = {event["path"] for event in events if event["event"] == "unprobed"}
    # Code that is compiled again from its source, as under `@typechecked`, runs without its probes.
    copied = {event["path"] for event in events if event["event"] == "source" and not is_test_module(event["reader"])}
    tests: dict[str, dict[int, frozenset[str]]] = {}
    for number, (path, fields) in enumerate(json.loads((launch.scratch / "probes.json").read_bytes())):
        probe = Probe(*fields)
        # The first test to import a module runs its top level on behalf of all.
        credited = frozenset([EVERY_TEST] if runners[number] and probe.runs_on_import else runners[number])
        for line in probe.lines if path not in unprobed and (credited or path not in copied) else ():
            tests.setdefault(path, {})[line] = credited | tests.get(path, {}).get(line, frozenset())
    return Coverage(tests, frozenset(event["id"] for event in ran if event["unseen"] and event["id"]))


def _reads(ran: list[Json], paths: dict[str, str]) -> dict[str, tuple[str, str]]:
    """What a test module reads as it is imported, all of its tests have read."""
    on_import = {reader: (path, reader) for event in ran if not event["id"] for path, reader in event["reads"]}
    reads = {test: on_import[path] for test, path in paths.items() if path in on_import}
    return reads | {event["id"]: (path, reader) for event in ran if event["id"] for path, reader in event["reads"]}


def _problem(events: list[Json], has_failures: bool) -> str | None:
    exits = [event["status"] for event in events if event["event"] == "end"]
    crashed = any(event["event"] == "crash" for event in events)
    if crashed or len(exits) < sum(event["event"] == "start" for event in events):
        return "the test runner died before it had run every test; see the log for the test that ended it"
    for status, what in _UNUSUAL_EXITS.items():
        if status in exits:
            return f"the test runner {what} before it had run every test; see the log"
    if _USAGE_ERROR in exits and not has_failures:
        return "pytest did not accept its arguments; check `test` in .spike.toml"
    return None
