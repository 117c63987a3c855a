"""Access to git: objects and trees through plumbing, history and notes through GitPython."""

# The command line asks this before it trusts `sys.path`, so it imports nothing that Python has not loaded already.
import os


def is_in_worktree(path: str) -> bool:
    """Whether `path` lies in a working tree that we were started in, and so may be the judged code's."""
    folder = os.getcwd()
    spellings = (os.path.abspath(path) + os.sep, os.path.realpath(path) + os.sep)
    while folder != os.sep:
        if os.path.lexists(f"{folder}/.git") and any(one.startswith(folder + os.sep) for one in spellings):
            return True
        folder = os.path.dirname(folder)
    return False
