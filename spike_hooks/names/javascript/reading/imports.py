"""The modules that a file loads or mocks, and the names that it takes from each."""

import re
from collections.abc import Iterator
from itertools import takewhile

from spike_hooks.names.javascript.facts import ANY_NAME, Import, ImportKind, Use
from spike_hooks.names.javascript.reading.nodes import (
    FUNCTIONS,
    ParsedFile,
    ancestors,
    children,
    field,
    key_name,
    line_of,
    literal,
    parent_of,
)
from spike_hooks.syntax.treesitter import Node, text, walk

_MOCKERS = "mock|doMock|unmock|doUnmock|setMock|unstable_mockModule|createMockFromModule|(require|import)(Actual|Mock)"
_CALLEES: dict[str, ImportKind] = {
    "require|import": "require",
    rf"(vi|vitest|jest)\.({_MOCKERS})|(\w+\.)?mock\.module": "mock",
    r"(require|import\.meta)\.resolve": "conditional",
    "URL": "url",
}
_LAST_WORDS = rf"{_MOCKERS}|require|import|module|resolve|URL"
_SILENCED = r"@ts-(ignore|expect-error)|\$Flow(FixMe|Ignore|Expected)|eslint-disable.*(unresolved|missing|/named)"
_LEFT_TO_RUN_TIME = r"webpackIgnore|@vite-ignore"
_EXPECTS_FAILURE = r"(?i)catch|allSettled|rejects|\w*throws?\w*"
_EXPECTS_ABSENCE = r"(?i)undefined|falsy|notOk|not\.(to\.)?(exist|be\.ok)|not\.toBeDefined|throw"
_BRANCHES = ("if_statement", "ternary_expression", "binary_expression", "switch_case", "catch_clause", "class_body")
_MEMBERS = ("member_expression", "nested_type_identifier", "nested_identifier")
# Where a variable is only read. Anywhere else, its name may be bound anew.
_READERS = (
    *("call_expression", "new_expression", "subscript_expression", "export_specifier", "export_statement", "pair"),
    *("object", "array", "spread_element", "return_statement", "type_query", "binary_expression", "arguments"),
)


def read_imports(file: ParsedFile, is_typescript: bool) -> list[Import]:
    found = [*_statements(file, is_typescript), *_calls(file)]
    virtual = {each.specifier for each in found if each.kind == "virtual"}
    return [each._replace(kind="virtual") if each.specifier in virtual else each for each in found]


def _statements(file: ParsedFile, is_typescript: bool) -> Iterator[Import]:
    for statement in file.root.named_children:
        augmented = literal(field(next(iter(children(statement)), None), "name"))
        if statement.type == "ambient_declaration" and augmented:
            yield Import(augmented, line_of(statement), "optional", assigns=[ANY_NAME])
        if statement.type not in ("import_statement", "export_statement"):
            continue
        clause = next((child for child in statement.children if child.type == "import_require_clause"), None)
        source = field(clause or statement, "source")
        if source is None or not (specifier := literal(source)):
            continue
        uses: list[Use] = []
        nodes = list(walk(statement))
        for node in nodes:
            if node.type in ("import_specifier", "export_specifier"):
                uses.append(Use(key_name(field(node, "name")) or "default", line_of(node), True))
            elif node.type == "identifier" and parent_of(node).type == "import_clause":
                uses.append(Use("default", line_of(node), True))
            elif node.type == "identifier" and parent_of(node).type == "namespace_import":
                uses += _members_used(file, node, file.root)[0]
        kinds = {node.type for node in nodes}
        # An attribute can make a text of any file, and Flow's types may be declared in another one.
        has_other_names = "import_attribute" in kinds or (not is_typescript and bool(kinds & {"type", "typeof"}))
        kind: ImportKind = "optional" if _is_silenced(file, statement) else "import"
        yield Import(specifier, line_of(source), kind, [] if has_other_names else uses, is_bare=nodes[2] == source)


def _is_silenced(file: ParsedFile, node: Node) -> bool:
    """Whether a comment in these lines, or in the one before, says that a checker is wrong about them."""
    own_line = file.source.rfind(b"\n", 0, node.start_byte)
    start, end = file.source.rfind(b"\n", 0, max(own_line, 0)) + 1, file.source.find(b"\n", node.end_byte)
    lines = file.source[start : end if end >= 0 else None].decode(errors="replace")
    return bool(re.search(f"{_SILENCED}|{_LEFT_TO_RUN_TIME}", lines))


def _calls(file: ParsedFile) -> Iterator[Import]:
    has_own_require = any(map(_rebinds_require, file.variables("require")))
    for word in file.words(f"({_LAST_WORDS})\\b"):
        callee = parent_of(word) if word.type == "property_identifier" else word
        call = parent_of(callee)
        arguments = children(field(call, "arguments"))
        if not arguments or not (specifier := literal(arguments[0])):
            continue
        kind = next((kind for pattern, kind in _CALLEES.items() if re.fullmatch(pattern, text(callee))), None)
        if kind is None or (has_own_require and text(callee).startswith("require")):
            continue
        if kind == "url" and [text(base) for base in arguments[1:]] != ["import.meta.url"]:
            continue
        uses, assigns = _names_used(file, call) if kind == "require" else ([], [])
        if kind == "mock" and len(arguments) > 2:
            kind = "virtual"
        elif _may_fail(call) or _is_silenced(file, call):
            kind = "optional"
        elif kind == "require" and any(above.type in (*FUNCTIONS, *_BRANCHES) for above in ancestors(call)):
            kind = "lazy" if word.type == "import" and parent_of(call).type == "arrow_function" else "conditional"
        yield Import(specifier, line_of(arguments[0]), kind, uses, assigns)


