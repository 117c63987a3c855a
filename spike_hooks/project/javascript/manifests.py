"""What package.json and pnpm-workspace.yaml declare, and which packages a source file imports."""

import json
import re

from spike_hooks.project.manifests import Manifest, manifest_reader
from spike_hooks.syntax.formats import leaves, parse_settings, strings_at, values_at
from spike_hooks.syntax.javascript import grammar_of

MAY_DECLARE = ("*package.json", "*config*.json", "*.config.*", "*deno.json*", "*.babelrc*", "*.d.ts")  # aliases too

# Node's own modules, and those that a host supplies.
_BUILT_IN = """assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns
    domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline
    repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib
    bun vscode k6 pnpapi"""
_TABLES = "dependencies devDependencies peerDependencies optionalDependencies"


def canonical(package: str) -> str:
    return package


@manifest_reader
def read(path: str, text: str) -> Manifest:
    if path.endswith(".yaml"):
        workspace = dict(parse_settings(path, text) or {})
        return Manifest(members=tuple(strings_at(workspace, "packages")), data=workspace)
    package = dict(json.loads(text))
    requires, local = set(), {}
    for table in filter(None, values_at(package, _TABLES)):
        for name, version in table.items():
            protocol, _, rest = version.partition(":")
            if protocol in ("workspace", "file", "link", "portal"):
                local[name] = "" if protocol == "workspace" else rest
            else:
                requires.add(rest[:1] + rest[1:].partition("@")[0] if protocol == "npm" else name)
    return Manifest(
        name=str(package.get("name", "")),
        requires=frozenset(requires),
        local=local,
        members=tuple(strings_at(package, "workspaces workspaces.packages")),
        entry_points=tuple(leaves(list(values_at(package, "main module types typings bin exports")))),
        files=tuple(strings_at(package, "files man")),
        data=package,
    )


def imports(path: str, text: str) -> set[str]:
    from spike_hooks.syntax import treesitter

    found, pending = set(), [treesitter.parse(grammar_of(path), text.encode())] if ".d." not in path else []
    for node in pending:  # grows as nodes are entered
        source, arguments = node.child_by_field_name("source"), node.child_by_field_name("arguments")
        if arguments and treesitter.text(node.child_by_field_name("function")) in ("require", "import"):
            source = arguments.named_child(0) if arguments.named_child_count else None
        if source and source.type == "string" and not any(child.type == "type" for child in node.children):
            # Aliases start with a sign that no package may have, or name a scheme.
            found.update(re.findall(r"^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:/|$)", treesitter.text(source)[1:-1]))
        elif node.type not in ("try_statement", "type_annotation", "type_alias_declaration"):
            pending += node.named_children
    return found - set(_BUILT_IN.split())


def modules_of(package: str) -> list[str]:
    return [package]


def may_supply(package: str, module: str) -> bool:
    return module in (package, package.removeprefix("@types/"))
