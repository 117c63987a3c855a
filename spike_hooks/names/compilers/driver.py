"""Asking a compiler about both trees of a patch, once each."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Protocol

from spike_hooks.checkout.disposable import disposable_checkout
from spike_hooks.checkout.ignored import NODE_MODULES, Ignored, bring, needed_by_tests
from spike_hooks.errors import SpikeError
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import SUBMODULE_MODE, Entry, run_git
from spike_hooks.names import NameReport
from spike_hooks.names.compilers.diagnostics import Diagnostics
from spike_hooks.names.compilers.programs import CompilerUnavailable, Programs
from spike_hooks.policy import Policy
from spike_hooks.store.cache import Cache

NOT_GENERATED = "no commit would hold that module; generate it, or check out its submodule"


class Sources:
    def __init__(self, root: Path, tracked: Mapping[str, Entry], environment: Mapping[str, str]) -> None:
        self.root = root
        self.tracked = tracked
        self._environment = environment
        self.content = cache(self._read)

    def relative(self, cwd: Path, printed: str) -> str:
        """The path from the root of a file that a program in `cwd` printed."""
        return os.path.normpath(os.path.join(cwd, printed)).removeprefix(f"{self.root}/")

    def _read(self, path: str) -> bytes:
        return (self.root / path).read_bytes() if os.path.isfile(self.root / path) else b""

    def line(self, path: str, number: int) -> str:
        return b"".join(self.content(path).split(b"\n")[number - 1 : number]).decode("utf-8-sig", "replace").strip()

    def may_come_from_elsewhere(self, *paths: str) -> bool:
        """Whether a missing file is one that no commit would hold: ignored, in a submodule, or outside the tree."""
        if any(os.path.isabs(path) for path in paths):
            return True
        above = (self.tracked.get(str(parent)) for path in paths for parent in PurePosixPath(path).parents)
        if any(entry and entry.mode == SUBMODULE_MODE for entry in above):
            return True
        query = ("check-ignore", "--no-index", "-z", "--stdin")
        return bool(run_git(query, self.root, self._environment, os.fsencode("\0".join(paths))).stdout)

    def tidy(self, message: str) -> str:
        """A message without the checkout's name, which is gone by the time that it is read."""
        return message.replace(f"{self.root}/", "").replace(str(self.root), ".")


_CACHE_VERSION = 2
# What changes in a `node_modules` when npm, pnpm or yarn installs something.
_INSTALL_MARKS = ("", "@types", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


class Compiler(Protocol):
    """A compiler, as it is installed for one tree."""

    files: frozenset[str]  # what it is asked about; with none, there is nothing to ask
    identity: str  # its version, and each setting that can change its answer

    def diagnose(self, sources: Sources) -> Diagnostics:
        """What is unresolved in a disposable checkout of the tree."""


class Driver:
    """Gives a compiler a checkout, and remembers its answers. `tool` is the checker's name in the policy."""

    def __init__(self, tool: str, patch: Patch, policy: Policy) -> None:
        self.repo = patch.repo
        self._tree = patch.tree
        self._policy = policy
        self._answers = Cache(self.repo, tool, _CACHE_VERSION)

    @cached_property
    def programs(self) -> Programs:
        return Programs(self.repo, self._policy.timeout)

    @cached_property
    def _ignored(self) -> list[Ignored]:
        return needed_by_tests(self.repo, self._tree, self._policy.copy)

    @cached_property
    def stamps(self) -> list[tuple[str, int, int]]:
        return list(_stamps(self._ignored))

    def diagnose(self, compiler: Compiler, tree: str) -> Diagnostics:
        """The answer may cover more files than were asked about."""
        if not compiler.files:
            return Diagnostics()
        key = repr((tree, compiler.identity, self.stamps))
        if (stored := self._answers.get(key)) and compiler.files <= (answer := Diagnostics.decode(stored)).asked:
            return answer
        with disposable_checkout(self.repo, tree) as checkout:
            for item in self._ignored:
                bring([item], checkout, read_only=item.path.endswith(NODE_MODULES))
            sources = Sources(checkout, self.repo.files(tree), self.programs.environment)
            answer = compiler.diagnose(sources)._replace(asked=compiler.files)
        if answer.cacheable:
            self._answers.put(key, answer.encode())
        return answer


def ask_compiler(tool: str, patch: Patch, policy: Policy, ask: Callable[[Driver], NameReport]) -> NameReport:
    """What `ask` reports. A compiler that gives no answer is a notice, unless the policy insists on it."""
    try:
        return ask(Driver(tool, patch, policy))
    except CompilerUnavailable as error:
        if tool in (policy.names.checkers or ()):
            raise SpikeError(f"names.checkers asks for {tool}, but {error}") from None
        return NameReport(notices=(f"{tool} checked no names: {error}",))


def _stamps(ignored: list[Ignored]) -> Iterator[tuple[str, int, int]]:
    """Something that differs whenever the files that come from the user's tree do."""
    for home, path in ignored:
        top = home / path
        is_installed = top.name == NODE_MODULES
        for file in [top / mark for mark in _INSTALL_MARKS] if is_installed else [top, *sorted(top.rglob("*"))]:
            with suppress(OSError):
                status = os.stat(file)
                yield str(file), status.st_mtime_ns, status.st_size
