from spike_hooks.commands.setup import run_uninstall as run  # noqa: F401

configure = id
