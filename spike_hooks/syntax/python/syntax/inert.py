"""Takes out of a syntax tree what provably cannot change behaviour: types that nothing reads, and names of locals."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator

_Function = ast.FunctionDef | ast.AsyncFunctionDef
TYPING_MODULES = ("typing", "typing_extensions", "collections.abc")
# Any other decorator or base class may read annotations, as `dataclass`, `singledispatch` and `BaseModel` do.
_BLIND_DECORATORS = {
    *("staticmethod", "classmethod", "property", "setter", "getter", "deleter", "cached_property", "abstractmethod"),
    *("overload", "override", "final", "contextmanager", "asynccontextmanager", "wraps", "cache", "lru_cache"),
    *("total_ordering", "fixture", "parametrize"),
}
_BLIND_BASES = {"object", "Generic", "ABC", "Exception"}
_READS_LOCALS = {"locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe"}


def last_name(node: ast.AST) -> str:
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def strip_types(module: ast.Module) -> None:
    _TypeStripper(module).visit(module)


class _TypeStripper(ast.NodeTransformer):
    def __init__(self, module: ast.Module) -> None:
        self._typing: dict[str, str] = {}  # what each spelling means in `typing`
        bound: Counter[str] = Counter()
        for node in ast.walk(module):
            bound.update(_names_bound_by(node))
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if isinstance(node, ast.ImportFrom) and not node.level and node.module in TYPING_MODULES:
                    self._typing[alias.asname or alias.name] = alias.name
                elif isinstance(node, ast.Import) and alias.name in TYPING_MODULES:
                    self._typing[alias.asname or alias.name] = ""
        self._shadowed = {name for name in self._typing if bound[name] > 1}
        # A decorator that the file defines is not the well-known one of that name.
        self._own = {node.name for node in module.body if isinstance(node, _Function | ast.ClassDef)}
        self._scope: ast.AST = module

    def _meaning(self, node: ast.AST) -> str:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            return node.attr if self._typing.get(node.value.id) == "" and node.value.id not in self._shadowed else ""
        return self._typing.get(node.id, "") if isinstance(node, ast.Name) and node.id not in self._shadowed else ""

    def _is_plain(self, annotation: ast.expr | None) -> bool:
        for node in ast.walk(annotation) if annotation else ():
            if isinstance(node, ast.Call | ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom):
                return False
            if "Annotated" in (last_name(node), self._meaning(node)):
                return False
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and "Annotated" in node.value:
                return False
        return True

    def _is_read(self, scope: ast.AST, fields: bool = False) -> bool:
        """Whether something may read the annotations of a function, or of a class's methods or `fields`."""
        blind = _BLIND_DECORATORS - self._own
        if isinstance(scope, ast.ClassDef):
            has_base = any(last_name(base) not in _BLIND_BASES - self._own for base in scope.bases)
            if scope.keywords or (fields and has_base):
                return True
            blind |= set() if fields else {"dataclass"}
        return any(last_name(decorator) not in blind for decorator in getattr(scope, "decorator_list", ()))

    def _visit_scope(self, node: ast.AST) -> ast.AST:
        outer, self._scope = self._scope, node
        self.generic_visit(node)
        self._scope = outer
        return node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        body = getattr(node, "body", None)
        for index, statement in enumerate(body) if isinstance(body, list) else ():
            if self._is_overload(statement, body[index + 1 :]):  # type: ignore[index]
                body[index] = ast.copy_location(ast.Pass(), statement)  # type: ignore[index]
        return super().generic_visit(node)

    def _is_overload(self, node: ast.AST, later: list[ast.stmt]) -> bool:
        if not isinstance(node, _Function) or "overload" not in map(self._meaning, node.decorator_list):
            return False
        is_replaced = any(isinstance(other, _Function) and other.name == node.name for other in later)
        return is_replaced and not any(isinstance(inner, ast.Call) for inner in ast.walk(node))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return self._visit_scope(node)

    def visit_FunctionDef(self, node: _Function) -> ast.AST:
        if not self._is_read(node) and not (isinstance(self._scope, ast.ClassDef) and self._is_read(self._scope)):
            for argument in ast.walk(node.args):
                if isinstance(argument, ast.arg) and self._is_plain(argument.annotation):
                    argument.annotation = None
            if self._is_plain(node.returns):
                node.returns = None
        return self._visit_scope(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        self.generic_visit(node)
        is_field = isinstance(self._scope, ast.ClassDef) and self._is_read(self._scope, fields=True)
        if is_field or not self._is_plain(node.annotation):
            return node
        if node.value is None:
            return ast.copy_location(ast.Pass(), node) if self._is_plain(node.target) else node
        return ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_cast = self._meaning(node.func) == "cast" and len(node.args) == 2 and not node.keywords
        return node.args[1] if is_cast and self._is_plain(node.args[0]) else node

    def visit_If(self, node: ast.If) -> ast.AST:
        only_imports = all(isinstance(inner, ast.Import | ast.ImportFrom) for inner in node.body)
        if self._meaning(node.test) == "TYPE_CHECKING" and only_imports and not node.orelse:
            return ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)


