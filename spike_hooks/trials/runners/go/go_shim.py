"""Stands in for `go`. It runs `go test` with `-json`, keeps the events, and prints what the caller asked for."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_IS_RUNNING = {"run": True, "cont": True, "pause": False, "pass": False, "fail": False, "skip": False}


def main(results: str, request_file: str, go: str, *arguments: str) -> int:
    # `-C FOLDER` has to be the first flag, on either side of `test`.
    start = re.match(r"(?:-C[=\0]([^\0]*)\0)?test\0(?:-C[=\0]([^\0]*)\0)?", "\0".join(arguments) + "\0")
    if not start or "-c" in arguments:
        os.execv(go, [go, *arguments])
    position = start[0].count("\0")
    request = json.loads(Path(request_file).read_bytes())
    stem = Path(results, str(os.getpid()))
    if request["names"] == []:  # this suite has none of the selected tests
        stem.with_suffix(".jsonl").touch()
        return 0
    modules = _modules(go, start[1] or start[2] or ".")
    stem.with_suffix(".modules").write_text(json.dumps(modules), encoding="utf-8")
    # These go first, so that the command's own `-count` and `-run` win. Any `-count` turns the result cache off.
    added = ["-json", "-count=1", f"-failfast={request['stop_at_failure']}"]
    added += [f"-run=^({'|'.join(request['names'])})$"] if request["names"] else []
    added += _coverage_options(go, arguments, modules, request["watch"], stem.with_suffix(".profile"))
    # The command's own -failfast would let a known failure hide later tests.
    rest = [word for word in arguments[position:] if not re.fullmatch(r"--?failfast(=.*)?", word)]
    wants_json = any(re.fullmatch(r"--?json(=true)?", word) for word in arguments)
    with (
        open(stem.with_suffix(".jsonl"), "ab", buffering=0) as events,
        open(request["progress"], "ab", buffering=0) as progress,
        subprocess.Popen([go, *arguments[:position], *added, *rest], stdout=subprocess.PIPE) as process,
    ):
        for line in process.stdout or ():
            events.write(line)
            progress.write(_as_progress(line))
            os.write(1, line if wants_json else _as_text(line))
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _modules(go: str, folder: str) -> dict[str, str]:
    """The folder of each module that is being worked on, by its import path."""
    query = [go, "list", "-m", "-f", "{{.Path}} {{.Dir}}"]
    listed = (
        subprocess.run(query, cwd=folder, capture_output=True, check=False).stdout if os.path.isdir(folder) else b""
    )
    return {name: path for name, _, path in (line.partition(" ") for line in os.fsdecode(listed).splitlines()) if path}


def _coverage_options(
    go: str, arguments: tuple[str, ...], modules: dict[str, str], folders: list[str], profile: Path
) -> list[str]:
    packages = [
        name + folder.removeprefix(root)
        for name, root in modules.items()
        for folder in folders
        if f"{folder}/".startswith(f"{root}/")
    ]
    own = (*arguments, *os.environ.get("GOFLAGS", "").split())
    if not packages or any(re.match(r"--?(cover|fuzz|exec)", word) for word in own):
        return []
    # A package without tests needs this tool for its profile, and fails where a toolchain lacks it.
    if subprocess.run([go, "tool", "-n", "covdata"], capture_output=True, check=False).returncode:
        return []
    return [f"-coverpkg={','.join(packages)}", f"-coverprofile={profile}"]


def _as_progress(line: bytes) -> bytes:
    with suppress(ValueError, KeyError, TypeError):
        event = json.loads(line)
        return json.dumps([f"{event['Package']}::{event['Test']}", _IS_RUNNING[event["Action"]]]).encode() + b"\n"
    return b""


def _as_text(line: bytes) -> bytes:
    with suppress(ValueError, AttributeError):
        return str(json.loads(line).get("Output", "")).encode(errors="replace")
    return line


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
