"""The hooks of a conftest or a plugin that can change which tests run, or how they end."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.steps import Settings
from spike_hooks.syntax.formats import UNREADABLE

_PLUGIN_LIST = "pytest_plugins"
_LOADING_FILES = ("conftest.py", "*/conftest.py", "*.ini", "*.toml", "*.cfg")
# Built in, and made of fixtures alone.
_HARMLESS_PLUGINS = ("pytester", "_pytest.pytester")

# These exist to decide collection or outcomes. Any other hook counts only if it interferes with the run.
_DECISIVE = frozenset(
    f"pytest_{name}"
    for name in (
        *("cmdline_main", "cmdline_parse", "cmdline_preparse", "load_initial_conftests", "markeval_namespace"),
        *("collection", "collection_modifyitems", "ignore_collect", "collect_directory", "collect_file"),
        *("itemcollected", "make_collect_report", "pycollect_makemodule", "pycollect_makeitem", "generate_tests"),
        *("runtestloop", "runtest_protocol", "runtest_setup", "runtest_call", "runtest_teardown", "pyfunc_call"),
        *("runtest_makereport", "report_teststatus", "report_from_serializable", "fixture_setup"),
    )
) | {"collect_ignore", "collect_ignore_glob"}
# These are handed what it takes to interfere, so they count when their code is out of sight.
_CAPABLE = frozenset(
    f"pytest_{name}"
    for name in ("configure", "unconfigure", "sessionstart", "sessionfinish", "collection_finish", "runtest_logreport")
)
# A hook interferes by writing to this state of pytest's, or by making one of these calls.
_RUN_STATE = frozenset(
    (
        *("option", "args", "inicfg", "_inicache", "getini", "keyword", "markexpr", "deselect", "collectonly"),
        *("exitstatus", "testsfailed", "testscollected", "shouldstop", "shouldfail", "stats", "items", "result"),
        *("outcome", "wasxfail", "excinfo", "obj", "runtest", "hook", "pytest", "_pytest", "unittest", "TestCase"),
        "PYTEST_ADDOPTS",
    )
)
_MUTATORS = ("append", "clear", "extend", "insert", "pop", "remove", "update", "setdefault", "__setattr__")
_INTERFERING_CALLS = frozenset(
    (
        *("exit", "_exit", "SystemExit", "skip", "xfail", "importorskip", "add_marker", "force_result"),
        *("set_blocked", "unregister", "import_plugin", "addinivalue_line", "exec"),
    )
)

_MOST_UNPARSED_BLOCKS = 20

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef


def _is_hook_name(name: str) -> bool:
    return name in _DECISIVE or (name.startswith("pytest_") and name != _PLUGIN_LIST)


def _last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Call):
        return _last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _words(node: ast.AST) -> set[str]:
    """The names, attributes and strings in an expression."""
    return {str(part.value) if isinstance(part, ast.Constant) else _last_name(part) for part in ast.walk(node)}


class _Essentials(ast.NodeTransformer):
    """Drops what cannot affect a run: docstrings, annotations, fixtures and the registration of markers."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        value = node.value
        is_ini_line = isinstance(value, ast.Call) and _last_name(value) == "addinivalue_line"
        return None if isinstance(value, ast.Constant) or (is_ini_line and "markers" in _words(value)) else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: _Function) -> ast.AST | None:
        if any(_last_name(decorator).endswith("fixture") for decorator in node.decorator_list):
            return None
        node.returns = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef


class _Statement:
    """A statement that runs on import, with the conditions under which it does."""

    def __init__(self, node: ast.stmt, conditions: tuple[ast.expr, ...]) -> None:
        self.nodes = (*conditions, node)
        self.node = node
        self.binds = _bound_names(node)


