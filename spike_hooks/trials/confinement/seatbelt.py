"""A script that puts itself behind the fence on macOS, and then becomes the command."""

import json
import os
import sys

from nono_py import AccessMode, CapabilitySet, apply


def main(rules: str, *argv: str) -> None:
    readable, writable, cwd = json.loads(rules)
    allowed = CapabilitySet()
    for paths, mode in ((readable, AccessMode.READ), (writable, AccessMode.READ_WRITE)):
        for path in filter(os.path.exists, paths):
            (allowed.allow_path if os.path.isdir(path) else allowed.allow_file)(path, mode)
    apply(allowed)
    os.chdir(cwd)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
