from spike_hooks.render.output import progress_display

__all__ = ["progress_display"]
