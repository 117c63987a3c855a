from spike_hooks.git.trees import replay

__all__ = ["replay"]
