"""What a file is indexed under, found by scanning its bytes. Too much is harmless; too little would hide a break."""

import os
import re
from collections.abc import Iterator

from spike_hooks.gate.names.python import paths

_WORD_BYTES = bytes(byte if chr(byte).isalnum() or byte == 95 or byte > 127 else 32 for byte in range(256))
_CLASS = re.compile(rb"class[ \t]+([\w\x80-\xff]+)[ \t]*(?::|[\[(](.{0,2000}?)[)\]][ \t]*:)", re.DOTALL)
_ALIAS = re.compile(rb"\n([\w\x80-\xff]+)(?:[ \t]*:[^=\n]*)?[ \t]*=[\s(\\]*([\w\x80-\xff.]+)[ \t)]*(?=[#;\r\n])")
_STAR = re.compile(rb"from[ \t]+([\w\x80-\xff.]+)[\s\\]+import[\s\\]*\*")

# Each of these, followed by a word, is a key of the index. The bare word is the key for the files that mention it.
DEFINES_CLASS = b"="  # the files that define a class of this name
PASSED_ON_AS = b">"  # the names under which its contents are available too: aliases, subclasses, star importers
DERIVED_FROM = b"<"  # the reverse
HELD_BY = b"/"  # the folders that hold a module or folder of this name


def _normalised(source: bytes) -> bytes:
    """The source with its identifiers as the parser will spell them."""
    if source.isascii():
        return source
    from importlib.util import decode_source
    from unicodedata import normalize

    try:
        return normalize("NFKC", decode_source(source)).encode()
    except (SyntaxError, ValueError, LookupError):
        return source  # it will not parse either


def _renamings(tokens: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    for _ in range(tokens.count(b"as") - (tokens[-1:] == [b"as"])):
        position = tokens.index(b"as", position) + 1
        yield tokens[position - 2], tokens[position]


def _star_sources(path: str, source: bytes) -> Iterator[bytes]:
    for module in _STAR.findall(source):
        package = paths.base_name("/".join(path.split("/")[: -len(module)]))
        yield module.rpartition(b".")[2] or os.fsencode(package)


def scan(path: str, source: bytes) -> tuple[set[bytes], list[tuple[bytes, bytes]]]:
    """The keys that lead to a file, and the pairs (name, name that it is passed on as)."""
    source = _normalised(source)
    tokens = source.translate(_WORD_BYTES).split()
    keys = set(tokens)
    links: list[tuple[bytes, bytes]] = []
    for name, bases in _CLASS.findall(source) if b"class" in keys else ():
        keys.add(DEFINES_CLASS + name)
        links += [(base, name) for base in bases.translate(_WORD_BYTES).split()]
    if b"as" in keys:
        links += _renamings(tokens)
    links += [(value.rpartition(b".")[2], name) for name, value in _ALIAS.findall(b"\n" + source + b"\n")]
    if b"import *" in source or b"import*" in source:
        links += [(module, os.fsencode(paths.module_name(path))) for module in _star_sources(path, source)]
    return keys, links


def holders(path: str) -> Iterator[tuple[bytes, bytes]]:
    """(name, the folder that holds it) for a file and each folder around it."""
    for folder in paths.ancestors(path):
        yield os.fsencode(paths.stem(path)), os.fsencode(folder)
        path = folder
