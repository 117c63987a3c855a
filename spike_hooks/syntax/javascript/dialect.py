"""JavaScript and TypeScript, as far as their query files cannot say."""

import re
from functools import cache
from pathlib import Path

from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.source import Statement, TestRole
from spike_hooks.syntax.statements import only_adds_rows
from spike_hooks.syntax.terms import Dialect, Range, Term
from spike_hooks.syntax.treesitter import Node

_TEST = r"(t\.)?(it|test|specify)\b"
_SUITE = r"(describe|suite|context|test\.describe)\b"
_SHARED = r"((t|test)\.)?(before|after)(Each|All)?$|(vi|jest)\.(mock|doMock|hoisted|useFakeTimers|setTimeout)$"
_ASSERTION = r"(await\s+)?(expect|assert)(TypeOf)?[.(]|t\.(is|not|true|false|assert|ok|equal|deepEqual|throws)\b"
_BUILDER = r"require|createRequire|(path\.)?(join|resolve|dirname)|fileURLToPath|(vi|jest)\.fn|Object\.freeze|Symbol"
_QUERIES = {"javascript": ["jsx"], "typescript.typescript": ["typescript"], "typescript.tsx": ["typescript", "jsx"]}
# Undefined, of the type `any`.
_NOTHING = b"Object().nothing"


def _hollow(function: Node) -> tuple[Range, bytes] | None:
    """The old body stays, so that a type checker finds nothing unused or unreachable."""
    body = function.child_by_field_name("body")
    if body and body.type == "statement_block":
        return (body.start_byte + 1, body.start_byte + 1), b"if (Object()) return %s;" % _NOTHING
    return ((body.start_byte, body.start_byte), b"Object() ? %s : " % _NOTHING) if body else None


def dialect_of(path: str, content: bytes) -> Dialect:
    return _dialect(grammar_of(path))


@cache
def _dialect(grammar: str) -> Dialect:
    is_typed = grammar != "javascript"
    return Dialect(
        grammar,
        tuple(Path(__file__).with_name(f"{name}.scm") for name in ("tags", *_QUERIES[grammar])),
        directive=r"/// ?<|@jsx|@ts-check|@vite|@jest-|webpack[A-Z]|[@#]__[A-Z_]+__|# source(Mapping)?URL",
        silencer=r"@ts-|(es|ts|ox)lint|(biome|prettier|deno-lint)-ignore|(istanbul|c8|v8|coverage) ignore|NOSONAR",
        hollow=_hollow,
        literal=lambda text: f'"{text[1:-1]}"',
        is_logger=lambda name, _: name == "console",
        same_types=(("optional_parameter", "required_parameter"),),
        # A type checker would call the other branch of a plain `true` unreachable.
        true=b"Boolean(1)" if is_typed else b"true",
        false=b"Boolean(0)" if is_typed else b"false",
        nothing=_NOTHING if is_typed else b"undefined",
    )


def role_in_tests(statement: Statement) -> TestRole:
    term = statement.term
    callees = ["".join(call.children[0].words) for call in _calls_made(term)]
    if term.type == "expression_statement":
        is_call = callees and "assignment" not in term.children[0].type
        return _role_of_expression(statement.text.decode(errors="replace"), callees[0] if is_call else "")
    return "definition" if statement.binds and all(re.fullmatch(_BUILDER, it) for it in callees) else "effect"


def _role_of_expression(text: str, callee: str) -> TestRole:
    roles: dict[str, TestRole] = {r".*\.only\b": "effect", _SUITE: "suite", _SHARED: "shared", _TEST: "test"}
    if role := next((role for pattern, role in roles.items() if re.match(pattern, callee)), None):
        return role
    if callee and re.match(_ASSERTION, text):
        return "assertion"
    return "definition" if re.fullmatch(r".use strict.;?", text) else "effect"


def _calls_made(term: Term) -> list[Term]:
    """Not those in a function, which wait until that is called."""
    waiting = {call for function in term.tagged("function") for call in function.tagged("call")}
    return [call for call in term.tagged("call") if call not in waiting]


def only_adds_cases(old: Statement, new: Statement) -> bool:
    return only_adds_rows(old.term, new.term)
