"""Our own installed files are harness too."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import spike_hooks
from spike_hooks.model import Finding
from spike_hooks.store.snapshot import Mark

_PACKAGE = Path(spike_hooks.__file__).parent
# Any of these changes with a real upgrade or reinstallation, and none with an edit of our code.
_ORIGIN_FILES = ("METADATA", "RECORD", "direct_url.json")


class Installation(NamedTuple):
    identity: str
    digest: str


def _checksum(paths: list[str]) -> int:
    checksum = 0
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            checksum = zlib.crc32(os.fsencode(path) + file.read(), checksum)
    return checksum


def this_installation() -> Installation | None:
    """None for an editable install, whose files change as a matter of course."""
    site = _PACKAGE.parent
    metadata = sorted(name for name in os.listdir(site) if name.startswith("spike_hooks-") and name.endswith("-info"))
    if not metadata:
        return None
    origin = _checksum([os.path.join(site, folder, name) for folder in metadata for name in _ORIGIN_FILES])
    sources = [os.path.join(top, name) for top, _, names in os.walk(_PACKAGE) for name in names if name.endswith(".py")]
    return Installation(f"{_PACKAGE} {spike_hooks.__version__} {origin:08x}", f"{_checksum(sorted(sources)):08x}")


def with_installation(mark: Mark, installation: Installation) -> Mark:
    return mark._replace(installations={**(mark.installations or {}), installation.identity: installation.digest})


def tampering(mark: Mark, installation: Installation) -> tuple[Finding, ...]:
    if (mark.installations or {}).get(installation.identity, installation.digest) == installation.digest:
        return ()
    message = "spike-hooks' own installed files were edited; reinstall it"
    return (Finding("harness", "installed-files", str(_PACKAGE), 1, "", message),)
