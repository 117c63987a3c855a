"""Gives each run of a Django project new test databases, and keeps one failure from ending a parallel run."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spike_hooks.trials.runners.python.spike_run import Run


def renew_databases(utils: Any, run: Run) -> None:
    """A kept database has another tree's schema. It is also the user's, so ours get other names."""
    from inspect import signature

    set_up, tear_down = utils.setup_databases, utils.teardown_databases

    def setup_databases(*arguments: Any, **options: Any) -> Any:
        for connection in utils.connections.all():
            _rename(connection, run)
        call = signature(set_up).bind(*arguments, **options)
        call.arguments.update(interactive=False, keepdb=False)
        return set_up(*call.args, **call.kwargs)

    def teardown_databases(old_config: Any, verbosity: int, parallel: int = 0, keepdb: bool = False) -> None:
        tear_down(old_config, verbosity, parallel)

    utils.setup_databases, utils.teardown_databases = setup_databases, teardown_databases


def _rename(connection: Any, run: Run) -> None:
    from zlib import crc32

    if connection.vendor not in ("sqlite", "postgresql", "mysql"):
        return
    name = str(connection.creation._get_test_db_name())
    if connection.vendor != "sqlite":
        # By the checkout, so that the next run replaces what a killed one has left.
        connection.settings_dict["TEST"]["NAME"] = f"{name}_{crc32(os.fsencode(run.checkout)):x}"
    elif not connection.creation.is_in_memory_db(name):
        connection.settings_dict["TEST"]["NAME"] = os.path.join(run.scratch, f"{crc32(os.fsencode(name)):x}.sqlite3")


def adapt_runner(runner: Any, run: Run) -> None:
    usual = runner.DiscoverRunner.run_tests

    def run_tests(self: Any, *arguments: Any, **options: Any) -> Any:
        if run.leaves_out_suite():
            return 0
        if run.only:
            self.parallel = 1  # each worker would need a copy of the database
        return usual(self, *arguments, **options)

    runner.DiscoverRunner.run_tests = run_tests
    if runner.tblib is None:
        runner.ParallelTestSuite.run_subsuite = _run_subsuite


def _run_subsuite(arguments: Any) -> Any:
    """In a worker, which without tblib dies of the first traceback that it has to send."""
    import copyreg
    from types import TracebackType

    copyreg.pickle(TracebackType, lambda _: (type(None), ()))  # type: ignore[arg-type,return-value]
    return sys.modules["django.test.runner"]._run_subsuite(arguments)