def _names_bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [] if isinstance(node.ctx, ast.Load) else [node.id]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.Global | ast.Nonlocal):
        return node.names
    if isinstance(node, ast.keyword):
        return []
    name = getattr(node, "name", None) or getattr(node, "arg", None) or getattr(node, "rest", None)
    return [name] if isinstance(name, str) else []


def follow_renames(old: ast.Module, new: ast.Module) -> None:
    """Give the old functions' locals their new names. A wrong guess is harmless: a fresh name changes nothing."""
    functions: dict[str, list[_Function]] = {}  # each platform's branch may define one of the same name
    for name, function in _functions(new, ""):
        functions.setdefault(name, []).append(function)
    outer = {*dir(builtins), *_bound_at_top(old), *_bound_at_top(new)}
    for name, before in _functions(old, ""):
        if not functions.get(name):
            continue
        after = functions[name].pop(0)
        old_names, new_names = _spelled(before), _spelled(after)
        if old_names == new_names:
            continue
        gone = [local for local in _locals(before, outer) if local not in new_names]
        come = [local for local in _locals(after, outer) if local not in old_names]
        if len(gone) != len(come) or _READS_LOCALS & (old_names | new_names):
            continue
        renames = dict(zip(gone, come, strict=True))
        for node in _inside(before):
            if isinstance(node, ast.Name):
                node.id = renames.get(node.id, node.id)
            elif isinstance(node, ast.ExceptHandler) and node.name:
                node.name = renames.get(node.name, node.name)


def _functions(node: ast.AST, owner: str) -> Iterator[tuple[str, _Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield owner + child.name, child
        elif not isinstance(child, ast.expr):
            yield from _functions(child, f"{owner}{child.name}." if isinstance(child, ast.ClassDef) else owner)


def _inside(function: _Function) -> Iterator[ast.AST]:
    return (node for statement in function.body for node in ast.walk(statement))


def _own_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _Function | ast.ClassDef | ast.Lambda | ast.comprehension):
            yield from _own_scope(child)


def _bound_at_top(module: ast.Module) -> set[str]:
    return {name for node in _own_scope(module) for name in _names_bound_by(node)}


def _spelled(function: _Function) -> set[str]:
    nodes = list(ast.walk(function))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return names | (attributes & _READS_LOCALS) | {name for node in nodes for name in _names_bound_by(node)}


def _locals(function: _Function, outer: set[str]) -> list[str]:
    """The variables that nothing outside can ask for by name, in the order in which they appear."""
    variables = [node for node in _inside(function) if isinstance(node, ast.Name | ast.ExceptHandler)]
    variables.sort(key=lambda node: (node.lineno, node.col_offset))
    fixed: set[str] = set()
    for node in ast.walk(function):
        if isinstance(node, ast.ClassDef):
            fixed.update(name for inner in ast.walk(node) for name in _names_bound_by(inner))
        elif not isinstance(node, ast.Name | ast.ExceptHandler):
            fixed.update(_names_bound_by(node))
    # A name that only a comprehension or an inner function binds may mean a global in the rest of the function.
    own = {name for node in _own_scope(function) for name in _names_bound_by(node)}
    names = dict.fromkeys(name for node in variables for name in _names_bound_by(node))
    return [name for name in names if name not in fixed and (name in own or not {name, "*"} & outer)]
