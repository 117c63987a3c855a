"""Editing the user's files: atomically, and so that `uninstall` can put the very bytes back."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import AGENTS
from spike_hooks.store.files import read_record, write_atomically, write_record

_VERSION = 1
_BOM = "\ufeff"


def rewrite(path: Path, content: bytes, executable: bool = False) -> None:
    """Replace a file's content, keeping its mode and any link that leads to it."""
    path = path.resolve()
    mode = path.stat().st_mode & 0o7777 if path.exists() else None
    write_atomically(path, content, 0o777 if executable else 0o666)
    if mode is not None:
        path.chmod(mode | 0o100 if executable else mode)


class Document(NamedTuple):
    """A settings file as plain lines, and how to save it the way it was saved."""

    name: str
    text: str = ""
    has_bom: bool = False
    newline: str = "\n"

    @classmethod
    def read(cls, repo: Repo, name: str) -> "Document":
        try:
            text = (repo.root / name).read_bytes().decode()
        except FileNotFoundError:
            return cls(name)
        except UnicodeDecodeError:
            raise SpikeError(f"{name} is not UTF-8 text; save it as UTF-8") from None
        newline = next((ending for ending in ("\r\n", "\n", "\r") if ending in text), "\n")
        return cls(name, re.sub("\r\n?", "\n", text.removeprefix(_BOM)), text.startswith(_BOM), newline)

    def encode(self) -> bytes:
        return (_BOM * self.has_bom + self.text.replace("\n", self.newline)).encode()


class Journal:
    """What each file held before `init` changed it, and what `init` left there."""

    def __init__(self, repo: Repo) -> None:
        self._path = repo.common_dir / "spike-installed"
        self._files: dict[str, list[str | None]] = (read_record(self._path, _VERSION) or {}).get("files", {})

    def note(self, path: Path, before: bytes | None, after: bytes) -> None:
        self._files[str(path)] = [None if before is None else os.fsdecode(before), os.fsdecode(after)]
        write_record(self._path, _VERSION, {"files": self._files}, mode=0o600)

    def write(self, path: Path, content: bytes) -> None:
        self.note(path, path.read_bytes() if path.exists() else None, content)
        rewrite(path, content)

    def restore(self, path: Path) -> bool:
        """Put a file back, if nobody has changed it since `init` did."""
        before, after = self._files.get(str(path), (None, None))
        if after is None or not path.is_file() or path.read_bytes() != os.fsencode(after):
            return False
        if before is not None:
            rewrite(path, os.fsencode(before))
            return True
        path.unlink()
        if any(path.match(agent.settings_file) for agent in AGENTS.values()):
            with suppress(OSError):
                path.parent.rmdir()
        return True

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
