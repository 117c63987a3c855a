from spike_hooks.commands.hooks import configure_hook as configure  # noqa: F401
from spike_hooks.commands.hooks import run_hook as run  # noqa: F401
