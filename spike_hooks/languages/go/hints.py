"""What the flags look for in Go."""

import re
from collections.abc import Iterator

from spike_hooks.languages.roles.hints import Hint, SourceFile
from spike_hooks.languages.treesitter import Node, parse, text, walk
from spike_hooks.languages.units import chain

_APIS = {
    "net/http": "Get|Head|Post|PostForm|NewRequest(WithContext)?",
    "net": r"Dial\w*|Lookup\w+",
    "crypto/tls": r"Dial\w*",
    "net/smtp": "Dial|SendMail",
    "net/rpc": r"Dial\w*",
    "google.golang.org/grpc": r"Dial\w*|NewClient",
}
_IGNORED = r"//(?:go:build| \+build) ignore\b"


def _nodes(file: SourceFile, mention: str) -> list[Node]:
    """A file that does not match `mention` is not worth parsing."""
    return list(walk(parse("go", file.text.encode()))) if re.search(mention, file.text) else []


def network_calls(file: SourceFile) -> Iterator[Hint]:
    packages = {}
    for node in _nodes(file, f'"({"|".join(_APIS)})"'):
        if node.type == "import_spec" and (package := text(node.child_by_field_name("path"))[1:-1]) in _APIS:
            packages[text(node.child_by_field_name("name")) or package.rpartition("/")[2]] = package
        elif node.type in ("selector_expression", "qualified_type"):
            words = chain(node)[0] if node.type == "selector_expression" else text(node).split(".")
            name, member = words[0], ".".join(words[1:]).removeprefix("DefaultClient.")
            if name in packages and re.fullmatch(_APIS[packages[name]], member):
                yield Hint(node.start_point[0] + 1, f"{name}.{member}", packages[name])


def suppressions(file: SourceFile) -> list[Hint]:
    if file.path_class != "source" or file.is_added:  # a new one is a generator script, which was never compiled
        return []
    comments = ((node, re.match(_IGNORED, text(node))) for node in _nodes(file, _IGNORED) if node.type == "comment")
    return [Hint(node.start_point[0] + 1, found[0], "") for node, found in comments if found][:1]
