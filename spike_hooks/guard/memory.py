"""What the guard remembers from one receipt to the next: results, and the commit that broke a test."""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from spike_hooks.git.repo import Repo
from spike_hooks.model import Flag, GuardResult, Json
from spike_hooks.record.outcome import Coverage, Error, Failure, Outcome
from spike_hooks.store.cache import Cache
from spike_hooks.store.files import make_folder
from spike_hooks.trials.suite import Suite

REUSE_SECONDS = 3600  # what a result cannot show, such as a database or the date, changes sooner or later
# These differ between two shells, or two commits, of one person.
_INCIDENTAL = ("PWD", "SHLVL", "COLUMNS", "LINES")
_ERROR_LENGTH = 500
_MOST_ANCESTORS = 200


class Results:
    """The results of one suite in one environment. `setting` is all else that they depend on.

    Hooks run unreviewed code that can write to their store, so `vet` has its own.
    """

    def __init__(self, repo: Repo, suite: Suite, setting: object, is_vetting: bool, reuse: bool) -> None:
        self._cache = Cache(repo, "vet-runs" if is_vetting else "runs", version=2, keep=80)
        self._suite = suite
        self._reuse = reuse
        environment = suite.checkout.environment
        variables = {name: value for name, value in environment.items() if name not in _INCIDENTAL}
        # Installing a program changes its folder on PATH.
        stamps = _stamps([*suite.checkout.inputs, *environment["PATH"].split(os.pathsep)])
        self._setting = json.dumps([setting, variables, stamps], sort_keys=True)

    def run_of(self, tree: str) -> Outcome | None:
        record = self._get(tree)
        return _decode(record["run"]) if record else None

    def keep_run(self, tree: str, run: Outcome) -> None:
        if run.results and not run.problem and self._suite.checkout.is_pristine:
            self._put(tree, {"run": _encode(run._replace(coverage=None, reads={}))})

    def verdict_of(self, question: str, commit: str | None, log_dir: Path) -> tuple[GuardResult, Outcome] | None:
        """The answer for another commit with the same trees, as before an amend. Asking twice is asking afresh."""
        record = self._get(question)
        if not record or not commit or commit in record["commits"]:
            return None
        self._cache.put(self._setting + question, _dump(record | {"commits": [*record["commits"], commit]}))
        make_folder(log_dir)
        for log in Path(record["logs"]).glob("*.log"):
            with suppress(OSError):
                shutil.copy(log, log_dir)
        fields: list[Any] = [tuple(field) if isinstance(field, list) else field for field in record["result"]]
        result = GuardResult(*fields)
        return result._replace(flags=tuple(Flag(*flag) for flag in result.flags)), _decode(record["run"])

    def keep_verdict(self, question: str, commit: str | None, log_dir: Path, result: GuardResult, run: Outcome) -> None:
        self._put(question, {"commits": [commit], "logs": str(log_dir), "result": result, "run": _encode(run)})

    def _get(self, key: str) -> Json | None:
        stored = self._cache.get(self._setting + key) if self._reuse else None
        record: Json = json.loads(stored) if stored else {}
        is_fresh = record and 0 <= time.time() - record["time"] < REUSE_SECONDS
        return record if is_fresh and _stamps(record["loaded"]) == record["loaded"] else None

    def _put(self, key: str, record: Json) -> None:
        self._cache.put(
            self._setting + key, _dump(record | {"time": time.time(), "loaded": _stamps(self._suite.loaded)})
        )


def _stamps(paths: Iterable[str]) -> dict[str, list[int]]:
    stamps: dict[str, list[int]] = {path: [] for path in paths}
    for path in stamps:
        with suppress(OSError):
            status = os.stat(path)
            stamps[path] = [status.st_ctime_ns, status.st_size]
    return stamps


def _dump(record: Json) -> bytes:
    return json.dumps(record, default=lambda value: dict(value) if isinstance(value, Mapping) else list(value)).encode()


def _encode(run: Outcome) -> Outcome:
    """Of a failure, only the start of its first error is asked for later."""
    texts = {
        test: [error.text[:_ERROR_LENGTH] for error in failure.errors[:1]] for test, failure in run.failures.items()
    }
    return run._replace(failures=texts)  # type: ignore[arg-type]


def _decode(fields: list[Any]) -> Outcome:
    run = Outcome(*fields)
    failures = {test: Failure(tuple(map(Error, texts))) for test, texts in fields[1].items()}
    if run.coverage:
        files, unseen = run.coverage
        tests = {path: {int(line): frozenset(lines[line]) for line in lines} for path, lines in files.items()}
        run = run._replace(coverage=Coverage(tests, frozenset(unseen)))
    return run._replace(failures=failures)


class Blame:
    """For each tree that has a receipt: its failing tests that a commit broke, each with that commit's tree."""

    def __init__(self, repo: Repo, tree: str, commit: str | None) -> None:
        self._repo = repo
        self._tree = tree
        self._commit = commit
        self._cache = Cache(repo, "blame", version=1, keep=2000)

    def settle(self, broken: Iterable[str], still_failing: Collection[str]) -> dict[str, str]:
        """Note what this tree breaks, and return the commit that broke each test which was failing already."""
        commits = self._ancestors() if still_failing else {}
        records = filter(None, (self._cache.get(tree) for tree in commits))
        earlier = json.loads(next(records, b"{}"))
        inherited = {test: earlier[test] for test in still_failing if earlier.get(test) in commits}
        self._cache.put(self._tree, json.dumps(inherited | dict.fromkeys(broken, self._tree)).encode())
        return {test: commits[tree] for test, tree in inherited.items()}

    def _ancestors(self) -> dict[str, str]:
        """The oldest commit of each tree, the nearest tree first."""
        query = ("rev-list", "--topo-order", f"-n{_MOST_ANCESTORS}", "--no-commit-header", "--format=%T %h")
        rows = self._repo.attempt(*query, self._commit or "HEAD", "--").stdout.decode().splitlines()
        return {tree: commit for tree, commit in map(str.split, rows) if tree != self._tree}
