"""Checking every TypeScript project of a tree, each after those that it depends on."""

from collections.abc import Iterator
from functools import cache
from posixpath import dirname, join

from spike_hooks.checkout.disposable import users_trees
from spike_hooks.git.repo import Repo
from spike_hooks.languages.compilers.roots import project_files
from spike_hooks.languages.compilers.sources import Sources
from spike_hooks.languages.compilers.survey import Survey, combine
from spike_hooks.languages.compilers.toolbox import CompilerUnavailable, Toolbox
from spike_hooks.languages.javascript.names.packages import Packages
from spike_hooks.languages.javascript.names.program import Tsc
from spike_hooks.languages.javascript.names.project import Project
from spike_hooks.languages.javascript.names.reading import read_run
from spike_hooks.policy import Policy


class TypeScript:
    def __init__(self, repo: Repo, tree: str, policy: Policy, toolbox: Toolbox) -> None:
        self.roots = project_files(repo.files(tree), "tsconfig.json", policy)
        self._compilers: dict[str, Tsc] = {}
        self._problems: dict[str, CompilerUnavailable] = {}
        homes = users_trees(repo)
        for config in self.roots:
            try:
                self._compilers[config] = Tsc(toolbox, homes, dirname(config))
            except CompilerUnavailable as problem:
                self._problems[config] = problem
        # One project without a compiler, such as a website beside a library, leaves the others to be checked.
        if self._problems and not self._compilers:
            raise self._problems[self.roots[0]]
        self.identity = repr([(config, tsc.path, tsc.version) for config, tsc in self._compilers.items()])

    def survey(self, sources: Sources) -> Survey:
        packages = Packages(sources)
        plan = _Plan(sources, packages, self._compilers)
        exact: set[str] = set()
        surveys = {}
        for project in plan.in_order:
            run, declarations = project.build() if project.config in plan.needed else (project.check(), [])
            surveys[project] = read_run(project, run, packages, exact)
            if declarations and project.options.get("composite"):
                exact.update(declarations)
        notices = tuple(f"tsc checked no names in {config}: {problem}" for config, problem in self._problems.items())
        return combine([*_by_owner(surveys), Survey(notices=notices)])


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


def _by_owner(surveys: dict[Project, Survey]) -> Iterator[Survey]:
    """Leave each file to the nearest project that has it: a tsconfig further up sees it with the wrong settings."""

    @cache
    def owners_depth(path: str) -> int:
        having = (project for project, survey in surveys.items() if path in survey.checked or path in survey.skipped)
        return max(depth(project, path) for project in having)

    def depth(project: Project, path: str) -> int:
        return project.config.count("/") if project.holds(path) else -1

    for project, survey in surveys.items():
        checked = frozenset(path for path in survey.checked if depth(project, path) == owners_depth(path))
        own = tuple(found for found in survey.unresolved if found.path in checked or found.rule == "syntax-error")
        yield survey._replace(unresolved=own, checked=checked)
