"""Has unittest's runner, which Django's is built on, report each test and run only the selected ones."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spike_hooks.trials.runners.python.spike_django import adapt_runner, renew_databases
    from spike_hooks.trials.runners.python.spike_run import TEXT_LIMIT, VARIABLE, Run, child_output
else:
    from spike_django import adapt_runner, renew_databases
    from spike_run import TEXT_LIMIT, VARIABLE, child_output

_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
}
_INTERRUPTED = 2


def install(run: Run) -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder(run))
    for name in _ADAPTERS.keys() & sys.modules:  # under tox, pytest's plugins come before us
        _ADAPTERS[name](sys.modules[name], run)


class _Finder:
    """Waits for a runner to be imported, which most processes never do."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _ADAPTERS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                _ADAPTERS[name](module, self._run)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def _record(module: Any, run: Run) -> None:
    usual = module.TextTestRunner.run

    def run_suite(runner: Any, test: Any) -> Any:
        settings = os.environ.pop(VARIABLE, None)
        if settings is None:
            return usual(runner, test)
        if run.when_collected:
            run.when_collected(not hasattr(test, "subsuites"))
        stops = bool(run.only and run.only["stop_at_failure"])
        # With --failfast, a name that is merely new would hide a real failure.
        runner.failfast = test.failfast = stops
        if run.only:
            _narrow(test, run, stops)
        make_result = runner._makeResult
        runner._makeResult = lambda: _Recorder(run, hasattr(test, "subsuites")).attach(make_result())
        run.write("start", root="")
        if run.only_lists:
            test = _listed(test, run)
        os.environ["SPIKE_REPORTING"] = "1"  # a runner that a test starts is that test's business
        try:
            result = usual(runner, test)
        finally:
            os.environ[VARIABLE], runner._makeResult = settings, make_result
            os.environ.pop("SPIKE_REPORTING", None)
        if run.only or run.only_lists:
            # Since Python 3.12 a suite without tests fails, but those that matter may all be in the next one.
            result.testsRun = result.testsRun or 1
        run.write("end", status=_INTERRUPTED if result.shouldStop and not stops else 0)
        return result

    module.TextTestRunner.run = run_suite


_ADAPTERS: dict[str, Callable[[Any, Run], None]] = {
    "unittest.runner": _record,
    "django.test.utils": renew_databases,
    "django.test.runner": adapt_runner,
}


def _members(suite: Any) -> list[Any] | None:
    """Django's parallel suite keeps them under another name."""
    return getattr(suite, "subsuites", getattr(suite, "_tests", None))


def _tests(suite: Any) -> Iterator[Any]:
    members = _members(suite)
    return iter([suite]) if members is None else (test for member in members for test in _tests(member))


def _is_stand_in(test: Any) -> bool:
    """For a module that failed to load, or that skipped itself."""
    return bool(type(test).__module__ == "unittest.loader")


def _id(test: Any) -> str:
    if _is_stand_in(test):
        return str(test._testMethodName)
    if type(test).__name__ == "_ErrorHolder":  # such as "setUpClass (shop.tests.Prices)"
        return str(test.id().partition("(")[2].rstrip(")"))
    return str(test.test_case.id() if type(test).__name__ == "_SubTest" else test.id())


def _path(test: Any, run: Run) -> str:
    return run.relative(os.path.abspath(getattr(sys.modules.get(type(test).__module__), "__file__", None) or os.sep))


def _listed(suite: Any, run: Run) -> Any:
    """Report each test as passed, and leave only the modules that did not load to be run."""
    tests = list(_tests(suite))
    for test in (test for test in tests if not _is_stand_in(test)):
        run.write("test", id=_id(test), outcome="passed", path=_path(test, run), seconds=0)
    return sys.modules["unittest"].TestSuite(filter(_is_stand_in, tests))


def _narrow(suite: Any, run: Run, in_order: bool) -> None:
    only = run.only or {}
    ranks = run.ranks({_id(test) for test in _tests(suite)})

    def is_wanted(test: Any) -> bool:
        if _is_stand_in(test):
            return bool(only["files"]) or any(f"{wanted}.".startswith(f"{_id(test)}.") for wanted in only["tests"])
        return _id(test) in ranks or _path(test, run) in only["files"]

    # In parallel, each member is a worker's share.
    for part in getattr(suite, "subsuites", [suite]):
        if hasattr(part, "_tests"):
            part._tests = list(filter(is_wanted, _tests(part)))
            part._tests.sort(key=lambda test: ranks.get(_id(test), len(ranks)) if in_order else 0)


class _Recorder:
    def __init__(self, run: Run, is_parallel: bool) -> None:
        self._run = run
        self._is_parallel = is_parallel
        self._clock = time.perf_counter
        self._started = self._clock()
        self._owner: object = None
        self._shared: list[dict[str, Any]] = []  # what the set-up of the current class did

    def attach(self, result: Any) -> Any:
        for method, outcome in _OUTCOMES.items():
            _listen(result, method, lambda test, detail=None, outcome=outcome: self._write(test, outcome, detail))
        _listen(result, "addSubTest", self._end_subtest)
        _listen(result, "startTest", self._start)
        _listen(result, "stopTest", self._stop)
        return result

    def _start(self, test: Any) -> None:
        self._run.progress(_id(test), True)
        effects = self._run.credit("")
        if type(test) is not self._owner:
            self._owner, self._shared = type(test), [effects]
        self._started = self._clock()

    def _stop(self, test: Any) -> None:
        self._run.progress(_id(test), False)
        self._run.credit(_id(test))
        for effects in [{"reads": [], "unseen": True}] if self._is_parallel else self._shared:
            if effects["reads"] or effects["unseen"]:
                self._run.write("ran", id=_id(test), probes=[], **effects)

    def _end_subtest(self, test: Any, _subtest: Any, error: Any) -> None:
        if error:
            self._write(test, "failed", error)

    def _write(self, test: Any, outcome: str, detail: Any) -> None:
        if outcome == "skipped" and type(test).__name__ == "_SubTest":
            outcome = "passed"  # unless another of its subtests fails; unittest has no last word on such a test
        is_group = _is_stand_in(test) or type(test).__name__ == "_ErrorHolder"
        errors, text = [], ""
        if outcome == "failed" and detail and _is_stand_in(test):
            text = str(detail[1])[-TEXT_LIMIT:]
        elif outcome == "failed" and detail:
            errors, text = self._run.errors(detail[1]), child_output(detail[1])
        self._run.write(
            "load" if is_group else "test",
            id=_id(test),
            outcome=outcome,
            path=_path(test, self._run),
            seconds=self._clock() - self._started,
            errors=errors,
            text=text,
        )


def _listen(result: Any, method: str, listener: Callable[..., object]) -> None:
    usual = getattr(result, method)

    def both(*arguments: Any) -> Any:
        listener(*arguments)
        return usual(*arguments)

    setattr(result, method, both)
