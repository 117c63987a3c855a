import os
from itertools import count

import pytest

from spike_hooks.guard.guard import GuardRequest, run_guard
from spike_hooks.policy import Policy


@pytest.fixture
def guard(tmp_path):
    """Runs the guard on a workspace's last commit. `guard.logs` names the logs of the latest run."""
    numbers = count()
    (tmp_path / "scratch").mkdir()

    def run(workspace, test="python -m pytest -q", env=None, policy=None, **options):
        log_dir = tmp_path / f"logs-{next(numbers)}"
        environment = os.environ | {"SCRATCH": str(tmp_path / "scratch"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        environment = {name: value for name, value in (environment | (env or {})).items() if value is not None}
        repo = workspace.repo()
        patch = workspace.patch(base=repo.lookup("HEAD^"))
        request = GuardRequest(patch, Policy(test, **(policy or {})), environment, log_dir, repo.head(), **options)
        result = run_guard(request)
        run.logs = {log.stem: log.read_text() for log in sorted(log_dir.glob("*.log"))}
        return result

    return run
