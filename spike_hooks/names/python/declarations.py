"""The facts of a manifest. They are cached by blob id, so an ordinary commit parses no TOML."""

import re

from spike_hooks.names.python.facts import Declared, Facts, dotted_ref
from spike_hooks.project.python import manifests
from spike_hooks.syntax.formats import strings_at


def read_manifest(path: str, content: bytes, code: Facts) -> Facts:
    """Adds what the file declares to `code`, the facts that it has as Python source."""
    manifest = manifests.read(path, content)
    text = content.decode("utf-8-sig", "replace")
    refs = list(code.refs)
    for entry_point in manifest.entry_points:
        target = re.split(r"[\[#;]", entry_point)[0].strip()
        written = re.search(rf"""=\s*["']?{re.escape(target)}(?![\w.:])""", text)  # parsers keep no line numbers
        if ref := dotted_ref(target.replace(" ", ""), text.count("\n", 0, written.end() if written else 0) + 1):
            refs.append(ref)
    classifiers = " ".join(strings_at(manifest.data, "project.classifiers tool.poetry.classifiers *.classifiers"))
    declared = Declared(
        manifests.canonical(manifest.name),
        manifest.requires | manifest.indirect,
        tuple(manifest.roots),
        manifest.generated,
        ",".join(manifest.runtimes),
        max(map(int, re.findall(r"Python :: 3\.(\d\d?)\b", classifiers if manifest.data else text)), default=0),
    )
    return code._replace(refs=tuple(refs), declared=declared)
