"""A file's facts depend on its content alone, so they are cached by blob."""

import json
from collections.abc import Sequence
from typing import Any

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Repo
from spike_hooks.names.javascript.facts import Exports, Facts, Import, Use, is_declaration
from spike_hooks.store.cache import Cache
from spike_hooks.syntax.javascript import grammar_of

_FORMAT = 3
_LARGEST_FILE = 500_000  # larger ones are bundles
_BLOBS_PER_SHARD = 300


def _decode(stored: Sequence[Any]) -> Facts:
    imports = [Import._make(found)._replace(uses=list(map(Use._make, found[3]))) for found in stored[0]]
    return Facts(imports, Exports(*stored[1]), *stored[2:])


class FactsCache:
    """Blobs whose ids start alike share a file, so that neither one lookup nor ten thousand cost much."""

    def __init__(self, repo: Repo, objects: ObjectReader) -> None:
        self._cache = Cache(repo, "javascript-facts", _FORMAT, keep=512)
        self._objects = objects
        self._shards: dict[str, dict[str, Sequence[Any]]] = {}
        self._changed: set[str] = set()
        self._decoded: dict[str, Facts] = {}

    def get(self, path: str, oid: str) -> Facts:
        grammar = grammar_of(path)
        key = f"{oid} {grammar}{'.d' * is_declaration(path)}"
        if key not in self._decoded:
            if oid[:2] not in self._shards:
                self._shards[oid[:2]] = json.loads(self._cache.get(oid[:2]) or b"{}")
            shard = self._shards[oid[:2]]
            if key not in shard:
                from spike_hooks.names.javascript.reading import read_facts

                source = self._objects.read(oid, _LARGEST_FILE)
                shard[key] = Facts() if source is None else read_facts(path, source)
                self._changed.add(oid[:2])
            self._decoded[key] = _decode(shard[key])
        return self._decoded[key]

    def close(self) -> None:
        for name in self._changed:
            newest = dict(list(self._shards[name].items())[-_BLOBS_PER_SHARD:])
            self._cache.put(name, json.dumps(newest, separators=(",", ":")).encode())
