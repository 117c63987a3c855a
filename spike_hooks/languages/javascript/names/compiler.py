"""Checking every TypeScript project of a tree, each after those that it depends on."""

import re
from collections.abc import Iterator
from functools import cache
from posixpath import basename, dirname, join

from spike_hooks.checkout.disposable import users_trees
from spike_hooks.git.repo import Repo
from spike_hooks.languages.compilers import project_files
from spike_hooks.languages.compilers.diagnostics import Diagnostics, combine
from spike_hooks.languages.compilers.driver import Sources
from spike_hooks.languages.compilers.programs import CompilerUnavailable, Programs
from spike_hooks.languages.javascript import SOURCE, grammar_of, manifests
from spike_hooks.languages.javascript.names.errors import RunReader
from spike_hooks.languages.javascript.names.packages import Packages
from spike_hooks.languages.javascript.names.tsc import Project, Tsc
from spike_hooks.languages.treesitter import parse, text, walk
from spike_hooks.policy import Policy

_DEFINITIONS = r"\w+_(declaration|declarator|definition|signature)|pair|enum_assignment|internal_module"


class TypeScript:
    def __init__(self, repo: Repo, tree: str, policy: Policy, programs: Programs) -> None:
        self.roots = project_files(repo.files(tree), "tsconfig.json", policy)
        self._compilers: dict[str, Tsc] = {}
        self._failures: dict[str, CompilerUnavailable] = {}
        homes = users_trees(repo)
        for config in self.roots:
            try:
                self._compilers[config] = Tsc(programs, homes, dirname(config))
            except CompilerUnavailable as error:
                self._failures[config] = error
        # One project without a compiler, such as a website beside a library, leaves the others to be checked.
        if self._failures and not self._compilers:
            raise self._failures[self.roots[0]]
        self.identity = repr([(config, tsc.path, tsc.version) for config, tsc in self._compilers.items()])

    def diagnose(self, sources: Sources) -> Diagnostics:
        packages = Packages(sources)
        plan = _Plan(sources, packages, self._compilers)
        exact: set[str] = set()
        answers = {}
        for project in plan.in_order:
            run, declarations = project.build() if project.config in plan.needed else (project.run("--noEmit"), [])
            answers[project] = RunReader(project, run, packages, exact).diagnose()
            if declarations and project.options.get("composite"):
                exact.update(declarations)
        notices = tuple(f"tsc checked no names in {config}: {error}" for config, error in self._failures.items())
        return combine([*_by_owner(answers), Diagnostics(notices=notices)])

    def definitions(self, path: str, content: bytes) -> Iterator[str]:
        if basename(path) == "package.json":
            yield manifests.read(path, content).name
        elif re.fullmatch(SOURCE, path):
            for node in walk(parse(grammar_of(path), content)):
                if re.fullmatch(_DEFINITIONS, node.type):
                    yield from (text(node.child_by_field_name(field)) for field in ("name", "key", "property"))


class _Plan:
    """The projects that have files, dependencies first; `needed` are those whose declarations another one reads."""

    def __init__(self, sources: Sources, packages: Packages, compilers: dict[str, Tsc]) -> None:
        self._sources = sources
        self._packages = packages
        self._compilers = compilers
        self._projects: dict[str, Project] = {}
        self.in_order: list[Project] = []
        self.needed: set[str] = set()
        for config, tsc in compilers.items():
            self._visit(config, tsc)

    def _visit(self, config: str, tsc: Tsc) -> None:
        if config in self._projects or config not in self._sources.tracked:
            return
        project = self._projects[config] = Project(self._sources, config, self._compilers.get(config, tsc))
        dependencies = list(project.references)
        if not project.is_solution:
            dependencies += [join(folder, "tsconfig.json") for folder in self._packages.to_build_for(config)]
        for dependency in dependencies:
            self._visit(dependency, project.tsc)
        if not project.is_solution:
            self._need(dependencies)
            self.in_order.append(project)

    def _need(self, configs: list[str]) -> None:
        for config in configs:
            if config in self._projects and config not in self.needed:
                self.needed.add(config)
                self._need(self._projects[config].references)


def _by_owner(answers: dict[Project, Diagnostics]) -> Iterator[Diagnostics]:
    """Leave each file to the nearest project that has it: a tsconfig further up sees it with the wrong settings."""

    @cache
    def owners_depth(path: str) -> int:
        having = (project for project, answer in answers.items() if path in answer.checked or path in answer.skipped)
        return max(depth(project, path) for project in having)

    def depth(project: Project, path: str) -> int:
        return project.config.count("/") if path.startswith(join(dirname(project.config), "")) else -1

    for project, answer in answers.items():
        checked = frozenset(path for path in answer.checked if depth(project, path) == owners_depth(path))
        own = tuple(found for found in answer.unresolved if found.path in checked or found.rule == "syntax-error")
        yield answer._replace(unresolved=own, checked=checked)
