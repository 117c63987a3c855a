"""Asking tsc about the files that a patch can affect, and about no others."""

import json
import re
from collections.abc import Iterator, Set
from functools import lru_cache
from posixpath import basename, dirname

from spike_hooks.checkout.disposable import users_trees
from spike_hooks.git.patch import Patch
from spike_hooks.model import Finding
from spike_hooks.names import NameReport
from spike_hooks.names.compilers.diagnostics import (
    Diagnostics,
    Unresolved,
    combine,
    compare_diagnostics,
    no_longer_checked,
)
from spike_hooks.names.compilers.driver import Driver, Sources, ask_compiler
from spike_hooks.names.compilers.programs import CompilerUnavailable
from spike_hooks.names.javascript.errors import RunReader
from spike_hooks.names.javascript.facts import is_declaration
from spike_hooks.names.javascript.projects import Projects, affected_files, changed_projects, closure
from spike_hooks.names.javascript.resolver import Resolver
from spike_hooks.names.javascript.tree import is_source
from spike_hooks.names.javascript.tsc import Project, Tsc, TscRun, turn_off_checks
from spike_hooks.policy import Policy
from spike_hooks.project.javascript import manifests
from spike_hooks.store.cache import Cache
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import parse, text, walk

_DEFINITIONS = r"\w+_(declaration|declarator|definition|signature)|pair|enum_assignment|internal_module"


def ask_tsc(patch: Patch, policy: Policy, old: Resolver, new: Resolver, found: tuple[Finding, ...]) -> NameReport:
    """`found` is what we know to be newly dangling. The report has that too, in tsc's words where it has any."""
    before, after = Projects(old, policy), Projects(new, policy)
    known = {(each.path, each.line, each.name): each for each in found}

    def compare(driver: Driver, files: Set[str], is_partial: bool) -> NameReport:
        now = driver.diagnose(TypeScript(driver, after, files, is_partial), patch.tree)
        for error in now.unresolved:
            if finding := known.get(key := (error.path, error.line, error.name)):
                known[key] = finding._replace(message=error.message)
        errors = tuple(error for error in now.unresolved if (error.path, error.line, error.name) not in known)
        asked = _may_have_had(errors, patch, old, new)
        then = driver.diagnose(TypeScript(driver, before, asked, is_partial), patch.base)
        spared = {patch.renames.get(error.path, error.path) for error in errors} - asked
        then = then._replace(checked=then.checked | spared)
        return compare_diagnostics("tsc", patch, then, now._replace(unresolved=errors), _definitions)

    def ask(driver: Driver) -> NameReport:
        # This raises if there is no compiler, which spares us working out what it should check.
        TypeScript(driver, after, {change.path for change in patch.changes}, is_partial=False)
        files = affected_files(patch, before, after)
        # A part of a project loads much sooner. It may lack globals, so it only settles that nothing is wrong.
        if TypeScript(driver, after, files, is_partial=True).is_small:
            report = compare(driver, files, is_partial=True)
            if not report.findings and not report.notices:
                return report
        return compare(driver, files, is_partial=False)

    report = ask_compiler("tsc", patch, policy, ask)
    findings = sorted((*known.values(), *report.findings), key=lambda each: (each.path, each.line, each.name))
    return NameReport(tuple(findings), notices=(*report.notices, *_left_unchecked(patch, before, after)))


def _may_have_had(errors: tuple[Unresolved, ...], patch: Patch, old: Resolver, new: Resolver) -> set[str]:
    """The files of the base in which one of these errors can have been. A file that lacks the name had none."""
    changed = {change.path for change in patch.changes}
    found: set[str] = set()
    for error in errors:
        word = basename(error.name).encode()
        # A default import does not spell its name, and nor does JSX spell `React`.
        word = word if word != b"default" and word in new.tree.content(error.path) else b""
        places = {patch.renames.get(error.path, error.path), *(changed if error.path in changed else ())}
        found.update(path for path in places if old.tree.has_source(path) and word in old.tree.content(path))
    return found


def _left_unchecked(patch: Patch, before: Projects, after: Projects) -> tuple[str, ...]:
    paths = {
        *patch.renames.values(),
        *(each.path for each in patch.changes if before.tree.facts(each.path).has_ts_check),
    }
    paths.update(*map(before.members, changed_projects(patch, before, after)))
    checked = set().union(*before.owners(paths).values())
    return no_longer_checked("tsc", patch, checked, set().union(*after.owners({*paths, *patch.renames}).values()))


def _definitions(path: str, content: bytes) -> Iterator[str]:
    if basename(path) == "package.json":
        yield manifests.read(path, content).name
    elif is_source(path):
        for node in walk(parse(grammar_of(path), content)):
            if re.fullmatch(_DEFINITIONS, node.type):
                yield from (text(node.child_by_field_name(field)) for field in ("name", "key", "property"))


