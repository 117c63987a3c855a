"""Fixtures that a test asks for, and that the patch took out of its sight."""

import ast
import re
from collections.abc import Iterator
from posixpath import basename, join
from typing import Any, NamedTuple

from spike_hooks.model import Finding
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import closest, imported_words, signature_of, word_set
from spike_hooks.names.python.members import descendants
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import Class, Missing, Module, Shaped, projects
from spike_hooks.names.python.resolving.resolver import Resolver
from spike_hooks.syntax.python import MANIFEST, TEST_MODULE
from spike_hooks.syntax.python.nodes import last_name, text_of
from spike_hooks.syntax.python.parsing import parse

# A project's fixture of one of these names only overrides that of pytest or of a plugin.
_WELL_KNOWN = word_set(
    """cache capfd capfdbinary caplog capsys capsysbinary capteesys doctest_namespace monkeypatch pytestconfig pytester
    record_property recwarn request subtests testdir tmp_path tmp_path_factory tmpdir tmpdir_factory anyio_backend
    event_loop event_loop_policy unused_tcp_port mocker requests_mock httpx_mock httpserver httpbin respx_mock faker
    freezer mailoutbox benchmark worker_id aiohttp_client aiohttp_server qtbot qapp vcr vcr_config vcr_cassette_dir"""
)
_OF_PLUGINS = {
    "pytest_django": "db transactional_db client async_client admin_client admin_user rf settings live_server",
    "pytest_flask": "client client_class config live_server",
    "pytest_playwright": "page browser context playwright base_url browser_name browser_context_args",
    "pytest_aiohttp": "loop",
    "pytest_datadir": "datadir shared_datadir",
    "pyfakefs": "fs",
    "syrupy": "snapshot",
}


class _Fixtures(NamedTuple):
    """What one file says about fixtures."""

    defined: list[tuple[str, str]]  # each name, with its class or ""
    requests: list[tuple[str, str, int, bool]]  # each name, its class, its line, and whether a test asks for it
    supplied: frozenset[str]  # names that `parametrize` gives a value
    overrides: frozenset[str]  # fixtures that ask for their own name, and so extend another
    renamed: frozenset[str]  # functions that are fixtures under another name
    has_computed_plugins: bool
    is_unclear: bool  # it makes fixtures or parameters in ways that we cannot follow


def _strings(node: ast.AST | None) -> list[str]:
    return [word for one in ast.walk(node or ast.Pass()) for word in re.findall(r"\w+", text_of(one) or "")]


def _first_argument(call: ast.Call, keyword: str) -> ast.expr | None:
    return next(iter([*call.args[:1], *(one.value for one in call.keywords if one.arg == keyword)]), None)


def _parameters(function: ast.FunctionDef | ast.AsyncFunctionDef, is_method: bool) -> list[ast.arg]:
    """Those that pytest fills in. None, if a decorator that we do not know may do so."""
    given, skipped = function.args, int(is_method)
    for decorator in function.decorator_list:
        spelt = ast.unparse(getattr(decorator, "func", decorator))
        if re.search(r"\bpatch(\.object)?$", spelt):
            skipped += 1
        elif not re.search(r"\bmark\.(?!skip$|xfail$)\w+$|fixture$|^staticmethod$", spelt):
            return []
    required = given.args[skipped : len(given.args) - len(given.defaults)]
    return required + [one for one, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not default]


