from spike_hooks.commands.gate import configure_check as configure  # noqa: F401
from spike_hooks.commands.gate import run_check as run  # noqa: F401
