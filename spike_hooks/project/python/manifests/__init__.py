"""What a Python project declares, and what its source imports."""

from spike_hooks.project.python.manifests.files import canonical, read
from spike_hooks.project.python.manifests.packages import MAY_DECLARE, imports, may_supply, modules_of

__all__ = ["MAY_DECLARE", "canonical", "imports", "may_supply", "modules_of", "read"]
