"""A pytest plugin that reports each result, and can narrow a run to a few tests."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from spike_hooks.trials.runners.python.spike_run import TEXT_LIMIT, VARIABLE, Run, child_output
else:
    from spike_run import TEXT_LIMIT, VARIABLE, child_output

first = pytest.hookimpl(tryfirst=True)

_NOTHING_COLLECTED = 5


def before_conftests(pluginmanager: Any, run: Run) -> None:
    # Undo the `--confcutdir` that let this plugin in, so that pytest sees the files that it would see without it.
    config = pluginmanager.get_plugin("pytestconfig")
    if int(pytest.__version__.split(".")[0]) >= 7:
        pluginmanager._confcutdir = config.inipath.parent if config.inipath else config.rootpath
    # A few tests cannot reach the project's coverage limit, and measuring slows an application's imports.
    if (run.only or run.only_lists) and getattr(coverage := pluginmanager.get_plugin("_cov"), "cov_controller", None):
        coverage.cov_controller.pause()
        pluginmanager.unregister(coverage)


def install(config: Any, run: Run) -> None:
    # With -x, or at a file that fails to import, a name that is merely new would hide a real failure.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.option.reuse_db = False  # or pytest-django would leave our test database behind
    config.pluginmanager.register(_Observer(run))
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(run))
    if run.only or run.only_lists:
        config.pluginmanager.register(_Narrower(run, **run.only) if run.only else _Lister(run))
        if getattr(config.option, "numprocesses", None):
            config.option.numprocesses = 0
        if run.only and run.only["stop_at_failure"]:
            config.option.maxfail = 1


def _id(node: Any, run: Run) -> str:
    """A parameter may hold the checkout's path, which differs from one receipt to the next."""
    return str(node.nodeid.replace(run.checkout, "."))


class _Observer:
    """Reports what only the process that runs the tests can know."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._collected: list[Any] = []
        self._test = ""
        self._shared: dict[str, dict[str, Any]] = {}  # what each fixture that outlives a test did

    def pytest_itemcollected(self, item: Any) -> None:
        self._collected.append(item)

    def pytest_collection_finish(self, session: Any) -> None:
        # A test that starts pytest itself is to get the user's options only.
        os.environ.pop(VARIABLE, None)
        if options := os.environ.pop("PYTEST_ADDOPTS", "").replace(self._run.option, "").strip():
            os.environ["PYTEST_ADDOPTS"] = options
        if not self._run.only:
            kept = {item.nodeid for item in session.items}
            self._run.write(
                "dropped", ids=[_id(item, self._run) for item in self._collected if item.nodeid not in kept]
            )
        self._collected.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._run.credit("")
        self._test = _id(item, self._run)
        yield
        self._run.credit(self._test)
        for name in self._shared.keys() & getattr(item, "fixturenames", ()):
            self._run.write("ran", id=self._test, probes=[], **self._shared[name])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        is_shared = fixturedef.scope != "function" and not self._run.only
        if is_shared:
            self._run.credit(self._test)
        yield
        if is_shared and any((effects := self._run.credit("")).values()):
            self._shared[fixturedef.argname] = effects

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo is not None and not report.skipped:
            report.spike_errors = self._run.errors(call.excinfo.value)
            report.spike_output = f"{report.capstderr[-TEXT_LIMIT:]}\n{child_output(call.excinfo.value)}"


class _Recorder:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._interrupted = False
        self._setups: dict[str, float] = {}

    def _write_result(self, event: str, report: Any) -> None:
        test = _id(report, self._run)
        seconds = getattr(report, "duration", 0.0) + self._setups.pop(report.nodeid, 0.0)
        if not report.failed:
            # A test that is expected to fail checks nothing, even when it passes.
            outcome = "skipped" if hasattr(report, "wasxfail") else report.outcome
            self._run.write(event, id=test, outcome=outcome, seconds=seconds)
            return
        errors = getattr(report, "spike_errors", [])
        text = report.spike_output if errors else report.longreprtext[-TEXT_LIMIT:]
        self._run.write(event, id=test.strip("."), outcome="failed", seconds=seconds, errors=errors, text=text)

    def pytest_sessionstart(self, session: Any) -> None:
        root = getattr(session.config, "rootpath", None) or session.config.rootdir
        self._run.write("start", root=self._run.relative(str(root)))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._write_result("load", report)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._run.progress(nodeid.replace(self._run.checkout, "."), True)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._run.progress(nodeid.replace(self._run.checkout, "."), False)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when not in ("setup", "call", "teardown"):
            self._run.write("crash")  # xdist reports the test that its worker died in
        elif report.failed or report.skipped or (report.passed and report.when == "call"):
            self._write_result("test", report)
        elif report.when == "setup":
            self._setups[report.nodeid] = report.duration

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True  # also by `pytest.exit`, which can name any exit code

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._run.write("end", status=2 if self._interrupted else int(exitstatus))


class _Lister:
    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        for item in session.items:
            self._run.write("test", id=_id(item, self._run), outcome="passed", seconds=0)
        return True


class _Narrower:
    def __init__(self, run: Run, tests: list[str], files: list[str], stop_at_failure: bool) -> None:
        self._run = run
        self._in_order = stop_at_failure
        self._files = {os.path.join(run.checkout, file) for file in files}
        self._holders = tuple({f"{test.partition('::')[0]}/" for test in tests})  # files and folders

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Leave the other files unimported."""
        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        path = _path(collector)
        if f"{collector.nodeid}/".startswith(self._holders) or str(path) in self._files:
            return None
        if collector.session.isinitpath(path):
            return None  # pytest insists on the files that the command names
        from _pytest.reports import CollectReport

        return CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        self.select(items)

    def select(self, items: list[Any]) -> None:
        ranks = self._run.ranks({_id(item, self._run) for item in items})
        items[:] = [item for item in items if _id(item, self._run) in ranks or str(_path(item)) in self._files]
        if self._in_order:
            items.sort(key=lambda item: ranks.get(_id(item, self._run), len(ranks)))

    def pytest_collection_finish(self, session: Any) -> None:
        # These tests are meant to fail, and pytest's own tracebacks parse the file of every frame.
        session.config.option.tbstyle = "native"

    def pytest_sessionfinish(self, session: Any) -> None:
        # In `pytest unit && pytest slow` the tests that matter may all be in the second half.
        if session.exitstatus == _NOTHING_COLLECTED:
            session.exitstatus = 0


def narrow_again(session: Any, run: Run) -> None:
    """For a new selection among the tests that are collected."""
    assert run.only
    _Narrower(run, **run.only).select(session.items)
    session.testscollected = len(session.items)
    session.config.option.maxfail = int(run.only["stop_at_failure"])


def _path(node: Any) -> Any:
    return getattr(node, "path", None) or node.fspath
