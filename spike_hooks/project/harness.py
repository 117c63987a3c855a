"""The harness of a tree: the files and the settings that decide which tests run, and whether they pass."""

import json
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from spike_hooks.errors import PolicyError
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Repo
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy, path_matcher
from spike_hooks.project.our_hooks import more_of_ours, our_readers
from spike_hooks.project.steps import Reader, Settings, Version, differs_only_by, harness_of
from spike_hooks.project.trace import Trace
from spike_hooks.syntax.formats import UNREADABLE
from spike_hooks.syntax.languages import LANGUAGES


class Key(NamedTuple):
    path: str
    part: str  # the label of one setting in the file; "" for all of it


class Harness:
    def __init__(self, repo: Repo, tree: str, policy: Policy, command: str, base: Trace | None = None) -> None:
        self.files = TreeFiles(repo, tree)
        self.trace = Trace(repo, self.files, command, base)
        self._is_listed = path_matcher(policy.harness)
        self._lookups = [harness_of(each).readers(self.files, self.trace.steps[each.name]) for each in LANGUAGES]
        self._named = {POLICY_FILE, *self.trace.scripts}.union(
            *(harness_of(language).SHADOWS for language in LANGUAGES)
        )

    def has_all_of(self, path: str) -> bool:
        return path in self._named or path.startswith("harness/") or self._is_listed(path)

    def _readers(self, path: str) -> list[Reader]:
        readers = [reader for lookup in (our_readers, *self._lookups) for reader in lookup(path)]
        readers += [self.trace.configs[path]] if path in self.trace.configs else []
        return [*readers, Reader(lambda *_: self.trace.tasks[path])] if self.trace.tasks.get(path) else readers

    def settings(self, paths: Iterable[str]) -> dict[str, Settings]:
        """The harness among `paths`. A whole file is the setting "", and its value the file's id."""
        readers = {path: found for path in paths if (found := self._readers(path)) or self.has_all_of(path)}
        self.files.load(path for path in readers if readers[path])
        settings: dict[str, Settings] = {}
        for path, entry in self.files.find(readers).items():
            own = settings[path] = {}
            if self.has_all_of(path) or (not entry.is_file and any(reader.follows_links for reader in readers[path])):
                own[""] = _FileId(entry.oid if entry.is_file else f"{entry.mode}:{entry.oid}")
            # Adoption is derived from our entries, so they are reported even where all of the file is harness.
            for reader in readers[path] if entry.is_file else ():
                try:
                    if any(word in (self.files.read(path) or b"") for word in reader.words):
                        read = reader.read(self.files, path)
                        _digest(read)  # raises for what JSON cannot write
                        own |= read
                except UNREADABLE:
                    # The settings cannot be told from the rest, so any edit counts.
                    own[reader.label_if_unreadable] = _FileId(entry.oid)
        return settings

    def digests(self, paths: Iterable[str]) -> dict[Key, str]:
        return {Key(path, part): _digest(own[part]) for path, own in self.settings(paths).items() for part in own}


class _FileId(str):
    """Its own digest."""


def _digest(value: object) -> str:
    if isinstance(value, _FileId):
        return str(value)
    return blake2b(json.dumps(value, sort_keys=True, default=str).encode(), digest_size=16).hexdigest()


def harness_entries(
    repo: Repo, tree: str, policy: Policy, test: str, paths: Iterable[str] | None = None
) -> dict[Key, str]:
    """The digests of the harness among `paths`, or in the whole tree."""
    candidates = list(repo.files(tree) if paths is None else paths)
    return Harness(repo, tree, policy, test).digests(candidates) if candidates else {}


def tightened(repo: Repo, base: str, tree: str, policy: Policy, test: str, keys: Iterable[Key]) -> set[Key]:
    """Those of `keys` whose edit from `base` to `tree` can neither hide a test nor turn its failure into a pass."""
    old = Harness(repo, base, policy, test)
    new = Harness(repo, tree, policy, test, old.trace)
    found: set[Key] = set()
    for path, part in keys:
        before, after = (Version(each.files, each.settings([path]).get(path, {})) for each in (old, new))
        if part == "" and path == POLICY_FILE:
            is_stricter = _has_stricter_policy(old.files.read(path), new.files.read(path))
        elif path.startswith("harness/") or path_matcher(policy.harness)(path):
            is_stricter = False  # the owner asked for all of this file
        else:
            is_stricter = (
                _digest(before.settings.get(part)) == _digest(after.settings.get(part))
                or part in more_of_ours(before.settings, after.settings)
                or any(part in harness_of(language).tightened(path, before, after) for language in LANGUAGES)
            )
        found.update([Key(path, part)] if is_stricter else ())
    return found


def _has_stricter_policy(old_text: bytes | None, new_text: bytes | None) -> bool:
    """Whether it only lists more harness or more to read, or makes fewer exceptions to the name check."""
    try:
        old, new = parse_policy(old_text), parse_policy(new_text)
    except PolicyError:
        return False
    lists = {key: getattr(old, key) for key in ("harness", "always_read")}
    exceptions = {key: getattr(old.names, key) for key in ("exclude", "ignore", "disable")}
    return (
        bool(old_text and new_text)
        and old != new
        and old == new._replace(**lists, names=new.names._replace(**exceptions))
        and all(differs_only_by([*had], [*getattr(new, key)], added="[^!]", removed="!") for key, had in lists.items())
        and all(differs_only_by([*had], [*getattr(new.names, key)], removed="[^!]") for key, had in exceptions.items())
    )
