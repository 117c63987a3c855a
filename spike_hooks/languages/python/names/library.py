"""Facts by blob id: from memory, else from the cache, else from the source."""

import re
import sys

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Repo
from spike_hooks.languages.python.names import facts, paths
from spike_hooks.languages.python.names.facts import MAX_SOURCE_BYTES, Facts, Problem
from spike_hooks.store.cache import Cache

_FORMAT = 7
_MAX_STORED = 1000
_MAX_REMEMBERED = 3000
_TOO_LARGE = Facts(problem=Problem(False, 1, f"is larger than {MAX_SOURCE_BYTES >> 20} MiB"))

_remembered: dict[str, Facts] = {}


def _read(content: bytes | None, suffix: str) -> Facts:
    if content is None:
        return _TOO_LARGE if suffix else Facts()
    if suffix in ("toml", "cfg"):
        from spike_hooks.languages.python.names.reading.entry_points import read_entry_points

        return read_entry_points(content, suffix == "toml")
    if not suffix and not re.match(rb"#!.*(python|uv run)", content):
        return Facts()
    from spike_hooks.languages.python.names.reading.source import read_source

    return read_source(content, is_stub=suffix == "pyi")


class Library:
    def __init__(self, repo: Repo, objects: ObjectReader) -> None:
        self._objects = objects
        # What parses, and what is a builtin, depend on the Python that we run on.
        self._cache = Cache(repo, "python-facts", _FORMAT * 10**6 + (sys.hexversion >> 16), keep=_MAX_STORED)

    def facts(self, path: str, oid: str) -> Facts:
        _, dot, suffix = paths.base_name(path).rpartition(".")
        suffix = suffix if dot else ""
        key = f"{oid}.{suffix}"
        found = _remembered.get(key)
        if found is None:
            if stored := self._cache.get(key):
                found = facts.load(stored)
            else:
                found = _read(self._objects.read(oid, MAX_SOURCE_BYTES), suffix)
                self._cache.put(key, facts.dump(found))
            if len(_remembered) > _MAX_REMEMBERED:
                _remembered.clear()
            _remembered[key] = found
        return found
