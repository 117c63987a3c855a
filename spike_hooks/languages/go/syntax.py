"""Go source as syntax trees."""

from spike_hooks.languages.roles.syntax import Depth
from spike_hooks.languages.treesitter import same_code

_DIRECTIVE = rb"^//(go:|export |line | ?\+build)"


def depth(path: str, old: bytes, new: bytes) -> Depth:
    # cgo compiles its comments.
    return "comments" if b'import "C"' not in new and same_code("go", old, new, _DIRECTIVE) else "code"
