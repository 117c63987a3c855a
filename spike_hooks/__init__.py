"""Git hooks that gate and receipt the commits of coding agents."""

__version__ = "0.3.0"
