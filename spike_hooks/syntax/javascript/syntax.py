"""JavaScript and TypeScript source as statements."""

import re
from collections.abc import Sequence
from functools import lru_cache

from spike_hooks.syntax import statements
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.source import Draft, Source, Statement, TestRole
from spike_hooks.syntax.treesitter import Node, text, walk

_FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition")
_DEFINITIONS = (*_FUNCTIONS, "class_declaration", "abstract_class_declaration", "enum_declaration")
_CLOSURES = ("arrow_function", "function_expression", "generator_function")
_TYPES = ("type_annotation", "interface_declaration", "type_alias_declaration", "function_signature")
_TEST = r"(t\.)?(it|test|specify)\b"
_SUITE = r"(describe|suite|context|test\.describe)\b"
_SHARED = r"((t|test)\.)?(before|after)(Each|All)?$|(vi|jest)\.(mock|doMock|hoisted|useFakeTimers|setTimeout)$"
_ASSERTION = r"(await\s+)?(expect|assert)(TypeOf)?[.(]|t\.(is|not|true|false|assert|ok|equal|deepEqual|throws)\b"
_BUILDER = r"require|createRequire|(path\.)?(join|resolve|dirname)|fileURLToPath|(vi|jest)\.fn|Object\.freeze|Symbol"


def _names(node: Node) -> list[str]:
    if node.type in (*_DEFINITIONS, "public_field_definition"):
        return [text(node.child_by_field_name("name"))]
    if node.type == "import_specifier":
        return [text(node.child_by_field_name("alias") or node.child_by_field_name("name"))]
    if node.type in ("import_clause", "namespace_import"):
        return [text(child) for child in node.children if child.type == "identifier"]
    if node.type == "variable_declarator" and (pattern := node.child_by_field_name("name")):
        return [text(part) for part in walk(pattern) if part.type == "identifier" or part.type.startswith("shorthand")]
    return []


def _call(node: Node) -> Node | None:
    while node.type in ("expression_statement", "await_expression"):
        node = node.named_children[0]
    return node if node.type == "call_expression" else None


def _callee(call: Node | None) -> str:
    return text(call.child_by_field_name("function")) if call else ""


def _title(node: Node) -> str:
    node = node.child_by_field_name("declaration") or node
    if node.type in _DEFINITIONS:
        return _names(node)[0]
    if (call := _call(node)) and re.match(f"{_TEST}|{_SUITE}", _callee(call)):
        arguments = call.child_by_field_name("arguments")
        return text(arguments.named_child(0))[1:-1] if arguments and arguments.named_child_count else ""
    declarator = node.named_child(0) if node.named_child_count else None
    value = declarator and declarator.child_by_field_name("value")
    return ", ".join(_names(declarator)) if declarator and value and value.type in _CLOSURES else ""


def _is_type(node: Node) -> bool:
    is_type_import = node.type == "import_statement" and any(child.type == "type" for child in node.children)
    return is_type_import or (node.child_by_field_name("declaration") or node).type in _TYPES


def _dialect(path: str) -> statements.Dialect:
    return statements.Dialect(
        grammar_of(path),
        openers={
            **dict.fromkeys(("statement_block", "class_body", "switch_body"), "{"),
            **dict.fromkeys(("switch_case", "switch_default"), ":"),
        },
        functions=frozenset((*_FUNCTIONS, *_CLOSURES)),
        imports=frozenset(["import_statement"]),
        directive=r"/// ?<|@jsx|@ts-check|@vite|@jest-|webpack[A-Z]|[@#]__[A-Z_]+__|# source(Mapping)?URL",
        silencer=r"@ts-|(es|ts|ox)lint|(biome|prettier|deno-lint)-ignore|(istanbul|c8|v8|coverage) ignore|NOSONAR",
        names=_names,
        title=_title,
    )


@lru_cache(maxsize=16)
def read(path: str, old: bytes, new: bytes) -> tuple[Source, Source] | None:
    # The compiler erases types, except that it can hand them to a decorator.
    has_decorator = re.search(rb"(?m)(^|[(,])\s*@\w", old + b"\n" + new)
    return statements.read(_dialect(path) if has_decorator else _dialect(path)._replace(is_inert=_is_type), old, new)


def write(path: str, drafts: Sequence[Draft]) -> bytes | None:
    return statements.write(_dialect(path), drafts)


def role_in_tests(statement: Statement, source: Source) -> TestRole:
    node: Node = statement.node.node
    callee = _callee(_call(node))
    if re.search(r"\.only\b", callee):
        return "effect"
    if callee:
        roles: dict[str, TestRole] = {_SUITE: "suite", _SHARED: "shared", _TEST: "test"}
        role = next((role for pattern, role in roles.items() if re.match(pattern, callee)), None)
        return role or ("assertion" if re.match(_ASSERTION, text(node)) else "effect")
    if statement.name or (statement.is_import and statement.binds) or re.fullmatch(r".use strict.;?", text(node)):
        return "definition"
    is_built = all(re.fullmatch(_BUILDER, _callee(it)) for it in walk(node) if it.type == "call_expression")
    return "definition" if statement.binds and is_built else "effect"


def only_adds_cases(old: Statement, new: Statement, source: Source) -> bool:
    def is_table(node: Node) -> bool:
        call = node.parent and node.parent.parent
        return node.type == "array" and _callee(call).endswith((".each", ".for"))

    return statements.only_adds_rows(old, new, is_table)
