"""Walks expressions: every name that is read, and the scopes that lambdas and comprehensions open."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from spike_hooks.names.python.facts import (
    CONDITIONAL,
    EAGER_ANNOTATION,
    MAY_LACK_ATTRIBUTE,
    MAY_LACK_GLOBAL,
    ON_INSTANCE,
    TENTATIVE,
    TYPING,
)
from spike_hooks.names.python.reading import dynamics, settings, strings, values
from spike_hooks.names.python.reading.guards import depends_on_environment, is_named_like_class
from spike_hooks.names.python.reading.notes import Notes, Value, split_chain
from spike_hooks.syntax.python.nodes import last_name, text_of

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_TYPING_MODULES = ("typing.", "typing_extensions.", "collections.")
_BUILTIN_GENERICS = ("list", "dict", "set", "frozenset", "tuple", "type")
_LOWERCASE_TYPES = ("date", "datetime", "time", "timedelta", "deque", "defaultdict", "ndarray")
# The arguments of typing's functions that are types, and so may be quoted.
_TYPE_ARGUMENTS = {"cast": slice(0, 1), "TypeVar": slice(1, None), "assert_type": slice(1, 2)}


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, (arguments.vararg, arguments.kwarg))
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


class ExpressionWalker(Notes):
    def walk(self, node: ast.AST | None, parent: ast.AST | None = None) -> None:
        # A stack, since real code has sums of a thousand terms.
        pending = [(node, parent)]
        while pending:
            node, parent = pending.pop()
            handler = _HANDLERS.get(type(node))
            children = handler(self, node, parent) if handler else ast.iter_child_nodes(node) if node else None
            if children:
                pending += [(child, node) for child in children]

    def walk_all(self, nodes: Iterable[ast.AST | None], flags: int = 0) -> None:
        outer = self.flags
        self.flags |= flags
        for node in nodes:
            self.walk(node)
        self.flags = outer

    def assign(self, target: ast.expr, value: Value = None, is_none: bool = False) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, None, value=value)
        elif isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self.assign(element)
        elif isinstance(target, ast.Starred):
            self.assign(target.value)
        elif isinstance(target, ast.Attribute):
            owner = self.use_chain(target.value)
            self.stores.append((owner, target.attr))
            self.stored_values[owner] = value
            self.stores_of_none.update([owner] if is_none else ())
            if owner is None:
                self.walk(target.value, target)
        elif isinstance(target, ast.Subscript):
            dynamics.note_item_store(self, target)
            self.walk(target.value, target)
            self.walk(target.slice)

    def annotate(self, node: ast.expr | None, is_evaluated: bool = True) -> None:
        if node is None:
            return
        if is_evaluated and not self.postpones_annotations:
            self.walk_all([node], EAGER_ANNOTATION)
        else:
            self.walk_lazily(node, TYPING)
        self.read_quoted_types(node)

    def walk_lazily(self, node: ast.AST | None, flags: int) -> None:
        was_lazy, self.is_lazy = self.is_lazy, True
        self.walk_all([node], flags)
        self.is_lazy = was_lazy

    def read_quoted_types(self, node: ast.expr, flags: int = 0) -> None:
        if isinstance(node, ast.Constant):
            self._read_quoted_type(node, flags)
        elif isinstance(node, ast.Tuple | ast.List):
            for element in node.elts:
                self.read_quoted_types(element, flags)
        elif isinstance(node, ast.BinOp):
            self.read_quoted_types(node.left, flags)
            self.read_quoted_types(node.right, flags)
        elif isinstance(node, ast.Subscript):
            generic = self.origin(node.value)
            # Other libraries' generics may take strings that are values, as in Float[Array, "batch"].
            doubt = 0 if generic.startswith(_TYPING_MODULES) or generic in _BUILTIN_GENERICS else TENTATIVE
            if generic.endswith("Annotated") and isinstance(node.slice, ast.Tuple) and node.slice.elts:
                self.read_quoted_types(node.slice.elts[0], flags)
            elif not generic.endswith("Literal"):
                self.read_quoted_types(node.slice, flags | doubt)

    def _read_quoted_type(self, quoted: ast.Constant, flags: int) -> None:
        if not isinstance(quoted.value, str):
            return
        try:
            inner = ast.parse(f"({quoted.value}\n)", "<judged>", "eval").body
        except (SyntaxError, ValueError):
            return  # prose
        if isinstance(inner, ast.Name) and inner.id.islower() and inner.id not in _LOWERCASE_TYPES:
            flags |= TENTATIVE  # may be prose of one word
        if isinstance(inner, ast.Name | ast.Attribute | ast.Subscript) or isinstance(
            getattr(inner, "op", None), ast.BitOr
        ):
            self.walk_lazily(ast.increment_lineno(inner, quoted.lineno - 1), TYPING | flags)
            self.read_quoted_types(inner, flags)

    def enter_function(self, name: str) -> None:
        """A body runs later, outside the handlers that surround its definition."""
        self.enter("function", name)
        self.flags &= TYPING | CONDITIONAL

    def _name(self, node: ast.Name, parent: ast.AST) -> None:
        scope = self.scope
        if node.id == "TypeError" and not isinstance(parent, ast.Raise) and getattr(parent, "func", None) is not node:
            scope.frame.looked_for.add(values.EXPECTS_TYPE_ERROR)
        if not (scope.kind == "function" and node.id in scope.live and node.id in scope.at_run_time):
            self.use(node.id, (), node.lineno)

    def _attribute(self, node: ast.Attribute, parent: ast.AST) -> None:
        if getattr(parent, "func", None) is not node:
            values.note_access(self, node)
        root, attrs = split_chain(node)
        if isinstance(root, ast.Name):
            self.use(root.id, attrs, node.lineno)
            dynamics.note_chain(self, root.id, attrs)
            return
        if module := strings.imported_module(root):
            self.refer("attribute", module, attrs, node.lineno)
        elif isinstance(root, ast.Call) and isinstance(root.func, ast.Name):
            draft = self.enclosing_class()
            if root.func.id == "super" and draft:
                self.refer("super", draft.scope.name, attrs[:1], node.lineno, ON_INSTANCE)
            elif root.func.id == "type" and len(root.args) == 1 and isinstance(root.args[0], ast.Name):
                self.use(root.args[0].id, ("__class__", *attrs), node.lineno)
        self.walk(root, ast.Attribute(root, attrs[0], ast.Load()))

    def _call(self, node: ast.Call, parent: ast.AST) -> Iterable[ast.AST]:
        callee = self.origin(node.func)
        values.note_access(self, node.func, node)
        strings.note_call(self, node, callee)
        settings.note_call(self, node, callee)
        dynamics.note_call(self, node, callee)
        if (dynamics.is_namespace(node) or dynamics.is_own_module(node)) and not dynamics.only_reads(parent, node):
            dynamics.note_escaped_namespace(self, node)
        if is_named_like_class(node):
            self.called.append(self.use_chain(node.func))
        if callee.startswith("__all__."):
            strings.note_exports_call(self, node, last_name(node))
        elif callee.startswith(_TYPING_MODULES) and (name := callee.rpartition(".")[2]) in _TYPE_ARGUMENTS:
            for argument in (*node.args[_TYPE_ARGUMENTS[name]], *(k.value for k in node.keywords if k.arg == "bound")):
                self.read_quoted_types(argument)
        return (node.func, *node.args, *node.keywords)

    def _subscript(self, node: ast.Subscript, parent: ast.AST) -> Iterable[ast.AST]:
        if dynamics.is_own_module(node) and not dynamics.only_reads(parent, node):
            dynamics.note_escaped_namespace(self, node)
        return (node.value, node.slice)

    def _sequence(self, node: ast.List | ast.Tuple, _parent: ast.AST) -> Iterable[ast.AST]:
        strings.note_command(self, node.elts)
        return node.elts

    def _compare(self, node: ast.Compare, _parent: ast.AST) -> Iterable[ast.AST]:
        if last_name(node.comparators[0]) in ("globals", "locals", "vars", "dir", "__dict__"):
            self.look_for(node.comparators[0], text_of(node.left))
        return (node.left, *node.comparators)

    def _choice(self, node: ast.IfExp, _parent: ast.AST) -> None:
        self.walk(node.test)
        self.walk_all((node.body, node.orelse), CONDITIONAL if depends_on_environment(node.test) else 0)

    def _short_circuit(self, node: ast.BoolOp, _parent: ast.AST) -> None:
        self.walk(node.values[0])
        self.walk_all(node.values[1:], CONDITIONAL if depends_on_environment(node.values[0]) else 0)

    def _walrus(self, node: ast.NamedExpr, _parent: ast.AST) -> None:
        self.walk(node.value)
        scope = self.scope
        while scope.parent and scope.kind in ("comprehension", "generator"):
            scope = scope.parent
        self.bind_out_of_order(node.target.id, scope)

    def _lambda(self, node: ast.Lambda, parent: ast.AST) -> None:
        self.walk_all((*node.args.defaults, *node.args.kw_defaults))
        outer = self.flags
        self.enter_function("")
        if "raises" in last_name(parent).lower():
            self.flags |= MAY_LACK_ATTRIBUTE | MAY_LACK_GLOBAL
        for parameter in parameters(node.args):
            self.bind(parameter.arg, None)
        self.walk(node.body)
        self.leave()
        self.flags = outer

    def _comprehension(self, node: _Comprehension, _parent: ast.AST) -> None:
        self.walk(node.generators[0].iter, node.generators[0])
        self.enter("generator" if isinstance(node, ast.GeneratorExp) else "comprehension")
        for position, clause in enumerate(node.generators):
            self.walk(clause.iter if position else None)
            self.assign(clause.target)
            self.walk_all(clause.ifs)
        self.walk_all((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,))
        self.leave()

    def _capture(self, node: ast.MatchAs | ast.MatchStar | ast.MatchMapping, _parent: ast.AST) -> Iterable[ast.AST]:
        name = node.rest if isinstance(node, ast.MatchMapping) else node.name
        if name:
            self.bind(name, None)
        return ast.iter_child_nodes(node)


# Each returns the children that are still to be walked.
_HANDLERS: dict[type, Callable[[ExpressionWalker, Any, Any], Iterable[ast.AST] | None]] = {
    ast.Constant: lambda _walker, _node, _parent: None,
    ast.keyword: lambda _walker, node, _parent: (node.value,),
    ast.Tuple: ExpressionWalker._sequence,
    ast.List: ExpressionWalker._sequence,
    ast.Name: ExpressionWalker._name,
    ast.Attribute: ExpressionWalker._attribute,
    ast.Call: ExpressionWalker._call,
    ast.Subscript: ExpressionWalker._subscript,
    ast.Compare: ExpressionWalker._compare,
    ast.IfExp: ExpressionWalker._choice,
    ast.BoolOp: ExpressionWalker._short_circuit,
    ast.NamedExpr: ExpressionWalker._walrus,
    ast.Lambda: ExpressionWalker._lambda,
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), ExpressionWalker._comprehension),
    **dict.fromkeys((ast.MatchAs, ast.MatchStar, ast.MatchMapping), ExpressionWalker._capture),
}