def _flatten(body: Iterable[ast.stmt], conditions: tuple[ast.expr, ...] = ()) -> Iterator[_Statement]:
    for node in body:
        if isinstance(node, ast.If):
            yield from _flatten(node.body, (*conditions, node.test))
            yield from _flatten(node.orelse, (*conditions, ast.UnaryOp(ast.Not(), node.test)))
        elif isinstance(node, ast.Import):
            yield from (_Statement(ast.Import([alias]), conditions) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (_Statement(ast.ImportFrom(node.module, [name], node.level), conditions) for name in node.names)
        else:
            yield _Statement(node, conditions)


def _bound_names(node: ast.AST) -> set[str]:
    """The module's names that a statement binds, deletes or may change in place."""
    if isinstance(node, _Definition):
        calls = [decorator for decorator in node.decorator_list if isinstance(decorator, ast.Call)]
        aliases = [word for call in calls for key in call.keywords if key.arg == "specname" for word in _words(key)]
        declared = [name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names]
        return {node.name, *filter(None, aliases), *filter(_is_hook_name, declared)}
    if isinstance(node, ast.comprehension):
        return set()
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name):
        # Whatever else is done with such a list on import, it can be changed that way.
        return {node.id} if not isinstance(node.ctx, ast.Load) or node.id.startswith("collect_ignore") else set()
    names = {name for child in ast.iter_child_nodes(node) for name in _bound_names(child)}
    if target := _written(node):
        while isinstance(target, ast.Attribute | ast.Subscript) and not isinstance(target.value, ast.Name):
            target = target.value
        names.add(_last_name(getattr(target, "value", target)))
        names |= set(filter(_is_hook_name, _words(node)))  # through globals() or setattr
    return names


def _written(node: ast.AST) -> ast.AST | None:
    """The expression that `node` changes in place."""
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return node
    if isinstance(node, ast.Call) and _last_name(node) in ("setattr", "delattr"):
        return ast.Tuple(node.args[:2])
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
        return node.func.value
    return None


