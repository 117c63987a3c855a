"""Which tests are running now. Every runner adds a line of JSON to one file as a test starts, and as it ends."""

import json
import time
from contextlib import suppress
from pathlib import Path

from spike_hooks.record.ids import groups_of


def progress_file(scratch: Path) -> Path:
    return scratch / "progress.jsonl"


class Progress:
    def __init__(self, scratch: Path) -> None:
        self._file = progress_file(scratch)
        self._position = 0
        self._since: dict[str, float] = {}

    def running(self) -> dict[str, float]:
        """Each with the seconds since a call first saw it. A file counts only while none of its tests does."""
        now = time.monotonic()
        with suppress(OSError), self._file.open("rb") as file:
            file.seek(self._position)
            for line in (line for line in file if line.endswith(b"\n")):
                self._position += len(line)
                with suppress(ValueError, TypeError):
                    test, is_running = json.loads(line)
                    self._since.pop(str(test), None)
                    self._since |= {str(test): now} if is_running else {}
        groups = {group for test in self._since for group in (*groups_of(test), test.rpartition(" > ")[0])}
        return {test: now - since for test, since in self._since.items() if test not in groups}
