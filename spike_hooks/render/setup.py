"""What `init` and `uninstall` did."""

import shlex
from collections.abc import Iterator, Sequence

from spike_hooks.install.setup import Installed
from spike_hooks.invocation import suggest


def installed_lines(installed: Installed) -> Iterator[str]:
    yield from (f"wrote {name}" for name in installed.written)
    if installed.test:
        yield f"Every commit is now gated, and gets a receipt from: {installed.test}"
    else:
        yield f"No tests found or configured, so this is the gate alone. For receipts: {suggest('init --test CMD')}"
    if installed.to_commit:
        seal = f" && {suggest('seal')}" if installed.needs_seal else ""
        yield f"Next: git add {shlex.join(installed.to_commit)}{seal} && git commit -m 'Set up spike-hooks'"


def uninstalled_lines(restored: Sequence[str]) -> Iterator[str]:
    yield from (f"took our hook out of {name}" for name in restored)
    yield "The hooks are gone. The ledger and .spike.toml stay." if restored else "No hooks of ours were installed."
