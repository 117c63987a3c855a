"""Describing the receipt that a piece of work is owed, for `receipt` and for the hooks."""

import os

from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import current_branch
from spike_hooks.git.repo import Repo
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.store.queue import Job
from spike_hooks.store.runs import new_id


def parse_tokens(text: str, origin: str) -> int | None:
    digits = text.strip()
    if not digits:
        return None
    if not digits.isdecimal() or len(digits) > 15:
        raise SpikeError(f"{origin} must be a whole number of tokens, not '{text}'")
    return int(digits)


def tokens_from_environment() -> int | None:
    return parse_tokens(os.environ.get("SPIKE_TOKENS", ""), "SPIKE_TOKENS")


def new_job(repo: Repo, bases: tuple[str, ...], tree: str, commit: str | None, tokens: int | None) -> Job:
    """Its label is empty unless the user gave one; `labelled` fills it once a spike has had its say."""
    label = os.environ.get("SPIKE_LABEL", "")
    return Job(new_id(), str(repo.root), bases, tree, commit, label, tokens, detached_environment(repo))


def labelled(repo: Repo, job: Job) -> Job:
    return job._replace(label=job.label or (job.attempt.label if job.attempt else current_branch(repo) or "HEAD"))
