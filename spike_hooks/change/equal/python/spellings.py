"""An expression takes the patch's spelling, as between `dict(a=1)` and `{"a": 1}`, `"{}".format(a)` and `f"{a}"`."""

import ast
import warnings
from collections import defaultdict
from string import Formatter

from spike_hooks.change.equal.module import Module
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Replacement, Rewrite, Status, Text

_EMPTY = {"list": ast.List([], ast.Load()), "tuple": ast.Tuple([], ast.Load())}
_BUILTINS = {"dict", *_EMPTY}
_RESPELLED: Status = ("equal", "another spelling of the same value")


def respell(rewrite: Rewrite) -> None:
    for old, new in rewrite.pairs():
        replacements: list[Replacement] = []
        for owner in old.by_owner.keys() & new.by_owner.keys() if old.path.endswith(".py") else ():
            before, after = _by_form(old, owner), _by_form(new, owner)
            for node, twin in (it for form in before for it in zip(before[form], after[form], strict=False)):
                if node.key() != twin.key() and not old.around(node, ["interpolation"]):
                    replacements.append(Replacement(old.path, node.range, Text(twin.source), _RESPELLED))
                    rewrite.explain(new, [twin.range], _RESPELLED)
        rewrite.apply(replacements)


def _by_form(module: Module, owner: tuple[str, ...]) -> defaultdict[str, list[Node]]:
    found, end = defaultdict(list), 0
    for node in module.by_owner[owner]:
        if node.start >= end and node.children and (form := _plain_form(module, node)):
            found[form].append(node)
            end = node.end
    return found


def _plain_form(module: Module, node: Node) -> str:
    """The same for two spellings of one expression; "" for one that has no other."""
    is_exports = node.place == "assignment.right" and node.parent.children[0].text == "__all__"
    callee = node.children[0].text if node.type == "call" else ""
    is_display = node.type == "dictionary" or (node.type in ("list", "tuple") and not node.named)
    is_text = (node.type == "string" and node.has("interpolation")) or callee.endswith(("'.format", '".format'))
    if not (is_exports or is_display or is_text or callee in _BUILTINS) or node.parent.type == "concatenated_string":
        return ""
    names = (it for it in node.walk() if it in module.variable_of and it.text in _BUILTINS)
    if any(module.variable_of[name].bindings for name in names):
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(b"(%s)" % node.source, mode="eval").body
        if is_exports and isinstance(tree, ast.List | ast.Tuple) and all(map(module.is_constant, node.named)):
            return repr(sorted(map(ast.dump, tree.elts)))
        return ast.dump(_Plain().visit(tree))
    except (SyntaxError, ValueError):
        return ""


class _Plain(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("dict"), [], keywords) if all(keyword.arg for keyword in keywords):
                return ast.Dict([ast.Constant(it.arg) for it in keywords], [it.value for it in keywords])
            case ast.Call(ast.Name(name), [], []) if name in _EMPTY:
                return _EMPTY[name]
            case ast.Call(ast.Attribute(ast.Constant(str() as template), "format"), arguments, []):
                return _joined(template, arguments) or node
        return node


def _joined(template: str, arguments: list[ast.expr]) -> ast.JoinedStr | None:
    """An f-string formats each value before it evaluates the next, so only the first may do anything."""
    pieces = [*Formatter().parse(template)]
    fields = [(field, spec) for _, field, spec, _ in pieces if field is not None]
    is_in_order = [field for field, _ in fields] in ([""] * len(arguments), [*map(str, range(len(arguments)))])
    acts = any(
        isinstance(it, ast.Call | ast.Await | ast.NamedExpr) for later in arguments[1:] for it in ast.walk(later)
    )
    if not is_in_order or acts or any("{" in (spec or "") for _, spec in fields):
        return None
    values: list[ast.expr] = []
    text, rest = "", iter(arguments)
    for literal, field, spec, conversion in pieces:
        text += literal
        if field is not None:
            style = ast.JoinedStr([ast.Constant(spec)]) if spec else None
            values += [ast.Constant(text)] * bool(text)
            values.append(ast.FormattedValue(next(rest), ord(conversion) if conversion else -1, style))
            text = ""
    return ast.JoinedStr(values + [ast.Constant(text)] * bool(text))
