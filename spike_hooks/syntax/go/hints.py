"""What the flags look for in Go."""

import re
from collections.abc import Iterator

from spike_hooks.syntax.hints import Hint, SourceFile, reports_error
from spike_hooks.syntax.treesitter import Node, parse, text, walk
from spike_hooks.syntax.units import (
    FUNCTIONS,
    chain,
    descend,
    equalities,
    hint_at,
    is_constant,
    items,
    names_in,
    text_of,
)

_APIS = {
    "net/http": "Get|Head|Post|PostForm|NewRequest(WithContext)?",
    "net": r"Dial\w*|Lookup\w+",
    "crypto/tls": r"Dial\w*",
    "net/smtp": "Dial|SendMail",
    "net/rpc": r"Dial\w*",
    "google.golang.org/grpc": r"Dial\w*|NewClient",
}
_IGNORED = r"//(?:go:build| \+build) ignore\b"
_RUNNER_CHECK = r'testing\.Testing\(\)|flag\.Lookup\("test\.\w+"\)|strings\.\w+\(.*os\.Args.*"-?\.?test\b.*\)'


def _nodes(file: SourceFile, mention: str) -> list[Node]:
    """A file that does not match `mention` is not worth parsing."""
    return list(walk(parse("go", file.text.encode()))) if re.search(mention, file.text) else []


def network_calls(file: SourceFile) -> Iterator[Hint]:
    packages = {}
    for node in _nodes(file, f'"({"|".join(_APIS)})"'):
        if node.type == "import_spec" and (package := text(node.child_by_field_name("path"))[1:-1]) in _APIS:
            packages[text(node.child_by_field_name("name")) or package.rpartition("/")[2]] = package
        elif node.type == "selector_expression":
            words = chain(node)[0]
            name, member = words[0], ".".join(words[1:]).removeprefix("DefaultClient.")
            if name in packages and re.fullmatch(_APIS[packages[name]], member):
                yield Hint(node.start_point[0] + 1, f"{name}.{member}", packages[name])


def suppressions(file: SourceFile) -> list[Hint]:
    if file.path_class != "source" or file.is_added:  # a new one is a generator script, which was never compiled
        return []
    comments = ((node, re.match(_IGNORED, text(node))) for node in _nodes(file, _IGNORED) if node.type == "comment")
    return [Hint(node.start_point[0] + 1, found[0], "") for node, found in comments if found][:1]


def swallowed_errors(file: SourceFile) -> Iterator[Hint]:
    for node in _nodes(file, r"\brecover\(|[eE]rr *!= *nil"):
        if node.type == "if_statement" and _drops_error(node):
            yield hint_at(node, f"if {text(node.child_by_field_name('condition'))}")
        elif node.type in FUNCTIONS and (body := node.child_by_field_name("body")):
            own = descend([body], stop=lambda part: part.type in FUNCTIONS)
            for call in (part for part in own if part.type == "call_expression" and text_of(part) == "recover()"):
                names = names_in(body)
                value = names[max(names.index("recover") - 1, 0)] if "recover" in names else ""
                # A value that is used is named where it is assigned, where it is compared with nil, and once more.
                if not reports_error(name for name in names if name != value) and names.count(value) < 3:
                    yield hint_at(call)


def _drops_error(statement: Node) -> bool:
    """`if err != nil` that only goes on or returns constants. A last result of `false` reports the failure."""
    is_handler = re.fullmatch(r"\w*[eE]rr!=nil", text_of(statement.child_by_field_name("condition")))
    body = items(statement.child_by_field_name("consequence"))
    # A bare `return` hands on a named result, which may be the error.
    is_silent = all(is_constant(part) and not re.fullmatch("return(.*false)?", text_of(part)) for part in body)
    return bool(is_handler) and is_silent


def equality_tests(file: SourceFile) -> Iterator[Hint]:
    return equalities(_nodes(file, ""))


def runner_checks(file: SourceFile) -> list[Hint]:
    calls = (node for node in _nodes(file, r'testing\.Testing|"-?\.?test\b') if node.type == "call_expression")
    return [hint_at(call) for call in calls if re.fullmatch(_RUNNER_CHECK, text_of(call))]
