"""What the rules say of changed lines."""

from typing import NamedTuple

from spike_hooks.change.files import Changed, ChangedFile
from spike_hooks.change.parts import Part
from spike_hooks.model import AccountedKind, ReadKind

_LONGEST_QUOTE = 70


class Status(NamedTuple):
    kind: ReadKind | AccountedKind
    detail: str = ""
    fields: tuple[tuple[str, object], ...] = ()  # more for the entry on the reading list, by name


class Mark(NamedTuple):
    """Where two cover one line, the one that most needs a reader holds."""

    file: ChangedFile  # one of the change's `differing`, whose line numbers these are
    added: frozenset[int]
    removed: frozenset[int]
    status: Status | None  # None: only a variant could tell, and none was to be run
    place: int = 1  # the line of the new file where it is, or was


def mark(changed: Changed, status: Status | None, part: Part | None = None) -> Mark:
    lines = part or changed
    return Mark(changed.file, lines.added, lines.removed, status, changed.place)


def unnoticed(part: Part) -> Status:
    """The variant that no test noticed, in words."""
    text, instead = _quote(part.text), _quote(part.instead)
    words = f"with `{instead}` in place of `{text}`" if text else f"with `{instead}` put back"
    words = words if instead else f"without `{text}`"
    return Status("unproven", f"the tests still pass {words}", (("variant", (("from", text), ("to", instead))),))


def _quote(code: bytes) -> str:
    text = code.decode(errors="replace")
    text = " ".join(text.split()) or text.replace("\r", "").replace("\n", "\\n")
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE // 2]} ... {text[-_LONGEST_QUOTE // 3 :]}"
