"""The entry point. It takes the judged code off the import path before anything else is imported."""

import os
import sys

from spike_hooks.git import is_in_worktree

_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))


def _is_trusted(entry: str) -> bool:
    # Python itself, or the venv that holds us, may be installed inside the repository.
    is_pythons = entry.startswith(_STANDARD_LIBRARY) or entry.endswith(("/site-packages", "/dist-packages"))
    try:
        return is_pythons or not is_in_worktree(entry)
    except FileNotFoundError:  # The working directory was deleted.
        return os.path.isabs(entry)


def main(arguments: list[str] | None = None) -> int:
    inherited = sys.path[:]
    # After `pip install --target`, our dependencies lie beside us. Last on the path, they can shadow nothing.
    sys.path[:] = [*filter(_is_trusted, inherited), *([_OUR_FOLDER] if _OUR_FOLDER in inherited else [])]
    try:
        from spike_hooks.commands.dispatch import dispatch

        return dispatch(sys.argv[1:] if arguments is None else arguments)
    finally:
        sys.path[:] = inherited
