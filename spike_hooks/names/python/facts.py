"""What one file defines and what it needs, independent of every other file, so that it can be cached by blob id."""

import builtins
import marshal
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

MAX_SOURCE_BYTES = 2 * 1024 * 1024
MAX_OTHER_BYTES = 256 * 1024  # of a template or a launch file; anything larger is data

# A module as an import spells it ("..text"; "" for the file itself), then attributes of it.
Link = tuple[str, tuple[str, ...]]
# What a name stands for: something defined elsewhere, the qualified name of a class here, or None for any other value.
Meaning = Link | str | None

Kind = Literal[
    "import",  # import a.b, from a import b, import_module("a.b")
    "star",  # from a import *
    "attribute",  # a chain of attributes on a module or a class
    "dotted",  # "a.b.c" in a string, where each part is a module or an attribute
    "export",  # an entry of __all__
    "global",  # a bare name that the file does not bind
    "unbound",  # a bare name that the file binds, but never on a path to this use
    "self",  # self.x or cls.x; `module` holds the class's qualified name
    "super",  # super().x, likewise
]

# Flags of a reference. They are plain integers because they are stored, and tested in hot loops.
MAY_LACK_MODULE = 1
MAY_LACK_IMPORT = 2
MAY_LACK_ATTRIBUTE = 4
MAY_LACK_GLOBAL = 8
CONDITIONAL = 16  # under a test of the version or the platform
TYPING = 32  # never evaluated at run time
TENTATIVE = 64  # may be no reference at all, so it counts only if it resolved before the patch
EAGER_ANNOTATION = 128  # evaluated on the spot, until Python 3.14
MOCKED = 256  # mock.patch lets a builtin be patched on any module
SUPPRESSED = 512  # by a noqa comment
ON_INSTANCE = 1024  # self.x, as against cls.x
EXPECTS_ERROR = 2048  # inside `with raises(...)`
IN_TABLE = 4096  # a dotted path in a table, a task schedule or a settings file
LAUNCHED = 8192  # named on a command line
RUN_AS_MAIN = 16384  # by `python -m`, which runs a package's __main__

# Steps of a chain that are not attributes. The last four follow a class.
CALL = "()"
DECLARED = "<declared>"  # what is annotated with it
SELF, CLS, SUPER = "<self>", "<cls>", "<super>"

# Ways in which a module makes names, or finds modules, at run time.
SERVES_ATTRIBUTES = 1  # it answers lookups from outside
WRITES_GLOBALS = 2  # it binds names that its source does not show
SERVES_MODULES = 4  # it makes submodules that no file backs
MAKES_NAMES = SERVES_ATTRIBUTES | WRITES_GLOBALS | SERVES_MODULES
EDITS_SYS_PATH = 8
RUNS_AS_SCRIPT = 16  # so its own folder may be on sys.path


class Ref(NamedTuple):
    """A place that needs a name to exist."""

    kind: Kind
    module: str
    attrs: tuple[str, ...]
    imported: int  # how many of `attrs` an import statement supplied; that import answers for them
    flags: int
    line: int
    scope: str

    @property
    def key(self) -> tuple[object, ...]:
        """What stays the same when the reference moves within its file."""
        return self[:5]

    @property
    def parts(self) -> tuple[str, ...]:
        """Every name that the reference spells, in order."""
        module = "" if self.kind in ("self", "super", "unbound") else self.module.lstrip(".")
        return (*module.split("."), *self.attrs) if module else self.attrs


def dotted_ref(text: str, line: int, flags: int = 0, scope: str = "") -> Ref | None:
    """The reference that `a.b.c` or `a.b:c` makes, if the text has that form."""
    module, colon, attribute = text.partition(":")
    parts = module.split(".") + (attribute.split(".") if colon else [])
    if not all(part.isidentifier() for part in parts):
        return None
    size = module.count(".") + 1 if colon else 1
    return Ref("dotted", ".".join(parts[:size]), tuple(parts[size:]), 0, flags, line, scope)


class Arguments(NamedTuple):
    positional: int
    keywords: tuple[str, ...]
    has_star: bool
    has_double_star: bool


class Access(NamedTuple):
    """A call, or an attribute of an instance. After `store = Store()`, `store.fetch(1)` is Store, (), fetch."""

    module: str
    steps: tuple[str, ...]
    arguments: tuple[int, tuple[str, ...], bool, bool] | None  # the fields of Arguments; None if it is not called
    flags: int
    line: int


