from spike_hooks.commands.setup import run_status as run  # noqa: F401

configure = id
