from spike_hooks.commands.setup import run_snapshot as run  # noqa: F401

configure = id
