"""What a statement of a test file means for the tests around it."""

import ast
import re
from collections.abc import Collection

from spike_hooks.syntax.python.nodes import last_name
from spike_hooks.syntax.python.parsing import parse
from spike_hooks.syntax.source import Source, Statement, TestRole

_SHARED = re.compile(r"(?i)(async)?(set_?up|tear_?down)\w*|pytest_?\w+|load_tests|__\w+__|run|collect_ignore\w*")
_AROUND_EACH = re.compile(r"(?i)(async)?(set_?up|tear_?down)(_method|_function)?")
# Calls that only build a value, besides those of classes.
_BUILDERS = re.compile(
    r"_?[A-Z]\w*|(frozen)?set|dict|list|tuple|str|bytes|bytearray|int|float|object|range|len|sorted|reversed|zip|map"
    r"|enumerate|min|max|sum|chr|ord|repr|type|isinstance|hasattr|getattr|compile|dedent|cleandoc|namedtuple|partial"
    r"|date(time)?|time(delta|zone)?|join(path)?|dirname|(abs|real|norm)path|resolve|absolute|with_\w+|r?glob|product"
    r"|read_(text|bytes)|loads|dumps|[lr]?strip|split(lines)?|format|replace|encode|decode|lower|upper|fromhex|keys"
    r"|values|items|get(env|Logger)?|param|importorskip|field|auto|which|find_spec|(starts|ends)with|approx|raises"
)
_PATCHERS = ("setattr", "delattr", "exec", "eval", "reload", "start", "__enter__")
_MUTATORS = ("add", "append", "extend", "insert", "update", "pop", "clear", "remove", "discard", "setdefault")
# These write rows, which a suite clears between its tests.
_DATABASE = ("session", "objects", "query")


def _tree(statement: Statement) -> ast.stmt:
    """Of the statement with all its clauses."""
    source, first, last = statement.source, statement.chain[0].term, statement.chain[-1].term
    indent = source.indent_of(first.start)
    text = source.content[first.start : last.end].decode(errors="replace")
    module = parse(f"if 1:\n{indent.decode()}{text}" if indent else text)
    node = module.body[0] if module and module.body else ast.Pass()
    return node.body[0] if indent and isinstance(node, ast.If) else node


def role_in_tests(statement: Statement) -> TestRole:
    node, source = _tree(statement), statement.source
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return _role_of_definition(node, statement)
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "effect" if any(alias.name == "*" for alias in node.names) else "definition"
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if not all(isinstance(target, ast.Name) for target in targets) or not _only_builds(node):
            return "effect"
        # A class's attribute may override one that its tests inherit.
        is_shared = statement.scope or any(_SHARED.fullmatch(last_name(target)) for target in targets)
        return "shared" if is_shared else "definition"
    if isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and last_name(node.value).startswith("assert")):
        return "effect" if _changes_shared_state(node, source) else "assertion"
    is_conditional_import = isinstance(node, ast.If | ast.Try) and _only_builds(node) and _only_imports(statement)
    return "definition" if is_conditional_import or _is_script_entry(node) else "effect"


def _role_of_definition(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, statement: Statement) -> TestRole:
    decorators = [inner for decorator in node.decorator_list for inner in ast.walk(decorator)]
    if isinstance(node, ast.ClassDef):
        return "effect" if any(last_name(inner) in _PATCHERS for inner in decorators) else "suite"
    if _changes_shared_state(node, statement.source, _resets_around(statement)):
        return "effect"
    options = {inner.arg: ast.unparse(inner.value) for inner in decorators if isinstance(inner, ast.keyword)}
    if options.get("autouse", "False") != "False":
        # What it sets up for a session or a package is still in place for the tests of other modules.
        return "shared" if options.get("scope", "'class'") in ("'function'", "'class'", "'module'") else "effect"
    if "fixture" in map(last_name, node.decorator_list):
        return "shared" if "name" in options else "definition"
    return "test" if node.name.startswith("test") else "shared" if _SHARED.fullmatch(node.name) else "definition"


def _resets_around(test: Statement) -> set[str]:
    """The statements, such as `cache.clear()`, that its own set-up or tear-down runs for every test anyway."""
    if not test.name.startswith("test") or "clear" not in test.all_words:
        return set()
    siblings = (it for it in test.source.walk() if it.scope == test.scope)
    steps = (step for it in siblings if _AROUND_EACH.fullmatch(it.name) for step in it.blocks[0].statements)
    return {ast.unparse(_tree(step)) for step in steps if step.subject.endswith(".clear")}


def _only_builds(node: ast.AST) -> bool:
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return all(_BUILDERS.fullmatch(last_name(call)) or ".mark." in ast.unparse(call.func) for call in calls)


def _only_imports(statement: Statement) -> bool:
    inner = (it for clause in statement.chain for it in clause.walk() if it.is_code and not it.blocks)
    return all(it.is_import or (it.binds and it.subject.isidentifier()) for it in inner)


def _is_script_entry(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse


def _changes_shared_state(code: ast.AST, source: Source, resets: Collection[str] = ()) -> bool:
    """Whether it writes to something imported, and has no way to put it back."""
    nodes = list(ast.walk(code))
    if any(getattr(node, "finalbody", None) or last_name(node) in ("addCleanup", "addfinalizer") for node in nodes):
        return False
    imported = source.imported - {
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    written = []
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            written.append(node.value)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _PATCHERS:
            written += node.args[:1]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and last_name(node.value) in _MUTATORS:
            is_a_row = last_name(getattr(node.value.func, "value", None)) in _DATABASE
            written += [] if is_a_row or ast.unparse(node) in resets else [node.value.func]
        elif isinstance(node, ast.Call) and re.match(r"[\w.]*\bpatch\b.*\.start$", ast.unparse(node.func)):
            return True
    return not imported.isdisjoint(map(_root, written))


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")


def only_adds_cases(old: Statement, new: Statement) -> bool:
    before, after, source = _tree(old), _tree(new), new.source
    old_tables, new_tables = _tables(before, source), _tables(after, source)
    if not new_tables or len(old_tables) != len(new_tables):
        return False
    for old_table, new_table in zip(old_tables, new_tables, strict=True):
        rows = iter(map(ast.dump, new_table.elts))
        if not all(ast.dump(row) in rows for row in old_table.elts) or _changes_shared_state(new_table, source):
            return False
        old_table.elts = new_table.elts = []
    vars(before)["body"] = vars(after)["body"] = []
    return ast.dump(before) == ast.dump(after)


def _tables(node: ast.AST, source: Source) -> list[ast.List | ast.Tuple]:
    """The lists of cases that a statement gives to `parametrize`, directly or under a name that has no other use."""
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        name = node.targets[0].id
        users = [_tree(statement) for statement in source.walk() if name in statement.uses]
        is_table = users and all(name in map(last_name, _parameters(user)) for user in users)
        tables = [node.value] if is_table else []
    else:
        tables = _parameters(node)
    return [table for table in tables if isinstance(table, ast.List | ast.Tuple)]


def _parameters(node: ast.AST) -> list[ast.expr]:
    calls = (call for call in getattr(node, "decorator_list", ()) if isinstance(call, ast.Call))
    return [
        argument
        for call in calls
        if last_name(call) == "parametrize"
        for argument in (*call.args[1:2], *(key.value for key in call.keywords if key.arg in ("argvalues", "ids")))
    ]