class Signature(NamedTuple):
    positional: tuple[str, ...]
    positional_only: int  # how many of them cannot be passed by keyword
    keyword_only: tuple[str, ...]
    required: frozenset[str]
    has_star: bool
    has_double_star: bool
    binding: Literal["static", "method", "class"]  # what, if anything, is passed for its first parameter
    is_abstract: bool
    returns: Link | None


# What a name that is bound once holds: the fields of a Signature, or the Link of a chain that ends in an instance.
Shape = tuple[Any, ...]


def signature_of(shape: Shape | None) -> Signature | None:
    return Signature._make(shape) if shape and len(shape) > 2 else None


class LoadStep(NamedTuple):
    """An import, or a use of what was imported, that runs while its module loads."""

    line: int
    module: str
    attrs: tuple[str, ...]
    flags: int  # CONDITIONAL, in any branch; MAY_LACK_IMPORT; EAGER_ANNOTATION
    bindings: int | None  # for an import, how many top-level bindings come before it


class ClassFacts(NamedTuple):
    bases: tuple[Link | None, ...]  # None: a base that is computed
    members: Mapping[str, Meaning]  # with what its methods store on self and cls
    instance_only: frozenset[str]  # the members that the class itself lacks
    is_open: bool  # it may have members that its source does not show


class ReadError(NamedTuple):
    """Why a file gave no facts."""

    is_syntax: bool  # otherwise it is past a limit
    line: int
    message: str


class Declared(NamedTuple):
    """As much of a manifest as names depend on."""

    name: str = ""
    requires: frozenset[str] = frozenset()
    roots: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()
    requires_python: str = ""
    newest_classifier: int = 0  # the N of "Python :: 3.N"


class Facts(NamedTuple):
    names: Mapping[str, Meaning] = {}  # bound at the top level
    unexported: frozenset[str] = frozenset()  # those bound only for type checkers, or only when run as a script
    exports: tuple[str, ...] | None = None  # __all__
    has_computed_exports: bool = False
    stars: tuple[str, ...] = ()
    classes: Mapping[str, ClassFacts] = {}
    refs: tuple[Ref, ...] = ()
    stores: frozenset[tuple[Link | None, str]] = frozenset()  # attributes that it sets on other objects; "*": any
    registers: frozenset[str] = frozenset()  # module and task names that it makes known by a string
    called: frozenset[Link] = frozenset()  # what it calls that is named like a class
    handed: frozenset[Link] = frozenset()  # the like, where it passes one to a function that may add members
    served: frozenset[str] | None = None  # all that its __getattr__ answers to, if it spells that out
    local_names: Mapping[str, str] = {}  # of each function and class, with spaces between
    dynamics: int = 0
    placeholders: frozenset[str] = frozenset()  # top-level names that are only ever given None
    # The next three hold plain tuples, which load many times faster than named ones.
    accesses: tuple[tuple[Any, ...], ...] = ()
    shapes: Mapping[str, Shape] = {}  # by qualified name
    load_steps: tuple[tuple[Any, ...], ...] = ()
    bound_early: Mapping[str, int] = {}  # the place among the bindings of each name that is bound before an import
    declared: Declared = Declared()
    error: ReadError | None = None


def imported_words(facts: Facts) -> set[str]:
    return {part for ref in facts.refs if ref.kind in ("import", "dotted", "export") for part in ref.parts}


def dump(facts: Facts) -> bytes:
    fields = facts._asdict() | {
        "classes": {name: tuple(found) for name, found in facts.classes.items()},
        "refs": [tuple(ref) for ref in facts.refs],
        "declared": tuple(facts.declared),
        "error": facts.error and tuple(facts.error),
    }
    return marshal.dumps(fields, 4)  # a version that every Python since 3.4 reads


def load(stored: bytes) -> Facts:
    fields = marshal.loads(stored)
    fields["classes"] = {name: ClassFacts._make(found) for name, found in fields["classes"].items()}
    fields["refs"] = tuple(map(Ref._make, fields["refs"]))
    fields["declared"] = Declared._make(fields["declared"])
    fields["error"] = fields["error"] and ReadError._make(fields["error"])
    return Facts(**fields)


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
