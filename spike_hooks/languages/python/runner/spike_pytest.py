"""A pytest plugin that writes one JSON line per result, and can narrow a run to a few tests."""

from __future__ import annotations

import json
import linecache
import os
import sys
import traceback
from collections.abc import Generator
from typing import Any

import pytest

first = pytest.hookimpl(tryfirst=True)

_TEXT_LIMIT = 8000
_CHAIN_LIMIT = 10
_NOTHING_COLLECTED = 5


def restore_conftest_limit(pluginmanager: Any) -> None:
    """Undo the `--confcutdir` that let this plugin in, so that pytest sees the files that it would see without it."""
    config = pluginmanager.get_plugin("pytestconfig")
    if int(pytest.__version__.split(".")[0]) >= 7:
        pluginmanager._confcutdir = config.inipath.parent if config.inipath else config.rootpath


def install(config: Any, settings: dict[str, Any]) -> None:
    # With -x, or at a file that fails to import, a name that is merely new would hide a real failure.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(_Witness(settings["checkout"], settings["option"]))
    if settings["only"]:
        config.pluginmanager.register(_Narrower(settings["checkout"], **settings["only"]))
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(settings["checkout"], settings["results"]))
        if settings["only"] and getattr(config.option, "numprocesses", None):
            config.option.numprocesses = 0


def _test_id(node_id: str, checkout: str) -> str:
    """A parameter may hold the checkout's path, which differs from one receipt to the next."""
    return node_id.replace(checkout, ".")


def _watch_commands() -> list[str]:
    """A list that gains each command that this process starts from now on."""
    commands: list[str] = []

    # Python calls this on every `id()` and frame lookup, and takes several times longer to call a bound method.
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            commands.append(f"Command {arguments[1]!r}"[:_TEXT_LIMIT])

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)
    return commands


class _Witness:
    """Adds to a failure's report what only the process that ran the test can know."""

    def __init__(self, checkout: str, option: str) -> None:
        self._checkout = checkout + os.sep
        self._option = option
        self._commands = _watch_commands()

    def pytest_collection_finish(self) -> None:
        # A test that starts pytest itself is to get the user's options only.
        options = os.environ.pop("PYTEST_ADDOPTS", "").replace(self._option, "").strip()
        if options:
            os.environ["PYTEST_ADDOPTS"] = options

    def pytest_runtest_logstart(self) -> None:
        self._commands.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo is not None and not report.skipped:
            chain = _chain(call.excinfo.value)
            commands = [[command, "", ""] for command in self._commands[-_CHAIN_LIMIT:]]
            report.spike_errors = [self._describe(error) for error in chain] + commands
            report.spike_output = "\n".join([report.capstderr[-_TEXT_LIMIT:], *_child_output(chain[0])])

    def _describe(self, error: BaseException) -> list[str]:
        text = "".join(traceback.format_exception_only(type(error), error))
        if isinstance(error, pytest.FixtureLookupError):
            text = f"fixture {error.argname!r} not found"
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            file = frame.f_code.co_filename
            if file.startswith(self._checkout) and "site-packages" not in file:
                return [text[:_TEXT_LIMIT], file[len(self._checkout) :], linecache.getline(file, line).strip()]
        return [text[:_TEXT_LIMIT], "", ""]


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    for link in chain:
        members = link.exceptions if type(link).__name__.endswith("ExceptionGroup") else ()  # type: ignore[attr-defined]
        causes = [link.__cause__ or link.__context__, *members]
        chain += [cause for cause in causes if cause is not None][: _CHAIN_LIMIT - len(chain)]
    return chain


def _child_output(error: BaseException) -> list[str]:
    """The error output of the processes that the failed test holds on to."""
    held = (value for frame, _ in traceback.walk_tb(error.__traceback__) for value in frame.f_locals.values())
    results = [value for value in (error, *held) if type(value).__name__ in ("CompletedProcess", "CalledProcessError")]
    outputs = [getattr(result, "stderr", None) or "" for result in results]
    return [os.fsdecode(output)[-_TEXT_LIMIT:] for output in outputs]


class _Recorder:
    def __init__(self, checkout: str, results: str) -> None:
        self._checkout = checkout
        # Tests may replace `open`, `os.write` or the whole file system, so take what is needed now.
        self._file = open(results, "ab", buffering=0)  # noqa: SIM115
        self._dumps = json.dumps
        self._interrupted = False

    def _write(self, event: str, **fields: object) -> None:
        self._file.write(self._dumps({"event": event, **fields}).encode() + b"\n")

    def _write_result(self, event: str, report: Any, outcome: str) -> None:
        test = _test_id(report.nodeid, self._checkout)
        if outcome != "failed":
            self._write(event, id=test, outcome=outcome)
            return
        errors = getattr(report, "spike_errors", [])
        text = report.spike_output if errors else report.longreprtext[-_TEXT_LIMIT:]
        seconds = getattr(report, "duration", 0.0)
        self._write(event, id=test.strip("."), outcome=outcome, errors=errors, text=text, seconds=seconds)

    def pytest_sessionstart(self) -> None:
        self._write("start")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._write_result("load", report, "failed")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when not in ("setup", "call", "teardown"):
            self._write("crash")  # xdist reports the test that its worker died in
        elif report.failed or report.skipped or (report.passed and report.when == "call"):
            self._write_result("test", report, report.outcome)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True  # also by `pytest.exit`, which can name any exit code

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._write("end", status=2 if self._interrupted else int(exitstatus))

    def pytest_unconfigure(self) -> None:
        self._file.close()


class _Narrower:
    def __init__(self, checkout: str, tests: list[str], files: list[str], stop_at_failure: bool) -> None:
        self._checkout = checkout
        self._tests = set(tests)
        self._files = {os.path.join(checkout, file) for file in files}
        self._test_files = {test.partition("::")[0] for test in tests}

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Leave the other files unimported. pytest insists on those that the command names."""
        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        path = _path(collector)
        if collector.nodeid in self._test_files or str(path) in self._files or collector.session.isinitpath(path):
            return None
        from _pytest.reports import CollectReport

        return CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        ids = [_test_id(item.nodeid, self._checkout) for item in items]
        # A case whose parameters are not the same in this tree is stood in for by its whole test.
        wanted = self._tests | {test.partition("[")[0] for test in self._tests.difference(ids)}
        is_named = [not wanted.isdisjoint((test, test.partition("[")[0])) for test in ids]
        items[:] = [item for index, item in enumerate(items) if is_named[index] or str(_path(item)) in self._files]

    def pytest_sessionfinish(self, session: Any) -> None:
        # In `pytest unit && pytest slow` the tests that matter may all be in the second half.
        if session.exitstatus == _NOTHING_COLLECTED:
            session.exitstatus = 0


def _path(node: Any) -> Any:
    return getattr(node, "path", None) or node.fspath
