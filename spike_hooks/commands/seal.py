from spike_hooks.commands.gate import configure_seal as configure  # noqa: F401
from spike_hooks.commands.gate import run_seal as run  # noqa: F401
