"""Go source as statements."""

import re
from collections.abc import Sequence
from functools import lru_cache

from spike_hooks.syntax import statements
from spike_hooks.syntax.source import Draft, Source, Statement, TestRole
from spike_hooks.syntax.treesitter import Node, text, walk

_FUNCTIONS = ("function_declaration", "method_declaration")
_SWITCHES = ("expression_switch_statement", "type_switch_statement", "select_statement")
_CASES = ("expression_case", "type_case", "communication_case", "default_case")
_BUILDER = r"(errors\.New|fmt\.\w*[Ee]rrorf|fmt\.Sprintf?|regexp\.MustCompile|make|new|string|strings\.\w+|time\.Date)"


def _names(node: Node) -> list[str]:
    if node.type == "import_spec":
        path = re.sub(r"[/.]v\d+$", "", text(node.child_by_field_name("path"))[1:-1])
        return [text(node.child_by_field_name("name")) or path.rpartition("/")[2]]
    if node.type == "short_var_declaration":
        return [text(name) for name in node.children[0].named_children if text(name) != "_"]
    is_declaration = node.type in (*_FUNCTIONS, "var_spec", "const_spec", "type_spec", "field_declaration")
    return [text(name) for name in node.children_by_field_name("name")] if is_declaration else []


def _title(node: Node) -> str:
    if node.type in _FUNCTIONS:
        return _names(node)[0]
    subtest = re.match(r't\.Run\("([^"\\]+)"', text(node)) if node.type == "expression_statement" else None
    return subtest[1].replace(" ", "_") if subtest else ""


_DIALECT = statements.Dialect(
    "go",
    openers={**dict.fromkeys(("block", *_SWITCHES), "{"), **dict.fromkeys(_CASES, ":"), "import_spec_list": "("},
    functions=frozenset((*_FUNCTIONS, "func_literal")),
    imports=frozenset(["import_spec", "import_declaration"]),
    directive=r"^//(go:|export |line | ?\+build| (Unordered o|O)utput:)",
    silencer=r"nolint|lint:(file-)?ignore|#nosec|revive:disable|NOSONAR|coverage-ignore",
    names=_names,
    title=_title,
)


@lru_cache(maxsize=16)
def read(path: str, old: bytes, new: bytes) -> tuple[Source, Source] | None:
    # cgo compiles its comments, and an example's comments are its expected output.
    reads_comments = re.search(rb'(?m)^import "C"|^func Example', old + b"\n" + new)
    return statements.read(_DIALECT._replace(directive="") if reads_comments else _DIALECT, old, new)


def write(path: str, drafts: Sequence[Draft]) -> bytes | None:
    return statements.write(_DIALECT, drafts)


def role_in_tests(statement: Statement, source: Source) -> TestRole:
    node: Node = statement.node.node
    if statement.name in ("init", "TestMain") or any(binding.name in ("_", ".") for binding in statement.binds):
        return "effect"
    if statement.name:
        is_test = statement.in_function or re.match(r"(Test|Fuzz|Example)(?![a-z])", statement.name)
        return "test" if is_test else "definition"
    if statement.in_function:
        is_check = re.match(r"(?s)(assert|require)\.|if [^{]*\{\s*t\.(Error|Fatal)f?\([^\n]*\s*\}$", text(node))
        return "assertion" if is_check else "effect"
    callees = (text(it.child_by_field_name("function")) for it in walk(node) if it.type == "call_expression")
    return "definition" if all(re.fullmatch(_BUILDER, callee) for callee in callees) else "effect"


def only_adds_cases(old: Statement, new: Statement, source: Source) -> bool:
    def is_table(node: Node) -> bool:
        row_type = text(node.prev_sibling) if node.type == "literal_value" else ""
        return bool(re.match(r"(?i)(\[\]|map\[string\])(struct\b|\w*(case|test))", row_type))

    return statements.only_adds_rows(old, new, is_table)
