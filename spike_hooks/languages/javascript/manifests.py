"""What package.json and pnpm-workspace.yaml declare."""

import json

from spike_hooks.languages.formats import leaves, parse_settings, strings_at, values_at
from spike_hooks.languages.roles.manifests import Manifest, manifest_reader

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
