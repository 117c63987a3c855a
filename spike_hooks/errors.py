"""Failures that are the user's to fix, as opposed to our bugs."""


class SpikeError(Exception):
    """The job cannot be done. The message is one line: the cause, then the remedy."""


class GitError(SpikeError):
    """A git command failed."""


class PolicyError(SpikeError):
    """A `.spike.toml` is not valid."""


def describe(error: Exception) -> str:
    """One line on any error, for a place that must carry on whatever went wrong."""
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}"
    return str(error) if isinstance(error, SpikeError) else f"internal error {error!r}"
