from spike_hooks.commands.setup import configure_init as configure  # noqa: F401
from spike_hooks.commands.setup import run_init as run  # noqa: F401
