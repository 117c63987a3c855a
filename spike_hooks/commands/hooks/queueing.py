from spike_hooks.commands.jobs import is_paused as is_paused
