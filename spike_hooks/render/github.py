from spike_hooks.render.gate import finding_annotation
from spike_hooks.render.output import annotation

__all__ = ["annotation", "finding_annotation"]
