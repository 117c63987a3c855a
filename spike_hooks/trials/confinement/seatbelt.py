"""A script that puts itself behind the fence on macOS, and then becomes the command."""

import json
import os
import signal
import sys

from nono_py import AccessMode, CapabilitySet, apply


def main(rules: str, *argv: str) -> None:
    readable, writable, cwd = json.loads(rules)
    allowed = CapabilitySet()
    for paths, mode in ((readable, AccessMode.READ), (writable, AccessMode.READ_WRITE)):
        for path in filter(os.path.exists, paths):
            (allowed.allow_path if os.path.isdir(path) else allowed.allow_file)(path, mode)
    apply(allowed)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    os.chdir(cwd)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
