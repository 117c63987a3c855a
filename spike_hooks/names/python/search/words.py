"""What a file is indexed under, found by scanning its bytes. Too much is harmless; too little would hide a break."""

import os
import re
from collections.abc import Iterator
from posixpath import basename

from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import MAX_OTHER_BYTES

# Each of these, followed by a word, is a key of the index. The bare word is the key for the files that mention it.
DEFINES_CLASS = b"="  # the files that define a class of this name
SETS_ATTRIBUTES = b"!"  # the files that call setattr on something of this name, or write to its __dict__
ALIASES = b">"  # the other names that it is given
STAR_IMPORTERS = b"*"  # the modules that import everything from a module of this name
SUBCLASSES = b"+"
ORIGINS = b"<"  # what it is an alias or a subclass of
HOLDERS = b"/"  # the folders that hold a module or folder of this name

# For translate(): keeps letters, digits, underscores and all that is not ASCII.
_WORD_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
# A pattern for whole files starts with a literal, which the regex engine finds many times faster.
_CLASS = re.compile(rb"class[ \t]+([^\s:(\[]+)[ \t]*(?::|[\[(](.{0,2000}?)[)\]][ \t]*:)", re.DOTALL)
_BASE = re.compile(rb"([^\s.,=()\[\]#]++)(?!\.)")
_IMPORTED = re.compile(rb"import[\s\\]*(\((?:[^)#]+|#.*)*+|(?:[^\n\\]+|\\\s*)*)")
_ALIAS = re.compile(rb"\n([^\s=:#]+)(?:[ \t]*:[^=\n]*)?[ \t]*=[\s(\\]*([^\s\"'(){}\[\],;#]+)[ \t)]*(?=[#;\r\n])")
_HAS_STAR = re.compile(rb"import[\s\\]*\*")
_STAR = re.compile(rb"from[ \t]+(\S+)[\s\\]+import[\s\\]*\*")
_SETTERS = {b"setattr": re.compile(rb"setattr\(\s*([^\s,()]+)"), b"vars": re.compile(rb"vars\(\s*([^\s,()]+)")}


def _normalised(source: bytes) -> bytes:
    """The source with its identifiers as the parser will spell them."""
    source = source.removeprefix(b"\xef\xbb\xbf")
    if source.isascii():
        return source
    from importlib.util import decode_source
    from unicodedata import normalize

    try:
        return normalize("NFKC", decode_source(source)).encode()
    except (ValueError, LookupError, SyntaxError):
        return source  # it will not parse either


def _words(text: bytes) -> list[bytes]:
    return text.translate(_WORD_BYTES).split()


def _last(dotted: bytes) -> bytes:
    return dotted.rpartition(b".")[2]


def _aliases(source: bytes) -> Iterator[tuple[bytes, bytes]]:
    for imported in _IMPORTED.findall(source):
        words = _words(imported) if b"as" in imported else []
        if b"as" in words:
            yield from ((words[at - 1], words[at + 1]) for at in range(1, len(words) - 1) if words[at] == b"as")
    if b"import_module" in source:
        loaded = re.findall(rb"""(?m)^\s*([^\s=:]+)[^=\n]*=[\s\w.(]*import_module\(\s*["']([^"']+)""", source)
        yield from ((_last(module), name) for name, module in loaded)
    yield from ((_last(value), name) for name, value in _ALIAS.findall(b"\n" + source + b"\n"))


def _star_sources(path: str, source: bytes) -> Iterator[bytes]:
    for module in _STAR.findall(source):
        yield _last(module) or os.fsencode(basename("/".join(path.split("/")[: -len(module)])))


def scan(path: str, source: bytes) -> tuple[set[bytes], list[tuple[bytes, bytes]]]:
    """The keys that lead to a file, and the pairs of a key and a word that it leads to."""
    if path.endswith(".ipynb"):
        from spike_hooks.names.python.reading.notebooks import code_cells

        source = "\n".join("\n".join(cell) for cell in code_cells(source)).encode(errors="replace")
    elif paths.is_template(path) or (paths.is_launch_file(path) and not path.endswith(paths.SOURCE_SUFFIXES)):
        return set(_words(source) if len(source) <= MAX_OTHER_BYTES else ()), []
    source = _normalised(source)
    keys = set(_words(source))
    links = []
    for name, bases in _CLASS.findall(source) if b"class" in keys else ():
        keys.add(DEFINES_CLASS + name)
        for base in _BASE.findall(bases):
            links += [(SUBCLASSES + base, name), (ORIGINS + name, base)]
    for name, alias in _aliases(source):
        links += [(ALIASES + name, alias), (ORIGINS + alias, name)]
    if _HAS_STAR.search(source):
        importer = os.fsencode(paths.module_name(path))
        links += [(STAR_IMPORTERS + module, importer) for module in _star_sources(path, source)]
    for function in filter(keys.__contains__, _SETTERS):
        keys.update(SETS_ATTRIBUTES + _last(owner) for owner in _SETTERS[function].findall(source))
    if b"__dict__" in keys:
        owners = (_words(before[-80:])[-1:] for before in source.split(b".__dict__")[:-1])
        keys.update(SETS_ATTRIBUTES + word for owner in owners for word in owner)
    return keys, links


def holders(path: str) -> Iterator[tuple[bytes, bytes]]:
    """For a file and each folder around it: its key, and the folder that holds it."""
    for folder in paths.ancestors(path):
        yield HOLDERS + os.fsencode(paths.stem(path)), os.fsencode(folder)
        path = folder
