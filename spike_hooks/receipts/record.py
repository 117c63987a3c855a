"""Making a receipt: save the diff, run gate and guard, append the line, attach the note."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks import __version__
from spike_hooks.errors import GitError, SpikeError, describe
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import write_blob
from spike_hooks.local.snapshot import clone_state
from spike_hooks.model import (
    FAILING_VERDICTS,
    GOOD_VERDICTS,
    SCHEMA,
    SHORT_BUDGET,
    Attempt,
    Flag,
    GateResult,
    GuardResult,
    Json,
    Progress,
    Reading,
    gaps,
    silent,
    to_json,
)
from spike_hooks.receipts.evaluate import Submission, evaluate
from spike_hooks.receipts.scoring import policy_bases, score_attempt
from spike_hooks.receipts.versions import runtime_versions
from spike_hooks.store import ledger, runs
from spike_hooks.store.audit import read_audit
from spike_hooks.store.queue import Job, settle
from spike_hooks.store.secrets import is_secret
from spike_hooks.store.spikes import read_spike
from spike_hooks.trials.confinement.choice import for_commits

# A job that has taken this many workers down with it gets a receipt that says so.
_MOST_TRIES = 3


class _Disturbed(SpikeError):
    """Something outside took away what a job was working with, so its result says nothing about the patch."""


class _Outcome(NamedTuple):
    gate: GateResult
    guard: GuardResult
    versions: dict[str, str]
    diff_lines: int = 0
    files: int = 0
    reading: Reading = Reading()
    attempt: Attempt | None = None  # with its result


def _bypass_flags(repo: Repo, commit: str | None) -> tuple[Flag, ...]:
    audit = read_audit(repo)
    if audit and any(made.commit == commit and made.bypassed for made in audit.made):
        return (Flag("gate-bypassed", "", "this commit was made here, but the gate did not see it"),)
    return ()


def _is_unattended(repo: Repo, attempt: Attempt | None) -> bool:
    return attempt is not None and attempt.counted and read_spike(repo, attempt.spike).unattended


def _judge(repo: Repo, job: Job, progress: Progress) -> _Outcome:
    def save_verdict(guard: GuardResult) -> None:
        about = {"run": job.run, "commit": job.commit, "seconds": time.monotonic() - started}
        runs.save_verdict(repo, to_json(guard) | about)

    started = time.monotonic()
    base = job.bases[0] if job.bases else None
    state = clone_state(repo)
    policy = trusted_policy(repo, state, policy_bases(repo, job), job.tree)
    if job.test is not None:
        policy = policy._replace(test=job.test)
    patch = Patch(repo, repo.tree_of(base), job.tree)
    runs.save_diff(repo, job.run, patch.diff)
    progress("the gate")
    submission = Submission(
        patch,
        job.bases,
        policy,
        job.environment,
        runs.run_dir(repo, job.run),
        job.commit,
        state,
        gate=GateResult(base, job.tree, job.stopped_by) if job.stopped_by else None,
        budget=job.deep_budget or SHORT_BUDGET,
        on_verdict=save_verdict if job.tries and not job.attempt else None,  # A hook may be waiting for the worker.
        # Nobody has seen what an unattended agent wrote.
        confinement=for_commits(repo, covers_real=_is_unattended(repo, job.attempt)),
    )
    gate, guard, reading = evaluate(submission, progress)
    return _Outcome(
        gate,
        guard._replace(flags=(*guard.flags, *_bypass_flags(repo, job.commit))),
        runtime_versions(repo, job.tree, job.environment),
        diff_lines=patch.diff_lines,
        files=patch.file_count,
        reading=reading,
        attempt=job.attempt and score_attempt(job.attempt, submission, guard, progress),
    )


def _record(repo: Repo, job: Job, outcome: _Outcome, started: float) -> Json:
    gate, guard = outcome.gate, outcome.guard
    receipt = {
        "run": job.run,
        "label": job.label,
        "base": gate.base,
        "diff_lines": outcome.diff_lines,
        "files": outcome.files,
        "test_rc": guard.test_rc,
        "guard_rc": guard.guard_rc,
        "tokens": job.tokens,
        "seconds": round(time.monotonic() - started, 2),
        "accepted": guard.verdict == "accepted",
        "schema": SCHEMA,
        "verdict": guard.verdict,
        "reason": guard.reason,
        "commit": job.commit,
        "tree": job.tree,
        "time": time.strftime(runs.TIME_FORMAT, time.gmtime()),
        "test": guard.test,
        "findings": gate.findings,
        "notices": (*gate.notices, *guard.notices),
        "fail_to_pass": guard.fail_to_pass,
        "flags": guard.flags,
        "known_failures": guard.known_failures,
        "flaky": guard.flaky,
        "read": outcome.reading.read,
        **({} if outcome.reading.hunks is None or job.deep_budget is None else {"hunks": outcome.reading.hunks}),
        "versions": outcome.versions,
        "spike": job.attempt.spike if job.attempt else None,
        "attempt": outcome.attempt or job.attempt,
        "agent": job.attempt.agent if job.attempt else None,
    }
    if repo.is_read_only:
        notice = f"not stored, because the git dir is read-only; the logs are in {runs.run_dir(repo, job.run)}"
        unstored: Json = to_json(receipt | {"notices": (*gate.notices, *guard.notices, notice), "stored": False})
        runs.prune(repo, runs.run_dir(repo, job.run))
        return unstored
    stored = ledger.append(repo, to_json(receipt))
    runs.save_outcome(repo, stored)
    if job.commit:
        settle(repo, job.commit, job.run)
        # The ledger has the receipt; a locked notes ref is no reason to make it again.
        with suppress(GitError):
            ledger.attach_note(repo, job.commit, json.dumps(stored).encode() + b"\n")
    runs.prune(repo, runs.run_dir(repo, job.run))
    return stored


@contextmanager
def _undisturbed(repo: Repo) -> Iterator[None]:
    """Raises `_Disturbed`, in place of any result or error, if the repository is moved or collected meanwhile."""
    # No ref holds this blob, nor the trees that the guard builds. A `git gc` that takes those takes this too.
    canary = write_blob(repo, b"spike-hooks is at work\n")
    watched = [path for path in (repo.root, repo.git_dir, repo.objects_dir / canary[:2] / canary[2:]) if path.exists()]
    identity = repo.common_dir.stat()
    try:
        yield
    finally:
        if not (all(path.exists() for path in watched) and os.path.samestat(identity, repo.common_dir.stat())):
            raise _Disturbed("the repository was moved, collected or lost this worktree meanwhile; run it again")


def make_receipt(repo: Repo, job: Job, progress: Progress = silent) -> Json:
    started = time.monotonic()
    with _undisturbed(repo):
        outcome = _judge(repo, job, progress)
    return _record(repo, job, outcome, started)


def worktree_of(clone: Repo, job: Job) -> Repo:
    """The worktree that a job came from or, if that was removed or moved meanwhile, the main one."""
    for folder in (Path(job.root), clone.common_dir.parent):
        with suppress(SpikeError, OSError):
            repo = Repo.discover(folder, job.environment)
            if repo.common_dir == clone.common_dir:
                return repo
    return clone


def _judge_queued(clone: Repo, job: Job) -> tuple[Repo, _Outcome]:
    """Nobody is there to read an error, so it becomes an `inconclusive` verdict."""
    repo = worktree_of(clone, job)
    try:
        if job.tries > _MOST_TRIES:
            raise SpikeError(f"its worker died {_MOST_TRIES} times; run `receipt` on it in the foreground")
        with _undisturbed(repo):
            return repo, _judge(repo, job, silent)
    except _Disturbed:
        raise
    except Exception as error:
        if not repo.root.exists():
            raise _Disturbed("the worktree was removed") from None
        gate = GateResult(job.bases[0] if job.bases else None, job.tree, job.stopped_by)
        guard = GuardResult("killed" if gate.killed else "inconclusive", f"it could not be tested: {describe(error)}")
        return repo, _Outcome(gate, guard, {"spike-hooks": __version__})


def process_queued(clone: Repo, job: Job) -> None:
    """Make a queued job's receipt, and start again if the repository changes under it."""
    if runs.read_outcome(clone, job.run) or (ledger.last_receipt(clone) or {}).get("run") == job.run:
        return  # The last worker died between appending the receipt and dropping the job.
    secrets = {name: value for name, value in os.environ.items() if is_secret(name, value)}
    job = job._replace(environment=job.environment | secrets)
    while True:
        if os.getcwd() != str(clone.common_dir):
            raise _Disturbed("the repository was moved")
        if not job.attempt and clone.attempt("cat-file", "-e", job.commit or job.tree).returncode:
            return  # The commit was abandoned, and git has collected it.
        started = time.monotonic()
        with suppress(_Disturbed):
            repo, outcome = _judge_queued(clone, job)
            break
    receipt = _record(repo, job, outcome, started)
    if job.commit and (outcome.guard.verdict not in GOOD_VERDICTS or outcome.guard.flags or gaps(receipt)):
        runs.terminal_inbox(repo).add(job.run)
    if job.commit and outcome.guard.verdict in FAILING_VERDICTS:
        runs.agent_inbox(repo).add(job.run)
