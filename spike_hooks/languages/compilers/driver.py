"""Asking a compiler about both trees of a patch, once each."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from spike_hooks.checkout.disposable import disposable_checkout
from spike_hooks.checkout.ignored import NODE_MODULES, Ignored, bring, needed_by_tests
from spike_hooks.errors import SpikeError
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.languages.compilers.comparison import compare_surveys
from spike_hooks.languages.compilers.sources import Sources
from spike_hooks.languages.compilers.survey import Survey
from spike_hooks.languages.compilers.toolbox import CompilerUnavailable, Toolbox
from spike_hooks.languages.roles.names import NameReport
from spike_hooks.policy import Policy
from spike_hooks.store.cache import Cache

_CACHE_VERSION = 1
# What changes in a `node_modules` when npm, pnpm or yarn installs something.
_INSTALL_MARKS = ("", "@types", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


class Compiler(Protocol):
    """A compiler, as it is installed for one tree."""

    roots: list[str]  # the files that define the tree's projects; with none, there is nothing to ask
    identity: str  # its version, and each setting that can change its answer

    def survey(self, sources: Sources) -> Survey:
        """What is unresolved in a disposable checkout of the tree."""


FindCompiler = Callable[[Repo, str, Policy, Toolbox], Compiler]


def ask_compiler(tool: str, find: FindCompiler, patch: Patch, policy: Policy) -> NameReport:
    """`tool` is the checker's name in the policy."""
    repo = patch.repo
    toolbox = Toolbox(repo, policy.timeout)
    ignored = needed_by_tests(repo, patch.tree, policy.copy)
    stamps = list(_stamps(ignored))
    answers = Cache(repo, tool, _CACHE_VERSION)

    def survey(tree: str) -> Survey:
        compiler = find(repo, tree, policy, toolbox)
        if not compiler.roots:
            return Survey()
        key = repr((tree, compiler.roots, compiler.identity, stamps))
        if stored := answers.get(key):
            return Survey.decode(stored)
        with disposable_checkout(repo, tree) as checkout:
            for item in ignored:
                bring([item], checkout, read_only=item.path.endswith(NODE_MODULES))
            answer = compiler.survey(Sources(checkout, repo.files(tree), toolbox.environment))
        if answer.lasting:
            answers.put(key, answer.encode())
        return answer

    try:
        after = survey(patch.tree)
        return compare_surveys(tool, patch, survey(patch.base), after)
    except CompilerUnavailable as problem:
        if tool in (policy.names.checkers or ()):
            raise SpikeError(f"names.checkers asks for {tool}, but {problem}") from None
        return NameReport(notices=(f"{tool} checked no names: {problem}",))


def _stamps(ignored: list[Ignored]) -> Iterator[tuple[str, int, int]]:
    """Something that differs whenever the files that come from the user's tree do."""
    for home, path in ignored:
        top = home / path
        if top.name == NODE_MODULES:
            watched = [top / mark for mark in _INSTALL_MARKS]
        else:
            watched = [top, *sorted(top.rglob("*"))]
        for file in watched:
            with suppress(OSError):
                status = os.stat(file)
                yield str(file), status.st_mtime_ns, status.st_size