def _rebinds_require(mention: Node) -> bool:
    """Bundles and AMD modules are handed a `require` that knows other names than those of files."""
    parent = parent_of(mention)
    if mention in (field(parent, "name"), field(parent, "left")):
        return not text(parent).endswith("createRequire(import.meta.url)")
    return "parameter" in parent.type or parent.type.endswith(("pattern", "arrow_function"))


def _may_fail(call: Node) -> bool:
    """Whether the code catches a failure to load, expects one, or first looks whether the file is there."""
    for above in ancestors(call):
        called = field(above, "function") if above.type == "call_expression" else above
        name = field(called, "property") or (called if called and called.type == "identifier" else None)
        if above.type == "try_statement" and field(above, "handler"):
            return True
        if re.fullmatch(_EXPECTS_FAILURE, text(name)):
            return True
        if above.type in (*FUNCTIONS, *_BRANCHES) and b"exists" in (above.text or b"").lower():
            return True
    return False


def _names_used(file: ParsedFile, call: Node) -> tuple[list[Use], list[str]]:
    """The names that are read from what `require()` or `await import()` gives, and those that are assigned to it."""
    value = call
    if text(field(call, "function")) == "import":
        if (value := parent_of(call)).type != "await_expression":
            return [], []
        if parent_of(value).type == "parenthesized_expression":
            value = parent_of(value)
    parent = parent_of(value)
    target = field(parent, "name")
    if parent.type != "variable_declarator" or target is None:
        return _members([value])
    scope = next(above for above in ancestors(parent) if above.type in ("statement_block", "program", "ERROR"))
    if target.type == "identifier":
        return _members_used(file, target, scope)
    uses = []
    for part in children(target) if target.type == "object_pattern" else ():
        name, local = key_name(field(part, "key")) or text(part), field(part, "value") or part
        is_computed = part.type == "pair_pattern" and not key_name(field(part, "key"))
        if local.type in ("identifier", "shorthand_property_identifier_pattern") and not is_computed:
            mentions = [node for node in file.variables(text(local), scope) if node != local]
            if mentions and not any(map(_is_tested, mentions)):
                uses.append(Use(name, line_of(part), any(map(_is_needed, mentions))))
    return uses, []


def _members_used(file: ParsedFile, variable: Node, scope: Node) -> tuple[list[Use], list[str]]:
    mentions = [node for node in file.variables(text(variable), scope) if node != variable]
    for mention in mentions:
        parent = parent_of(mention)
        if parent.type not in (*_MEMBERS, *_READERS) and mention != field(parent, "value"):
            return [], _members(mentions)[1]
    return _members(mentions)


def _members(modules: list[Node]) -> tuple[list[Use], list[str]]:
    """What is read from, and assigned to, expressions that all stand for one module."""
    read: list[tuple[str, Node]] = []
    assigned = set()
    is_passed_on = False
    for module in modules:
        access = parent_of(module)
        is_assigned = "assignment" in parent_of(access).type and field(parent_of(access), "left") == access
        if access.type in _MEMBERS:
            read.append((text(children(access)[-1]), access))
            assigned.update([read[-1][0]] if is_assigned else [])
        elif access.type == "subscript_expression" and is_assigned:
            assigned.add(ANY_NAME)
        elif access.type == "arguments":
            is_passed_on = True
            is_extended = re.search(r"assign|extend|mixin|define", text(field(access.parent, "function")))
            assigned.update([ANY_NAME] if is_extended and children(access)[0] == module else [])
    optional = assigned | {name for name, access in read if _is_tested(access)}
    uses = [Use(name, line_of(children(at)[-1]), _is_needed(at) and not is_passed_on) for name, at in read]
    return [use for use in uses if use.name not in optional], sorted(assigned)


def _is_needed(value: Node) -> bool:
    """Whether this is used as code. Data, unlike code, is often put into a module by whoever is handed it."""
    parent = parent_of(value)
    is_operand = value in (field(parent, "function"), field(parent, "constructor"))
    return is_operand or parent.type.startswith(("class_heritage", "jsx_")) or value.type == "nested_type_identifier"


def _is_tested(value: Node) -> bool:
    """Whether the code looks whether this value is there, or asserts that it is not."""
    parent = parent_of(value)
    if parent.type in ("parenthesized_expression", "unary_expression") or value == field(parent, "condition"):
        return True
    if parent.type == "binary_expression":
        return text(field(parent, "operator")) in ("&&", "||", "??", "==", "===", "!=", "!==")
    if parent.type == "arguments":
        expression = list(takewhile(lambda above: not above.type.endswith("statement"), ancestors(value)))[-1]
        return bool(re.search(_EXPECTS_ABSENCE, text(expression)))
    return any(child.type in ("optional_chain", "?.") for child in parent.children) and parent.children[0] == value
