"""Runs `go test` with `-json`, keeps the events, and prints what the caller asked for."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def main(results: str, only_file: str, go: str, *arguments: str) -> int:
    # `-C FOLDER` has to be the first flag, on either side of `test`.
    start = re.match(r"(?:-C[=\0][^\0]*\0)?test\0(?:-C[=\0][^\0]*\0)?", "\0".join(arguments) + "\0")
    if not start or "-c" in arguments:
        os.execv(go, [go, *arguments])
    position = start[0].count("\0")
    only = json.loads(Path(only_file).read_bytes())
    # These go first, so that the command's own `-count` and `-run` win. Any `-count` turns the result cache off.
    added = ["-json", "-count=1", *([f"-run=^({'|'.join(only)})$"] if only else [])]
    wants_json = any(re.fullmatch(r"--?json(=true)?", word) for word in arguments)
    command = [go, *arguments[:position], *added, *arguments[position:]]
    with (
        open(Path(results, f"{os.getpid()}.jsonl"), "ab", buffering=0) as events,
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
    ):
        for line in process.stdout or ():
            events.write(line)
            os.write(1, line if wants_json else _as_text(line))
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _as_text(line: bytes) -> bytes:
    with suppress(ValueError, AttributeError):
        return str(json.loads(line).get("Output", "")).encode(errors="replace")
    return line


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
