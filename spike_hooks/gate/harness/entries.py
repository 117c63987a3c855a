"""The pieces of harness in a tree, each with a digest.

This is on the gate's path for every commit, so a reader is imported only when a path calls for it.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from spike_hooks.gate.harness.readers import Reader, readers_for
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.languages.roles.harness import OUR_HOOKS, UNREADABLE, Pieces
from spike_hooks.policy import POLICY_FILE, Policy, path_matcher
from spike_hooks.project.command.trace import Reach, find_reach

__all__ = ["OUR_HOOKS", "Key", "harness_entries"]

# Python imports these in place of the test runner, or before it. The guard also puts src/ on the import path.
_SHADOWS = frozenset(
    f"{root}{module}{ending}"
    for root in ("", "src/")
    for module in ("pytest", "_pytest", "sitecustomize", "usercustomize")
    for ending in (".py", ".pyc", "/__init__.py", "/__main__.py")
)


class Key(NamedTuple):
    path: str
    part: str  # a short label of one piece of the file; "" for all of it


def harness_entries(
    repo: Repo, tree: str, policy: Policy, test: str, paths: Iterable[str] | None = None
) -> dict[Key, str]:
    """The harness among `paths`, or in the whole tree. The digest of a whole regular file is its blob id."""
    files = TreeFiles(repo, tree)
    candidates = list(files.all() if paths is None else paths)
    if not candidates:
        return {}
    reach = find_reach(files, test)
    whole = set(filter(_whole_file_test(policy, reach), candidates))
    readers = {path: found for path in candidates if (found := readers_for(path, reach))}
    present = files.find(whole | readers.keys())
    files.load(path for path in present if path in readers)
    entries = {}
    for path, entry in present.items():
        if path in whole or (not entry.is_file and any(reader.follows_links for reader in readers[path])):
            entries[Key(path, "")] = _identity(entry)
        # Adoption is derived from our entries, so they are reported even where all of the file is harness.
        for reader in readers.get(path, ()) if entry.is_file else ():
            entries |= {Key(path, part): digest for part, digest in _digests(reader, files, path, entry).items()}
    return entries


def _whole_file_test(policy: Policy, reach: Reach) -> Callable[[str], bool]:
    is_listed = path_matcher(policy.harness)
    named = {POLICY_FILE, *_SHADOWS, *reach.scripts}
    return lambda path: path in named or path.startswith("harness/") or is_listed(path)


def _identity(entry: Entry) -> str:
    return entry.oid if entry.is_file else f"{entry.mode}:{entry.oid}"


def _digests(reader: Reader, files: TreeFiles, path: str, entry: Entry) -> dict[str, str]:
    content = files.read(path) or b""
    if not any(word in content for word in reader.words):
        return {}
    try:
        return _hashed(reader.read(files, path, files.text(path)))
    except UNREADABLE:
        # The settings cannot be told from the rest, so any edit counts.
        return {reader.part_if_unreadable: entry.oid}


def _hashed(pieces: Pieces) -> dict[str, str]:
    import json
    from hashlib import blake2b

    return {
        part: blake2b(json.dumps(value, sort_keys=True, default=str).encode(), digest_size=16).hexdigest()
        for part, value in pieces.items()
    }
