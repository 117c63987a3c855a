"""What is kept of a command's output."""

import re
from pathlib import Path

from spike_hooks.checkout.process import CappedBytes
from spike_hooks.store.files import write_atomically

LOG_BYTES = 1024 * 1024
_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)"
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_GAP_NOTE_BYTES = 64


def plain_text(text: str) -> str:
    """`text` without anything that a terminal would obey."""
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL_CHARACTER}", "", text)


def capped(text: str) -> str:
    """The start and the end of `text`, within the size of a log."""
    kept = CappedBytes(LOG_BYTES - _GAP_NOTE_BYTES)
    kept.add(text.encode(errors="replace"))
    return kept.text()


def write_log(path: Path, text: str) -> None:
    write_atomically(path, capped(plain_text(text)).encode())