def _functions(body: list[ast.stmt], owner: str) -> Iterator[tuple[ast.FunctionDef | ast.AsyncFunctionDef, str]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node, owner
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{owner}.{node.name}".lstrip("."))
        elif isinstance(node, ast.If | ast.Try):
            handled = [one for handler in getattr(node, "handlers", ()) for one in handler.body]
            yield from _functions([*node.body, *node.orelse, *handled], owner)


def _read(source: bytes) -> tuple[Any, ...]:
    module = parse(source)
    if module is None:
        return [], [], frozenset(), frozenset(), frozenset(), False, True
    defined, requests, supplied = [], [], set[str]()
    overrides, renamed = set[str](), set[str]()
    has_computed_plugins = is_unclear = False
    for function, owner in _functions(module.body, ""):
        marks = [one for one in function.decorator_list if "fixture" in last_name(one).replace("usefixtures", "")]
        names = [text_of(one.value) for mark in marks for one in getattr(mark, "keywords", ()) if one.arg == "name"]
        defined += [((names or [function.name])[0] or "", owner)] if marks else []
        is_unclear |= None in names
        renamed.update([function.name] if names and not owner else ())
        overrides.update(one.arg for one in function.args.args if marks and one.arg == defined[-1][0])
        is_test = (
            not marks
            and function.name.startswith("test")
            and all(one.startswith("Test") for one in owner.split(".") if one)
        )
        if marks or is_test:
            requests += [(one.arg, owner, one.lineno, is_test) for one in _parameters(function, bool(owner))]
    for node in ast.walk(module):
        called = last_name(node) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Call) and called in ("usefixtures", "getfixturevalue"):
            requests += [
                (name, "*", one.lineno, called == "usefixtures") for one in node.args if (name := text_of(one))
            ]
        elif isinstance(node, ast.Call) and "parametrize" in called:
            supplied.update(_strings(_first_argument(node, "argnames")))
            is_unclear |= not _strings(_first_argument(node, "argnames"))
        elif isinstance(node, ast.Assign) and last_name(node.targets[0]) == "pytest_plugins":
            has_computed_plugins |= not all(map(text_of, getattr(node.value, "elts", [node.value])))
    is_unclear |= b"pytest_factoryboy" in source
    return defined, requests, *map(frozenset, (supplied, overrides, renamed)), has_computed_plugins, is_unclear


class _Suite:
    """The fixtures of one tree."""

    def __init__(self, pair: TreePair, resolver: Resolver) -> None:
        self._pair, self._resolver, self._tree = pair, resolver, resolver.tree

    def file(self, path: str) -> _Fixtures:
        return _Fixtures._make(self._tree.derived(path, _read))

    def mentioning(self, name: str) -> list[str]:
        return sorted(path for path in self._pair.words.mentioning(name) if path.endswith(".py"))

    def definitions(self, name: str) -> list[tuple[str, str]]:
        files = (path for path in self.mentioning(name) if b"fixture" in self._tree.content(path))
        return [(path, owner) for path in files for defined, owner in self.file(path).defined if defined == name]

    def around(self, path: str) -> list[str]:
        conftests = (join(folder, "conftest.py") for folder in paths.ancestors(path))
        return [path, *filter(self._tree.entry, conftests)]

    def is_in_sight(self, path: str, owner: str, definition: tuple[str, str]) -> bool:
        source, holder = definition
        around, module = self.around(path), paths.module_name(source)
        if holder and owner == "*":
            return source == path or any(holder in imported_words(self._tree.facts(one)) for one in around)
        if holder:
            scopes = [Class(path, owner.rsplit(".", cut)[0]) for cut in range(owner.count(".") + 1) if owner]
            family = [
                one for scope in scopes for one in (*self._resolver.lineage(scope), *descendants(self._pair, scope))
            ]
            return Class(source, holder) in family
        if source in around:
            return True
        if module == "conftest" or re.fullmatch(TEST_MODULE, basename(source)):
            return any(self._imports(one, source) for one in around)
        # Any other module is a plugin if something loads it: a conftest, a setting or an entry point.
        loaders = (one for one in self._pair.words.mentioning(module) if one != source and self._tree.entry(one))
        is_loaded = any(re.search(rf"\b{re.escape(module)}\b", self._tree.text(one)) for one in loaders)
        return is_loaded or any(self.file(one).has_computed_plugins for one in around)

    def _imports(self, path: str, source: str) -> bool:
        refs = (ref for ref in self._tree.facts(path).refs if ref.kind in ("import", "dotted"))
        found = (self._resolver.resolve(path, ref, size) for ref in refs for size in range(1, len(ref.parts) + 1))
        return any(isinstance(one, Module) and one.source == source for one in found)

    def binds(self, path: str, name: str) -> bool:
        """Whether a module has something of this name, by import or by any other means, that may be a fixture."""
        found = self._resolver.attribute(Module(path), name)
        is_plain_function = isinstance(found, Shaped) and signature_of(found.shape)
        return not (isinstance(found, Missing | Module | Class) or is_plain_function or name in self.file(path).renamed)


