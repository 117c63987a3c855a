"""A pytest plugin with the two places at which a run can pause. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from spike_hooks.trials.warm.spike_warm import PLUGIN, pause
else:
    from spike_warm import PLUGIN, pause

_outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)

# A test that starts pytest itself is to get the user's plugins only.
if _others := os.environ.pop("PYTEST_PLUGINS", "").replace(PLUGIN, "").strip(","):
    os.environ["PYTEST_PLUGINS"] = _others


@_outermost
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    if pause:
        pause.early()
    yield


@_outermost
def pytest_runtestloop(session: Any) -> Generator[None, Any, None]:
    if pause and pause.run.when_collected:
        collected_for = pause.run.only
        pause.late(not session.testsfailed)
        if pause.run.only is not collected_for:
            __import__("spike_pytest").narrow_again(session, pause.run)
    yield


@_outermost
def pytest_cmdline_main() -> Generator[None, Any, None]:
    outcome = yield
    if pause and not outcome.excinfo and isinstance(outcome.get_result(), int):
        pause.status = int(outcome.get_result())
