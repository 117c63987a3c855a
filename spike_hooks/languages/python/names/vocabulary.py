"""Names that need no definition, and names that look alike."""

import builtins
from collections.abc import Iterable


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_MODULE_GLOBALS = word_set(
    "__name__ __file__ __doc__ __package__ __spec__ __loader__ __cached__ __builtins__ __path__ __annotations__"
)
# `site` adds the first six. A host program may have added others to our own builtins, such as `_`.
BUILTINS = word_set("exit quit help copyright credits license WindowsError __build_class__ __debug__ __import__").union(
    _MODULE_GLOBALS, (name for name in vars(builtins) if name.isidentifier() and not name.startswith("_"))
)
CLASS_NAMES = word_set("__class__ __module__ __qualname__ __firstlineno__")
MODULE_ATTRIBUTES = _MODULE_GLOBALS.union(dir(type(builtins)))
NEWER_BUILTINS = word_set("PythonFinalizationError ImportCycleError frozendict sentinel __annotate__")
PYTHON_2_BUILTINS = word_set(
    "unicode basestring long xrange unichr raw_input file reload cmp execfile buffer reduce intern apply StandardError"
)
# Supplied by a notebook, a type checker or a configuration loader.
HOST_NAMES = word_set("get_ipython __IPYTHON__ dbutils reveal_type get_config")
GETTEXT_BUILTINS = word_set("_ gettext ngettext pgettext npgettext")


def closest(name: str, choices: Iterable[str], likeness: float) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(name, sorted(set(choices) - {name}), n=1, cutoff=likeness)), None)
