"""Which failures may be for want of something that we took away, and what gives it back."""

import os
import re
import shlex
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from spike_hooks.checkout.disposable import remove_folder, users_trees
from spike_hooks.policy import POLICY_FILE
from spike_hooks.record.outcome import Outcome
from spike_hooks.trials.dotenv import DOTENV, settings_at
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.redirect import record_folder

_OFFLINE = (
    r"(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|name resolution|name or service not known"
    r"|(not|n't) (resolve|translate) host|no such host|UnknownHostException|dns error|dial udp"
)
_NO_ANSWER = r"(?i)connection ?refused|ECONNREFUSED|(not|n't|failed to) connect|connection attempts failed"
_REFUSED = r"(?i)permission denied|read-?only file ?system|EACCES|EROFS|cross-device link"
_MISSING = r"(?i)no such file|not ?found|can(no|')t (open|find)|does not exist|ENOENT|no module named"
_PATH = r"""'([^'\n]+)'|"([^"\n]+)"|([^\s'"(),:]*[./][^\s'"(),:]*\w)"""
_THIS_HOST = r"127\..*|::1?|0\.0\.0\.0|(.*\.)?localhost|None|"
# The probe sees what Python asks for. Of these we know only whether they name a variable.
_UNWATCHED = r".*\.([cm]?[jt]sx?|go|rs|rb|java|kt|php)"
_LONGEST_READ = 20_000  # characters at either end of an error
_LONGEST_LINE = 1000
_LISTENING = "0A"
_NETWORK = "the sandbox has no network; if the tests may use it, run `git config spike.sandboxNetwork true`"


def _setting(cause: str, name: str, value: object) -> str:
    return f"{cause}; if they may have it, run `git config --add spike.{name} {shlex.quote(str(value))}`"


def _variable(name: str) -> str:
    return _setting(f"the tests do not get ${name}", "sandboxVariable", name)


