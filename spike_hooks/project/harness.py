"""The harness of a tree: the files and the settings that decide which tests run, and whether they pass."""

import json
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Repo
from spike_hooks.languages.formats import UNREADABLE
from spike_hooks.languages.roles.harness import Reader
from spike_hooks.languages.table import LANGUAGES
from spike_hooks.policy import POLICY_FILE, Policy, path_matcher
from spike_hooks.project.our_hooks import our_readers
from spike_hooks.project.trace import Trace


class Key(NamedTuple):
    path: str
    part: str  # the label of one setting in the file; "" for all of it


class Harness:
    def __init__(self, repo: Repo, tree: str, policy: Policy, command: str) -> None:
        self.files = TreeFiles(repo, tree)
        self.trace = Trace(repo, self.files, command)
        self._is_listed = path_matcher(policy.harness)
        self._lookups = [each.harness.readers(self.files, self.trace.folders[each.name]) for each in LANGUAGES]
        self._named = {POLICY_FILE, *self.trace.scripts}.union(*(language.harness.SHADOWS for language in LANGUAGES))

    def has_all_of(self, path: str) -> bool:
        return path in self._named or path.startswith("harness/") or self._is_listed(path)

    def _readers(self, path: str) -> list[Reader]:
        readers = [reader for lookup in (our_readers, *self._lookups) for reader in lookup(path)]
        readers += [self.trace.configs[path]] if path in self.trace.configs else []
        return [*readers, Reader(lambda *_: self.trace.tasks[path])] if self.trace.tasks.get(path) else readers

    def digests(self, paths: Iterable[str]) -> dict[Key, str]:
        """The harness among `paths`. The digest of a whole regular file is its blob id."""
        readers = {path: found for path in paths if (found := self._readers(path)) or self.has_all_of(path)}
        self.files.load(path for path in readers if readers[path])
        digests = {}
        for path, entry in self.files.find(readers).items():
            if self.has_all_of(path) or (not entry.is_file and any(reader.follows_links for reader in readers[path])):
                digests[Key(path, "")] = entry.oid if entry.is_file else f"{entry.mode}:{entry.oid}"
            # Adoption is derived from our entries, so they are reported even where all of the file is harness.
            for reader in readers[path] if entry.is_file else ():
                if not any(word in (self.files.read(path) or b"") for word in reader.words):
                    continue
                try:
                    digests |= {
                        Key(path, part): _digest(value) for part, value in reader.read(self.files, path).items()
                    }
                except UNREADABLE:
                    # The settings cannot be told from the rest, so any edit counts.
                    digests[Key(path, reader.label_if_unreadable)] = entry.oid
        return digests


def _digest(value: object) -> str:
    return blake2b(json.dumps(value, sort_keys=True, default=str).encode(), digest_size=16).hexdigest()


def harness_entries(
    repo: Repo, tree: str, policy: Policy, test: str, paths: Iterable[str] | None = None
) -> dict[Key, str]:
    """The digests of the harness among `paths`, or in the whole tree."""
    candidates = list(repo.files(tree) if paths is None else paths)
    return Harness(repo, tree, policy, test).digests(candidates) if candidates else {}
