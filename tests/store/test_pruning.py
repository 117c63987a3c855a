"""Diffs, logs and caches stay within their sizes."""

import os

from spike_hooks.store import runs
from spike_hooks.store.cache import Cache

KILOBYTE = 1024


def test_the_oldest_go_first_and_the_ledger_never(project, monkeypatch):
    monkeypatch.setattr(runs, "SIZE_LIMITS", dict.fromkeys(runs.SIZE_LIMITS, 250 * KILOBYTE))
    repo = project.repo()
    state = project.root / ".git/spike"
    project.write({".git/spike/receipts.jsonl": os.urandom(400 * KILOBYTE)})
    cache = Cache(repo, "sample", version=1)
    for number in range(5):
        cache.put(str(number), os.urandom(100 * KILOBYTE))
        for folder in ("runs", "vet"):
            project.write({f".git/spike/{folder}/{number}/run.log": os.urandom(100 * KILOBYTE)})
            os.utime(state / folder / str(number), (number, number))
    for file in state.glob("cache/sample/*"):
        os.utime(file, (1, 1))
    assert cache.get("0")
    runs.prune(repo)
    assert sorted(os.listdir(state / "runs")) == sorted(os.listdir(state / "vet")) == ["3", "4"]
    assert len(os.listdir(state / "cache/sample")) == 2
    assert cache.get("0")
    assert (state / "receipts.jsonl").stat().st_size == 400 * KILOBYTE


def test_a_huge_diff_is_cut_and_says_so(project):
    runs.save_diff(project.repo(), "big", b"+line\n" * runs.LARGEST_DIFF)
    diff, _ = runs.read_evidence(project.repo(), "big")
    assert len(diff) < runs.LARGEST_DIFF + 100
    assert diff.endswith("git has the whole diff ...]\n")
