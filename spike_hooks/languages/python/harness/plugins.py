"""Hooks across modules: what a conftest pulls in, and whether a module is pulled in."""

import ast
import posixpath
import re

from spike_hooks.git.files import TreeFiles
from spike_hooks.languages.python.harness.hooks import PLUGIN_LIST, HookModule
from spike_hooks.languages.roles.harness import UNREADABLE, Pieces

_LOADING_FILES = ("conftest.py", "*/conftest.py", "*.ini", "*.toml", "*.cfg")
# Built in, and made of fixtures alone.
_HARMLESS_PLUGINS = ("pytester", "_pytest.pytester")


def conftest_pieces(files: TreeFiles, path: str, text: str, seen: frozenset[str] = frozenset()) -> Pieces:
    module = HookModule(text)
    pieces = module.hooks()
    seen |= {path}
    for statement, name in module.imports():
        source = "." * statement.level + (statement.module or "")
        hooks = _hooks_of(files, path, source, seen)
        if hooks is None:
            continue
        if name == "*":
            pieces |= {hook: [pieces.get(hook), source] for hook in hooks}
        elif name in hooks:
            pieces.setdefault(name, source)
        elif not statement.names[0].asname and pieces.get(name) == [
            ast.unparse(statement)
        ]:  # now in sight, and harmless
            del pieces[name]
    # A plugin of fixtures ships, as fixtures do. One that is not in the tree could hold anything.
    plugins = [name for name in module.plugin_names() if _hooks_of(files, path, name, seen) != {}]
    if plugins := sorted(set(plugins) - {*_HARMLESS_PLUGINS, ""}):
        pieces[PLUGIN_LIST] = plugins
    return pieces


def plugin_pieces(files: TreeFiles, path: str, text: str) -> Pieces:
    """The hooks of a module, if a conftest or pytest's settings load it."""
    if not re.search(r"^\s*(def )?(pytest_\w+ *[(=]|collect_ignore)", text, re.M):
        return {}
    name = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
    module = rf"(?:[\w.]*\.)?{re.escape(name)}"
    loading = rf"""-p[\s"',=]*{module}\b|from {module} import[\s(]+(?:\*|[\w\s,]*pytest_)"""
    for loader in files.containing(name, _LOADING_FILES):
        content = files.text(loader)
        if re.search(loading, content) or (PLUGIN_LIST in content and re.search(rf"""["']{module}["']""", content)):
            return conftest_pieces(files, path, text)
    return {}


def _hooks_of(files: TreeFiles, importer: str, module: str, seen: frozenset[str]) -> Pieces | None:
    """The hooks of the module that `importer` names; None if the tree does not hold it."""
    folder = posixpath.dirname(importer)
    level = len(module) - len(module.lstrip("."))
    roots = [posixpath.join(folder, "../" * (level - 1))] if level else ["", folder, f"{folder or '.'}/..", "src"]
    stems = [posixpath.normpath(posixpath.join(root, *module.lstrip(".").split("."))) for root in roots]
    for path in files.find(stem + ending for stem in stems for ending in (".py", "/__init__.py")):
        try:
            return {} if path in seen else conftest_pieces(files, path, files.text(path), seen)
        except UNREADABLE:
            return None
    return None