class Withheld:
    """Reads the run that a checkout has just had.

    A refusal counts on any tree. What is merely absent counts only on the patch or a real commit: a variant is compared
    with the patch, which passed without it.
    """

    def __init__(self, checkout: PreparedCheckout, has_edits: bool = False) -> None:
        self._checkout = checkout
        self._enclosure = checkout.enclosure
        self._turn = checkout.enclosure.turn
        self._confinement = checkout.confinement
        self._is_offline = self._confinement.kind == "sandbox" and not self._confinement.network
        self._absence_counts = self._turn.is_real or (self._turn.is_patch and not has_edits)
        self._asked = _take_asked(record_folder(self._enclosure.root) / "withheld")
        self._ignored: dict[str, bool] = {}

    def of(self, outcome: Outcome) -> dict[str, str]:
        texts = {test: "\n".join(error.text for error in failure.errors) for test, failure in outcome.failures.items()}
        # A shared fixture asks once, and all its tests fail with the same error.
        remedies: dict[str, str] = {}
        for test, text in texts.items():
            remedies[text] = remedies.get(text) or self.remedy(text, test, outcome.path_of(test))
        found = {test: remedies[text] for test, text in texts.items()}
        if self._turn.is_real and self._confinement.hides:
            skipped = (test for test, result in outcome.results.items() if result == "skipped")
            found |= {test: self._for_skip(test, outcome.path_of(test)) for test in skipped}
        return {test: remedy for test, remedy in found.items() if remedy}

    def _for_skip(self, test: str, path: str) -> str:
        """A skip has no error to read, so the test itself must have asked, or its file must name the variable."""
        asked = self._asked[name] if (name := test.partition("::")[2]) else set()
        if self._wants_network("", [what for kind, what in asked if kind == "address"]):
            return _NETWORK
        wanted = (it for it in self._checkout.kept_out if ("variable", it) in asked or path in self._naming[it])
        return next(map(_variable, wanted), "")

    def remedy(self, text: str, test: str = "", path: str = "") -> str:
        """For one error; empty if nothing suggests that we are its cause."""
        if len(text) > 2 * _LONGEST_READ:
            text = f"{text[:_LONGEST_READ]}\n{text[-_LONGEST_READ:]}"
        name = test.partition("::")[2]
        asked = self._asked[""] | self._asked[name] if name else set().union(*self._asked.values())
        if self._is_offline and self._wants_network(text, [what for kind, what in asked if kind == "address"]):
            return _NETWORK
        if remedy := next(self._places(text, path), ""):
            return remedy
        for variable in self._checkout.kept_out if self._absence_counts else ():
            is_named = variable in re.findall(r"\w+", text) or (
                not path.endswith(".py") and self._is_in_other_code(variable)
            )
            if is_named or ("variable", variable) in asked:
                return _variable(variable)
        return self._dotenv(text) if self._absence_counts else ""

    def _dotenv(self, text: str) -> str:
        """Settings are loaded from it in silence, so the error names only one of them."""
        words = {word.upper() if "_" in word else word for word in re.findall(r"\w+", text)}
        wanted = (path for path, names in self._dotenv_names if names & words)
        return next(filter(None, (self._not_copied(path, "") for path in wanted)), "")

    @cached_property
    def _dotenv_names(self) -> list[tuple[str, set[str]]]:
        homes = users_trees(self._checkout.repo)
        files = ((home, file) for home in homes for folder in ("", "*/") for file in home.glob(f"{folder}{DOTENV}*"))
        return [(str(file.relative_to(home)), set(settings_at(file))) for home, file in sorted(files)]

    def _wants_network(self, text: str, addresses: list[str]) -> bool:
        """A test's own server may refuse it too, so a port counts only if something outside listens there."""
        is_refused = bool(re.search(_NO_ANSWER, text))
        if re.search(_OFFLINE, text) or (
            is_refused and self._ports.intersection(re.findall(r"[: =](\d{2,5})\b", text))
        ):
            return True
        return (is_refused or self._absence_counts) and any(
            port in self._ports or not (re.fullmatch(_THIS_HOST, host) or host == socket.gethostname())
            for host, _, port in (address.rpartition(" ") for address in addresses)
        )

    def _places(self, text: str, test_file: str) -> Iterator[str]:
        for line in (line[:_LONGEST_LINE] for line in text.splitlines()):
            is_refused = self._turn.is_confined and bool(re.search(_REFUSED, line))
            if is_refused or (self._absence_counts and re.search(_MISSING, line)):
                for word in map("".join, re.findall(_PATH, line.replace("\0", ""))):
                    remedy = self._outside(self._enclosure.root / word, is_refused)
                    yield from filter(None, [remedy or ("" if is_refused else self._not_copied(word, test_file))])

    def _outside(self, path: Path, is_refused: bool) -> str:
        path = Path(os.path.realpath(path))  # A link in the run's own home leads to the user's.
        if path.is_relative_to(self._turn.home) and not is_refused:
            path = self._enclosure.users_home / path.relative_to(self._turn.home)
        if not self._turn.is_confined or path.is_relative_to(self._enclosure.folder):
            return ""
        view, folder = self._enclosure.view, next(filter(os.path.isdir, (path, *path.parents)))
        can_hide = self._confinement.hides or not is_refused  # A hook's own home lacks some things, too.
        is_hidden = can_hide and view.is_hidden(path) and not any(map(path.is_relative_to, view.shown(())))
        if is_hidden and os.path.exists(path):
            return "" if path in view.hidden else _setting(f"the tests cannot see {path}", "sandboxReadable", path)
        # In the sandbox, a write to a hidden folder finds no such folder.
        is_lost = is_hidden and self._confinement.kind == "sandbox" and folder == path.parent not in view.hidden
        # What the user cannot write either was not taken away.
        if (is_refused or is_lost) and os.access(path if os.path.exists(path) else folder, os.W_OK):
            return _setting(f"the tests cannot write in {folder}", "sandboxWritable", folder)
        return ""

    def _not_copied(self, word: str, test_file: str) -> str:
        root, repo = self._enclosure.root, self._checkout.repo
        for place in (root / word, root / os.path.dirname(test_file) / word, root / f"{word.replace('.', '/')}.py"):
            path = os.path.relpath(place, root)
            is_the_users = any(os.path.exists(home / path) for home in users_trees(repo))
            if is_the_users and not path.startswith("..") and not os.path.lexists(place):
                if path not in self._ignored:
                    self._ignored[path] = repo.attempt("check-ignore", "-q", "--", path).returncode == 0
                if self._ignored[path]:
                    return f"git ignores {path}, so the tests do not get it; add it to `copy` in {POLICY_FILE}"
        return ""

    @cached_property
    def _ports(self) -> set[str]:
        """Those on which something listens outside the sandbox."""
        rows: list[list[str]] = []
        for table in ("tcp", "tcp6"):
            with suppress(OSError):
                rows += map(str.split, Path("/proc/net", table).read_text().splitlines())
        return {str(int(row[1].rpartition(":")[2], 16)) for row in rows if row[3] == _LISTENING}

    def _is_in_other_code(self, variable: str) -> bool:
        return any(re.fullmatch(_UNWATCHED, path) for path in self._naming[variable])

    @cached_property
    def _naming(self) -> Mapping[str, set[str]]:
        """The files that name each variable that is kept out."""
        patterns = [f"-e{name}" for name in self._checkout.kept_out]
        found = self._checkout.repo.attempt("grep", "-IFwoz", "--no-line-number", *patterns, self._checkout.tree).stdout
        files = defaultdict(set)
        for path, name in re.findall(r"\w+:([^\0]*)\0(.*)", os.fsdecode(found)):
            files[name].add(path)
        return files


def _take_asked(record: Path) -> defaultdict[str, set[tuple[str, str]]]:
    """What the probe noted, by the test's name within its file. No name: outside any test that it knows."""
    asked = defaultdict(set)
    with suppress(OSError):
        for kind, what, test in re.findall(r"(\w+)\t(.*?)\t(.*)", record.read_bytes().decode(errors="replace")):
            asked[test.partition("::")[2]].add((kind, what))
    remove_folder(record)
    return asked
