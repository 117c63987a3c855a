"""Failures that are the user's to fix, as opposed to our bugs."""


class SpikeError(Exception):
    """The job cannot be done. The message is one line: the cause, then the remedy."""


class GitError(SpikeError):
    """A git command failed."""


class MissingObject(GitError):
    """The clone lacks an object: it is partial and offline, or the object was collected."""

    def __init__(self, oid: str) -> None:
        super().__init__(f"git has no object {oid}; fetch it, or run `git fsck`")


class PolicyError(SpikeError):
    """A `.spike.toml` is not valid."""


def describe(error: Exception) -> str:
    """One line on any error, for a place that must carry on whatever went wrong."""
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}"
    if isinstance(error, ModuleNotFoundError):
        return f"cannot import {error.name}; reinstall spike-hooks, in an environment apart from the project's"
    return str(error) if isinstance(error, SpikeError) else f"internal error {error!r}"
