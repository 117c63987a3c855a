"""Putting a shim first on a run's PATH. A shim is a script that runs alone, on the standard library."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from spike_hooks.model import Json
from spike_hooks.trials.runners.launch import Launch

# A runner that a test starts is that test's business. So are we ourselves, if a version manager comes back to us.
_SHIM = """#!/bin/sh
if [ "$SPIKE_SHIM" = $$ ]; then PATH=$(printf %s "$PATH" | tr : '\\n' | grep -vxF {folder} | paste -sd: -); fi
export SPIKE_SHIM=$$
[ -n "$PYTEST_CURRENT_TEST$SPIKE_REPORTING" ] || case " $* " in {cases})
    SPIKE_REPORTING=1 exec {script} "$@"
esac
exec {program} "$@"
"""


def results_folder(launch: Launch, program: str) -> Path:
    return launch.scratch / f"{program}-results"


def install_shim(launch: Launch, program: str, shim: Path, cases: str, request: Json) -> Launch:
    """Have the script `shim` start `program` whenever its arguments match the shell patterns `cases`.

    The script is given the folder for its results, a file that holds `request`, the real program and its arguments.
    """
    search_path = launch.environment.get("PATH", os.defpath)
    real = shutil.which(program, path=search_path)
    if real is None:
        return launch
    results = results_folder(launch, program)
    results.mkdir()
    folder = launch.scratch / f"{program}-shim"
    folder.mkdir()
    request = {**request, "progress": str(launch.progress)}
    (folder / "request.json").write_text(json.dumps(request), encoding="utf-8")
    script = [sys.executable, "-I", "-S", shim, results, folder / "request.json"]
    text = _SHIM.format(
        folder=shlex.quote(str(folder)),
        cases=cases,
        script=shlex.join([*map(str, script), real]),
        program=shlex.quote(real),
    )
    (folder / program).write_bytes(os.fsencode(text))
    (folder / program).chmod(0o755)
    return launch._replace(environment={**launch.environment, "PATH": f"{folder}{os.pathsep}{search_path}"})
