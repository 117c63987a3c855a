"""Asking a compiler about both trees of a patch, once each."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Protocol

from spike_hooks.checkout.disposable import disposable_checkout
from spike_hooks.checkout.ignored import NODE_MODULES, Ignored, bring, needed_by_tests
from spike_hooks.errors import SpikeError
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import SUBMODULE_MODE, Entry, Repo, run_git
from spike_hooks.languages.compilers.diagnostics import Diagnostics, compare_diagnostics
from spike_hooks.languages.compilers.programs import CompilerUnavailable, Programs
from spike_hooks.languages.roles.names import NameReport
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


_CACHE_VERSION = 1
# What changes in a `node_modules` when npm, pnpm or yarn installs something.
_INSTALL_MARKS = ("", "@types", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


class Compiler(Protocol):
    """A compiler, as it is installed for one tree."""

    roots: list[str]  # the files that define the tree's projects; with none, there is nothing to ask
    identity: str  # its version, and each setting that can change its answer

    def diagnose(self, sources: Sources) -> Diagnostics:
        """What is unresolved in a disposable checkout of the tree."""

    def definitions(self, path: str, content: bytes) -> Iterable[str]:
        """The names that a file defines, members too."""


def ask_compiler(
    tool: str, find: Callable[[Repo, str, Policy, Programs], Compiler], patch: Patch, policy: Policy
) -> NameReport:
    """`tool` is the checker's name in the policy."""
    repo = patch.repo
    programs = Programs(repo, policy.timeout)
    ignored = needed_by_tests(repo, patch.tree, policy.copy)
    stamps = list(_stamps(ignored))
    answers = Cache(repo, tool, _CACHE_VERSION)

    def diagnose(compiler: Compiler, tree: str) -> Diagnostics:
        if not compiler.roots:
            return Diagnostics()
        key = repr((tree, compiler.roots, compiler.identity, stamps))
        if stored := answers.get(key):
            return Diagnostics.decode(stored)
        with disposable_checkout(repo, tree) as checkout:
            for item in ignored:
                bring([item], checkout, read_only=item.path.endswith(NODE_MODULES))
            answer = compiler.diagnose(Sources(checkout, repo.files(tree), programs.environment))
        if answer.cacheable:
            answers.put(key, answer.encode())
        return answer

    try:
        new, old = (find(repo, tree, policy, programs) for tree in (patch.tree, patch.base))
        after = diagnose(new, patch.tree)
        return compare_diagnostics(tool, patch, diagnose(old, patch.base), after, new.definitions)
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