def _free_names(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    names = [part for part in parts if isinstance(part, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    if not isinstance(node, _Function):
        return read
    local = {part.arg for part in parts if isinstance(part, ast.arg)}
    local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return read - local


def _counts(hook: str, nodes: list[ast.AST]) -> bool:
    is_out_of_sight = not any(isinstance(node, _Function | ast.Lambda) for node in nodes)
    if hook in _DECISIVE or (hook in _CAPABLE and is_out_of_sight):
        return True
    assignments = (node for node in nodes if isinstance(node, ast.Assign) and isinstance(node.value, ast.Attribute))
    aliases = {_last_name(node.targets[0]) for node in assignments if _last_name(node.value) in _RUN_STATE}
    return any(_interferes(node, aliases) for node in nodes)


def _interferes(node: ast.AST, aliases: set[str]) -> bool:
    if isinstance(node, _Function) and node.name in _DECISIVE:  # in a plugin class that the hook registers
        return True
    if isinstance(node, ast.Call | ast.Raise) and _last_name(getattr(node, "exc", None) or node) in _INTERFERING_CALLS:
        return True
    if isinstance(node, ast.Attribute) and (_last_name(node.value), node.attr) == ("pluginmanager", "register"):
        return True
    target = _written(node)
    # A plain name is the module's own list or table; pytest's state is found through an attribute.
    state = aliases if isinstance(target, ast.Name) else aliases | _RUN_STATE
    return target is not None and not state.isdisjoint(_words(target))


def _parse(text: str) -> ast.Module:
    """Fixtures and type aliases may be written for a newer Python than ours; they are no harness, so they can go."""
    lines = text.split("\n")
    for _ in range(_MOST_UNPARSED_BLOCKS):
        try:
            return ast.parse("\n".join(lines))
        except SyntaxError as error:
            starts = [number for number, line in enumerate(lines) if re.match(r"[\w@]", line)]
            start = max((number for number in starts if number < (error.lineno or 0)), default=0)
            decorator = max((number for number in starts if number < start), default=start)
            end = min((number for number in starts if number > start), default=len(lines))
            if re.match(r"@[\w.]*fixture\b", lines[decorator]) and lines[start].startswith(("def ", "async def ")):
                start = decorator
            elif not lines[start].startswith("type "):
                raise
            del lines[start:end]
    raise SyntaxError("too much of the file does not parse")


class _HookModule:
    def __init__(self, text: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            statements = list(_flatten(_Essentials().visit(_parse(text)).body))
        # A hook that uses `sys` does not thereby rely on a change to `sys.path`.
        modules = {name for each in statements if isinstance(each.node, ast.Import) for name in each.binds}
        for statement in statements:
            node = statement.node
            if isinstance(node, ast.Expr) or (isinstance(node, ast.Assign) and all(map(_written, node.targets))):
                statement.binds -= modules
        self._statements = statements

    def imports(self) -> list[tuple[ast.ImportFrom, str]]:
        """The `from` imports that may bring hooks, each with the name that it binds."""
        return [
            (statement.node, name)
            for statement in self._statements
            for name in statement.binds
            if isinstance(statement.node, ast.ImportFrom) and (name == "*" or _is_hook_name(name))
        ]

    def plugin_names(self) -> set[str]:
        nodes = (part for statement in self._needed_by(_PLUGIN_LIST) for part in ast.walk(statement.node))
        strings = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
        return {name.strip() for string in strings for name in string.split(",")}

    def hooks(self) -> Settings:
        """Each hook that counts, with the text of everything in the module that it relies on."""
        found = {}
        for name in {name for statement in self._statements for name in statement.binds if _is_hook_name(name)}:
            needed = self._needed_by(name)
            if _counts(name, [part for statement in needed for part in ast.walk(statement.node)]):
                # Only the order of statements that bind the same name matters, and an import is known by its name.
                kept = sorted((x for x in needed if not isinstance(x.node, ast.Import)), key=lambda x: min(x.binds))
                found[name] = [" -> ".join(map(ast.unparse, statement.nodes)) for statement in kept]
        return found

    def _needed_by(self, hook: str) -> list[_Statement]:
        names, needed = {hook}, set[_Statement]()
        while found := {statement for statement in self._statements if statement.binds & names} - needed:
            needed |= found
            names |= {name for statement in found for node in statement.nodes for name in _free_names(node)}
        return [statement for statement in self._statements if statement in needed]


def conftest_hooks(files: TreeFiles, path: str, seen: frozenset[str] = frozenset()) -> Settings:
    module = _HookModule(files.text(path))
    found = module.hooks()
    seen |= {path}
    for statement, name in module.imports():
        source = "." * statement.level + (statement.module or "")
        hooks = _hooks_of(files, path, source, seen)
        if hooks is None:
            continue
        if name == "*":
            found |= {hook: [found.get(hook), source] for hook in hooks}
        elif name in hooks:
            found.setdefault(name, source)
        elif not statement.names[0].asname and found.get(name) == [ast.unparse(statement)]:
            del found[name]  # now in sight, and harmless
    # A plugin of fixtures ships, as fixtures do. One that is not in the tree could hold anything.
    plugins = [name for name in module.plugin_names() if _hooks_of(files, path, name, seen) != {}]
    if plugins := sorted(set(plugins) - {*_HARMLESS_PLUGINS, ""}):
        found[_PLUGIN_LIST] = plugins
    return found


def is_loaded_plugin(files: TreeFiles, path: str) -> bool:
    """Whether a module has hooks, and a conftest or pytest's settings load it."""
    if not re.search(r"^\s*(def )?(pytest_\w+ *[(=]|collect_ignore)", files.text(path), re.M):
        return False
    name = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
    module = rf"(?:[\w.]*\.)?{re.escape(name)}"
    loading = rf"""-p[\s"',=]*{module}\b|from {module} import[\s(]+(?:\*|[\w\s,]*pytest_)"""
    for loader in files.containing(name, _LOADING_FILES):
        content = files.text(loader)
        if re.search(loading, content) or (_PLUGIN_LIST in content and re.search(rf"""["']{module}["']""", content)):
            return True
    return False


def _hooks_of(files: TreeFiles, importer: str, module: str, seen: frozenset[str]) -> Settings | None:
    """The hooks of the module that `importer` names; None if the tree does not hold it."""
    folder = posixpath.dirname(importer)
    level = len(module) - len(module.lstrip("."))
    roots = [posixpath.join(folder, "../" * (level - 1))] if level else ["", folder, f"{folder or '.'}/..", "src"]
    stems = [posixpath.normpath(posixpath.join(root, *module.lstrip(".").split("."))) for root in roots]
    for path in files.find(stem + ending for stem in stems for ending in (".py", "/__init__.py")):
        try:
            return {} if path in seen else conftest_hooks(files, path, seen)
        except UNREADABLE:
            return None
    return None
