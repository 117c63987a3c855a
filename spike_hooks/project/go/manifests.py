"""What go.mod and go.work declare, and which packages a source file imports."""

import re
from collections.abc import Iterator

from spike_hooks.project.manifests import Manifest, manifest_reader

MAY_DECLARE = ("*go.work",)


def canonical(package: str) -> str:
    return re.sub(r"[/.]v\d+$", "", package)  # a new major version is still a version bump


@manifest_reader
def read(_path: str, text: str) -> Manifest:
    """Module paths keep their major version, as imports spell them."""
    found: dict[str, list[list[str]]] = {verb: [] for verb in ("module", "go", "require", "indirect", "replace", "use")}
    for verb, words, comment in _directives(text):
        found.get("indirect" if verb == "require" and "indirect" in comment else verb, []).append(words)
    first = {verb: tuple(words[0] for words in lines) for verb, lines in found.items()}
    local = {words[0]: words[-1] for words in found["replace"] if words[-1].startswith(".")}
    return Manifest(
        name="".join(first["module"][:1]),
        requires=frozenset(first["require"]).difference(local),
        indirect=frozenset(first["indirect"]).difference(local),
        local=local,
        members=first["use"],
        runtimes=first["go"],
    )


def _directives(text: str) -> Iterator[tuple[str, list[str], str]]:
    """Each line's verb, arguments and comment. The lines of a block share its verb."""
    block: list[str] = []
    for line in text.split("\n"):
        code, _, comment = line.partition("//")
        words = [word.strip('"`') for word in code.replace("(", " ( ").split()]
        if words[-1:] in (["("], [")"]):
            block = words[:1] if words[-1] == "(" else []
        elif words and len(words := block + words) > 1:
            yield words[0], words[1:], comment


def imports(_path: str, text: str) -> set[str]:
    from spike_hooks.syntax import treesitter

    if re.search(r"(?m)^//go:build (ignore|tools)", text):
        return set()
    declarations = (
        node for node in treesitter.parse("go", text.encode()).children if node.type == "import_declaration"
    )
    specs = (
        node for declaration in declarations for node in treesitter.walk(declaration) if node.type == "import_spec"
    )
    paths = (treesitter.text(spec.child_by_field_name("path"))[1:-1] for spec in specs)
    return {path for path in paths if "." in path.partition("/")[0].strip(".")}


def modules_of(package: str) -> list[str]:
    return [package]


def may_supply(package: str, module: str) -> bool:
    return f"{module}/".startswith(f"{package}/")
