"""Go, as far as its query file cannot say."""

import re
from pathlib import Path

from spike_hooks.syntax.source import Statement, TestRole
from spike_hooks.syntax.statements import only_adds_rows
from spike_hooks.syntax.terms import Dialect, Range
from spike_hooks.syntax.treesitter import Node, text
from spike_hooks.syntax.units import items

_BUILDER = r"(errors\.New|fmt\.\w*[Ee]rrorf|fmt\.Sprintf?|regexp\.MustCompile|make|new|string|strings\.\w+|time\.Date)"


def _hollow(function: Node) -> tuple[Range, bytes] | None:
    """The old body stays, since an import that is not used would not compile. The `if` keeps `go vet` quiet."""
    body, result = function.child_by_field_name("body"), function.child_by_field_name("result")
    if not body or text(function.child_by_field_name("name")) in ("", "init", "main"):
        return None
    results = items(result) if result and result.type == "parameter_list" else [result] if result else []
    is_named = any(part.type == "parameter_declaration" and part.child_by_field_name("name") for part in results)
    zeros = "" if is_named else ", ".join(f"*new({text(part)})" for part in results)
    return (body.start_byte + 1, body.start_byte + 1), f" if true {{ return {zeros} }};".encode()


_DIALECT = Dialect(
    "go",
    (Path(__file__).with_name("tags.scm"),),
    directive=r"^//(go:|export |line | ?\+build| (Unordered o|O)utput:)",
    silencer=r"nolint|lint:(file-)?ignore|#nosec|revive:disable|NOSONAR|coverage-ignore",
    hollow=_hollow,
    bound_name=lambda path: re.sub(r"[/.]v\d+$", "", path.strip('"`')).rpartition("/")[2],
)


def dialect_of(path: str, content: bytes) -> Dialect:
    # cgo compiles its comments, and an example's comments are its expected output.
    return _DIALECT._replace(directive="") if re.search(rb'(?m)^import "C"|^func Example', content) else _DIALECT


def role_in_tests(statement: Statement) -> TestRole:
    is_blank_import = statement.is_import and any(binding.name in ("_", ".") for binding in statement.binds)
    if statement.name in ("init", "TestMain") or is_blank_import:
        return "effect"
    if statement.name:
        is_test = statement.in_function or re.match(r"(Test|Fuzz|Example)(?![a-z])", statement.name)
        return "test" if is_test else "definition"
    if statement.in_function:
        is_check = re.match(rb"(?s)(assert|require)\.|if [^{]*\{\s*t\.(Error|Fatal)f?\([^\n]*\s*\}$", statement.text)
        return "assertion" if is_check else "effect"
    callees = ("".join(call.children[0].words) for call in statement.term.tagged("call"))
    return "definition" if all(re.fullmatch(_BUILDER, callee) for callee in callees) else "effect"


def only_adds_cases(old: Statement, new: Statement) -> bool:
    return only_adds_rows(old.term, new.term)
