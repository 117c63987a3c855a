from spike_hooks.commands.ledger import configure_log as configure  # noqa: F401
from spike_hooks.commands.ledger import run_log as run  # noqa: F401
