"""The author's reasons why lines need no test. They are commit trailers, and so travel with the branch.

    Untested: app/fees.py: amount <= 100 -- both sides cost the same at 100

A trailer quotes the line, or a piece of it. So it outlives a rebase, and lapses when that code changes.
"""

from collections.abc import Sequence
from html import unescape

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.history import trailers
from spike_hooks.git.repo import Repo
from spike_hooks.model import Json

_KEY = "Untested"
_BEFORE_REASON = " -- "
_LONGEST_REASON = 500


def trailer(path: str, code: str, reason: str) -> str:
    return f"{_KEY}: {path}: {code}{_BEFORE_REASON}{reason}"


def listed_code(files: TreeFiles, place: Json) -> list[str]:
    """The lines of a place, with their spaces evened out as git does in a trailer. There is at least one."""
    lines = files.text(place["path"]).split("\n")[place["line"] - 1 : place.get("last_line", place["line"])]
    return [" ".join(line.split()) for line in lines] or [""]


class Reasons:
    """What the commits from `bases` to `tip` say about the lines of `tree`."""

    def __init__(self, repo: Repo, tree: str, bases: Sequence[str], tip: str | None) -> None:
        self._files = TreeFiles(repo, tree)
        self._given = trailers(repo, _KEY, bases, tip) if tip else []

    def about(self, place: Json) -> str | None:
        """The latest, if there are several."""
        for text in self._given:
            subject, _, reason = text.partition(_BEFORE_REASON)
            if reason and f"{subject}:".startswith(f"{place['path']}:"):
                code = " ".join(subject[len(place["path"]) + 1 :].split())
                # Codex shows its model our example with `<` spelt `&lt;`.
                if any(code in line or unescape(code) in line for line in listed_code(self._files, place)):
                    return reason[:_LONGEST_REASON]
        return None