@lru_cache(maxsize=1024)
def _tsc_for(driver: Driver, folder: str) -> Tsc | CompilerUnavailable:
    try:
        return Tsc(driver.programs, users_trees(driver.repo), folder)
    except CompilerUnavailable as error:
        return error


class TypeScript:
    """Checks `files`. With `is_partial`, a project is loaded without the files that those do not import."""

    def __init__(self, driver: Driver, projects: Projects, files: Set[str], is_partial: bool) -> None:
        self._driver = driver
        self._projects = projects
        self._is_partial = is_partial
        self._owned = projects.owners(files)
        self.files = frozenset().union(*self._owned.values())
        found = {config: _tsc_for(driver, dirname(config)) for config in sorted(self._owned)}
        self._compilers = {config: tsc for config, tsc in found.items() if isinstance(tsc, Tsc)}
        self._failures = {config: error for config, error in found.items() if isinstance(error, CompilerUnavailable)}
        # One project without a compiler, such as a website beside a library, leaves the others to be checked.
        if self._failures and not self._compilers:
            raise next(iter(self._failures.values()))
        self.identity = repr((sorted({(tsc.path, tsc.version) for tsc in self._compilers.values()}), is_partial))

    @property
    def is_small(self) -> bool:
        """Whether the files need less than half of their projects."""
        whole = sum(len(self._projects.members(config)) for config in self._compilers)
        return 2 * sum(len(self._part(config)) for config in self._compilers) < whole

    def _part(self, config: str) -> set[str]:
        projects = self._projects
        declaring = (path for path in projects.members(config) if projects.tree.facts(path).is_global)
        return projects.with_imports(config, {*self._owned[config], *declaring})

    def diagnose(self, sources: Sources) -> Diagnostics:
        projects = self._projects
        needed = closure(
            (path for config in self._compilers for path in projects.dependencies(config)), projects.dependencies
        )
        members = set().union(*map(projects.members, {*self._compilers, *needed}))
        unchecked = {path for path in members - self.files if self._is_partial or not self._lacks_a_module(path)}
        turn_off_checks(sources, unchecked)
        exact: set[str] = set()
        notices = tuple(f"tsc checked no names in {config}: {error}" for config, error in self._failures.items())
        answers = [Diagnostics(notices=notices)]
        for config, tsc in self._in_order().items():
            project = Project(sources, projects.resolver.tsconfigs[config], tsc, unchecked)
            own = self._owned.get(config, set())
            options = [] if any(map(is_declaration, own)) else ["--skipLibCheck"]
            if config in needed:
                run, placed = self._build(project, options, bool(own))
                exact.update(placed if project.options.get("composite") else ())
            else:
                part = self._part(config) & (projects.included(config) | own) if self._is_partial else None
                run = project.run("--noEmit", *options, only=part)
            if run and own:
                answers.append(RunReader(project, run, projects.resolver, exact).diagnose(own))
        return combine(answers)

    def _lacks_a_module(self, path: str) -> bool:
        """Such a file stays checked, since its error can explain why a name is missing in another."""
        resolver = self._projects.resolver
        for found in resolver.tree.facts(path).imports:
            target = resolver.resolve(path, found.specifier)
            is_installed = target.package is None and resolver.packages.has_types(found.specifier, path)
            if not (target.files and target.is_certain) and not is_installed:
                return True
        return False

    def _in_order(self) -> dict[str, Tsc]:
        """The projects that have files, each after those whose declarations it reads."""
        order: dict[str, Tsc] = {}
        seen = set()

        def visit(config: str, fallback: Tsc) -> None:
            if config not in seen:
                seen.add(config)
                tsc = own if isinstance(own := _tsc_for(self._driver, dirname(config)), Tsc) else fallback
                for dependency in self._projects.dependencies(config):
                    visit(dependency, tsc)
                if self._projects.included(config):
                    order[config] = tsc

        for config, tsc in self._compilers.items():
            visit(config, tsc)
        return order

    def _build(self, project: Project, options: list[str], must_run: bool) -> tuple[TscRun | None, list[str]]:
        """Put a project's declarations in place, from the cache if nothing that they come from has changed."""
        projects, tsconfigs = self._projects, self._projects.resolver.tsconfigs
        configs = sorted(closure([project.config], projects.dependencies))
        others = (path for path in projects.tree.files if path.endswith(".json"))
        inputs = sorted(set(others).union(*map(projects.members, configs)))
        blobs = [(path, projects.tree.files[path].oid) for path in inputs]
        key = repr(
            (project.config, [tsconfigs[path] for path in configs], blobs, project.tsc.version, self._driver.stamps)
        )
        stored = Cache(self._driver.repo, "tsc-declarations", version=1, keep=100)
        if not must_run and (content := stored.get(key)):
            return None, project.place(json.loads(content))
        run, declarations = project.build(*options)
        stored.put(key, json.dumps(declarations).encode())
        return run, project.place(declarations)