def _may_come_from_plugin(pair: TreePair, path: str, name: str) -> bool:
    tree = pair.new.tree
    plugins = [plugin for plugin, names in _OF_PLUGINS.items() if name in names.split()]
    plugins += [f"pytest_{word}" for word in (name, *name.split("_"))]
    if name in _WELL_KNOWN or any(projects.depends_on(tree, path, plugin) for plugin in plugins):
        return True
    for change in pair.patch.changes:  # the patch may bring in the plugin that takes over
        if re.fullmatch(MANIFEST, basename(change.path)) or basename(change.path) == "conftest.py":
            before, after = (
                {*one.tree.declared(change.path).requires, *_outside_plugins(one, change.path)}
                for one in (pair.old, pair.new)
            )
            if after - before:
                return True
    return False


def _outside_plugins(resolver: Resolver, path: str) -> Iterator[str]:
    refs = (ref for ref in resolver.tree.facts(path).refs if ref.kind == "dotted")
    return (ref.module for ref in refs if not resolver.finder.top(ref.module, path))


def _candidates(pair: TreePair, old: _Suite, new: _Suite, changed: list[str]) -> set[str]:
    """The names that may have gone out of some test's sight."""
    names: set[str] = set()
    for path in changed:
        before, after = pair.old.tree.facts(path), pair.new.tree.facts(path)
        names.update(name for name, _ in set(old.file(path).defined).difference(new.file(path).defined))
        names.update(
            name for name, meaning in before.names.items() if isinstance(meaning, tuple) and name not in after.names
        )
        kept = {ref.key for ref in after.refs}
        for ref in before.refs:  # a plugin, or a star import, that is no longer loaded
            if ref.kind in ("dotted", "star") and ref.key not in kept:
                found = pair.old.resolve(path, ref)
                names.update(name for name, _ in old.file(found.source if isinstance(found, Module) else "").defined)
    for path, old_path in pair.renames.items():
        if old.around(old_path)[1:] != new.around(path)[1:]:
            names.update(request[0] for request in new.file(path).requests)
    return names - {""}


def _is_lost(pair: TreePair, old: _Suite, new: _Suite, path: str, request: tuple[str, str, int, bool]) -> bool:
    name, owner, _, is_test = request
    around, was, now = new.around(path), old.definitions(name), new.definitions(name)
    # What a fixture asks for is looked up from the test that uses it, wherever that is.
    if any(not is_test or new.is_in_sight(path, owner, one) for one in now):
        return False
    if not any(old.is_in_sight(pair.old_path(path), owner, one) for one in was):
        return False
    if any(new.file(one).is_unclear or new.binds(one, name) for one in around):
        return False
    suppliers = around if is_test else new.mentioning(name)
    if any(name in new.file(one).supplied for one in suppliers) or pair.words.mentioning(name, ["metafunc"]):
        return False
    extends_another = any(name in old.file(source).overrides for source, _ in was)
    return not extends_another and not _may_come_from_plugin(pair, path, name)


def lost_fixtures(pair: TreePair, changed: list[str]) -> Iterator[Finding]:
    old, new = _Suite(pair, pair.old), _Suite(pair, pair.new)
    for name in sorted(_candidates(pair, old, new, changed)):
        definitions = old.definitions(name)
        for path in new.mentioning(name) if definitions else ():
            is_collected = re.fullmatch(TEST_MODULE, basename(path))
            requests = (one for one in new.file(path).requests if one[0] == name and (is_collected or not one[3]))
            if request := next((one for one in requests if _is_lost(pair, old, new, path, one)), None):
                elsewhere = [source for source, _ in new.definitions(name)]
                similar = closest(name, (one for source, _ in definitions for one, _ in new.file(source).defined), 0.6)
                hint = (
                    f"; it is only in {elsewhere[0]}" if elsewhere else f"; did you mean {similar}?" if similar else ""
                )
                yield Finding(
                    "names",
                    "pytest-fixture",
                    path,
                    request[2],
                    name,
                    f"the fixture {name} is no longer defined here{hint}",
                )
