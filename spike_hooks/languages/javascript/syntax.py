"""JavaScript and TypeScript source as syntax trees."""

from spike_hooks.languages.javascript import grammar_of
from spike_hooks.languages.roles.syntax import Depth
from spike_hooks.languages.treesitter import same_code

_DIRECTIVE = rb"/// ?<|@jsx|@ts-|@vite-|webpack[A-Z]|[@#]__PURE__"


def depth(path: str, old: bytes, new: bytes) -> Depth:
    return "comments" if same_code(grammar_of(path), old, new, _DIRECTIVE) else "code"
