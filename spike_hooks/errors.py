"""Failures that are the user's to fix, as opposed to our bugs."""


class SpikeError(Exception):
    """The job cannot be done. The message is one line: the cause, then the remedy."""


class GitError(SpikeError):
    """A git command failed."""


class PolicyError(SpikeError):
    """A `.spike.toml` is not valid."""
