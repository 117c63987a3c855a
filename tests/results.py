"""Made-up results of `vet` for real branches, so that a view can be tested without running a suite."""

from spike_hooks.git import history
from spike_hooks.git.trees import merge
from spike_hooks.model import Reading, Region, ToRead
from spike_hooks.vet.lines import LineMap
from spike_hooks.vet.results import Assessment, BranchResult, Compared


def listed(path, added=(), removed=(), kind="unproven", detail="no test notices this", line=None, **fields):
    """A region and its place, numbered as in the trees that are judged."""
    region = Region(path, tuple(added), tuple(removed), kind, detail)
    line, size = line or min(added, default=1), len(added) + len(removed) or 1
    return region, ToRead(path, line, size, kind, detail, max(added, default=line), **fields)


def accounted(path, added=(), removed=(), kind="proven", detail=""):
    return Region(path, tuple(added), tuple(removed), kind, detail), None


def judged(workspace, branch, *entries, verdict="review", **fields):
    """As `vet` would have it against main, had it found these regions and places."""
    repo = workspace.repo()
    base, tip = repo.commit("main"), repo.commit(branch)
    fork, trial = history.merge_base(repo, base, tip), merge(repo, base, tip)
    base, tree = (fork, repo.tree_of(tip)) if trial.conflicts else (base, trial.tree)
    reading = Reading(tuple(place for _, place in entries if place), tuple(region for region, _ in entries if region))
    found = Assessment(
        verdict,
        "",
        guard="accepted",
        conflicts=trial.conflicts,
        read=tuple(map(LineMap(repo, tree, tip).locate, reading.read)),
        changed_lines=reading.changed_lines,
        compared=Compared(repo.tree_of(base), tree, reading),
    )
    merged = tip if base == fork else history.commit_tree(repo, tree, [base, tip], "Trial merge")
    return BranchResult(branch, found._replace(**fields), tip, fork, merged, subject=f"About {branch}")
