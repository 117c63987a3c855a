"""The ways in which pytest and unittest tests are switched off. Each yields the conditions for that."""

import ast
import re
from collections.abc import Iterable, Iterator

from spike_hooks.syntax.python.nodes import last_name
from spike_hooks.syntax.python.tests.checks import checks_in, is_literal
from spike_hooks.syntax.tests import ALWAYS

_SKIPPING_CALLS = ("skip", "xfail", "skipTest", "SkipTest", "importorskip")
_CONDITIONAL_MARKS = ("skipif", "skipIf", "skipUnless", "xfail")
# Marks that are defined in another module, and so known by name alone.
_SKIPPING_MARK = re.compile(r"(?i)skip.*|xfail.*|expectedFailure|(requires?|needs)_.*|.*_only")


def without_aliases(text: str) -> str:
    """The text with pytest and the skipping functions under their own names."""
    for name, alias in re.findall(r"\b(pytest|skip\w*|xfail|importorskip) as (\w+)", text)[:10]:
        text = re.sub(rf"(?<![\w.]){alias}(?=[.(\n])", name, text)
    return text


def skipping_marks(marks: Iterable[ast.expr], constants: dict[str, ast.expr]) -> Iterator[str]:
    for written in marks:
        mark = constants.get(written.id, written) if isinstance(written, ast.Name) else written
        name = last_name(mark)
        keywords = (key.value for key in getattr(mark, "keywords", ()) if key.arg == "condition")
        condition = next(iter([*mark.args, *keywords]), None) if isinstance(mark, ast.Call) else None
        if isinstance(mark, ast.List | ast.Tuple):
            yield from skipping_marks(mark.elts, {name: value for name, value in constants.items() if value != mark})
        elif name in _CONDITIONAL_MARKS and condition:
            yield from alternatives(ast.UnaryOp(ast.Not(), condition) if name == "skipUnless" else condition)
        elif _SKIPPING_MARK.fullmatch(name):
            yield ALWAYS if name in ("skip", "xfail", "expectedFailure") else name


def alternatives(condition: ast.expr) -> Iterator[str]:
    """Each reason for which a condition skips, so that a new `or` shows and a reworded reason does not."""
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.Or):
        for part in condition.values:
            yield from alternatives(part)
    elif ast.unparse(condition) not in ("False", "not True"):
        is_constant = is_literal(condition) and not isinstance(getattr(condition, "value", None), str)
        yield ALWAYS if is_constant else ast.unparse(condition)


def skips_in(body: list[ast.stmt], returns: bool, reasons: tuple[str, ...] = (ALWAYS,)) -> Iterator[str]:
    """Calls that skip; with `returns`, also a return that comes before an assertion."""
    for position, node in enumerate(body):
        action = getattr(node, "value", None) or getattr(node, "exc", None)
        is_call = isinstance(action, ast.Call) or isinstance(node, ast.Raise)
        if is_call and last_name(action) in _SKIPPING_CALLS and _is_runners(action):
            yield from ("importorskip",) if last_name(action) == "importorskip" else reasons
        elif returns and _only_returns(node) and any(checks_in(body[position + 1 :])):
            yield from alternatives(node.test) if isinstance(node, ast.If) else reasons
        elif isinstance(node, ast.If):
            yield from skips_in(node.body, returns, tuple(alternatives(node.test)))
            yield from skips_in(node.orelse, returns, ("else",))
        elif isinstance(node, ast.Try | ast.With | ast.AsyncWith | ast.For):
            yield from skips_in(node.body, returns, reasons)
            for handler in getattr(node, "handlers", ()):
                yield from skips_in(handler.body, returns, ("except",))


def _is_runners(call: ast.AST | None) -> bool:
    """`pytest.skip()` and `skip()`, as opposed to `reader.skip()` and `pytest.mark.skip()`."""
    owner = getattr(getattr(call, "func", None), "value", None)
    return last_name(call) not in ("skip", "xfail") or last_name(owner) in ("", "pytest")


def _only_returns(node: ast.stmt) -> bool:
    if isinstance(node, ast.If):
        return isinstance(node.body[-1], ast.Return) and not any(checks_in(node.body))
    return isinstance(node, ast.Return | ast.Continue)
