"""Types and docstrings are left out of the comparison, unless they changed and the program reads them."""

import re
from collections import defaultdict

from spike_hooks.change.equal.module import Inert, Module
from spike_hooks.change.equal.rewrite import Rewrite, Subject

_Texts = list[tuple[Module, Inert]]


def _subject(module: Module, inert: Inert) -> Subject:
    """It holds no path, so that it outlasts a move."""
    return inert.kind, (module.owner(inert.owner) if inert.owner else ()) or (module.path,)


def find_read(rewrite: Rewrite) -> None:
    for old_path, new_path in rewrite.new_path.items():
        sides: defaultdict[Subject, tuple[_Texts, _Texts]] = defaultdict(lambda: ([], []))
        for side, module in enumerate((rewrite.base.module(old_path), rewrite.patch.module(new_path))):
            for inert in module.inert if module else ():
                if module and inert.kind:
                    sides[_subject(module, inert)][side].append((module, inert))
        changed = {subject: texts for subject, texts in sides.items() if _text(texts[0]) != _text(texts[1])}
        for tree in (rewrite.base, rewrite.patch):
            tree.search(owner[0] for kind, owner in changed if owner[0].isidentifier())
        rewrite.read.update(subject for subject, texts in changed.items() if _matters(subject[0], *texts))


def _text(texts: _Texts) -> str:
    found = (module.content[inert.start : inert.end] for module, inert in texts)
    return b"\n".join(found).decode(errors="replace").replace("\r\n", "\n")


def _matters(kind: str, old: _Texts, new: _Texts) -> bool:
    if kind == "docstring" and not (old and _examples(_text(old)) <= _examples(_text(new))):
        return bool(old)  # A new docstring is like the wording of a new message.
    return any(module.is_read(inert) for module, inert in [*old[:1], *new[:1]])


def _examples(docstring: str) -> set[tuple[str, str]]:
    """They may be tests."""
    if ">>>" not in docstring:
        return set()
    from doctest import DocTestParser  # slow to import

    text = re.sub(r"""^\w*['"]+|('{3}|"{3})$""", "", docstring)
    try:
        return {(example.source, example.want.strip()) for example in DocTestParser().get_examples(text)}
    except ValueError:
        return {(text, "")}


def is_skipped(rewrite: Rewrite, module: Module, inert: Inert | None) -> bool:
    return inert is not None and not (inert.kind and rewrite.read and _subject(module, inert) in rewrite.read)


def code(rewrite: Rewrite, module: Module) -> bytes:
    """A file with spaces in place of all that is inert or hidden, so that offsets and lines stay."""
    content = bytearray(module.content)
    skipped = [(inert.start, inert.end) for inert in module.inert if is_skipped(rewrite, module, inert)]
    for start, end in (*skipped, *rewrite.hidden[module]):
        content[start:end] = re.sub(rb"[^\r\n]", b" ", content[start:end])
    return bytes(content)
