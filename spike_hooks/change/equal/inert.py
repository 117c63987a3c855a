"""Types and docstrings are left out of the comparison, unless they changed and the program reads them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from spike_hooks.change.equal.module import Module
from spike_hooks.change.equal.parsed import Inert
from spike_hooks.change.equal.rewrite import Rewrite, Subject

_Texts = list[tuple[Module, Inert]]


def _subject(module: Module, inert: Inert) -> Subject:
    owner = inert.owner or module.root
    is_statement = owner is not module.root and not module.title(owner)  # as `from __future__ import annotations`
    return owner.type if is_statement else inert.kind, module.owner(owner)


def find_read(rewrite: Rewrite) -> None:
    changed = [it for old, new in rewrite.files() for it in _changed(old, new)]
    for tree in (rewrite.base, rewrite.patch):
        tree.search(name for (_, owner), _, _ in changed for name in owner[:1])
    for subject, before, after in changed:
        if _matters(subject[0], before, after):
            rewrite.read.update((module.path, subject) for module, _ in (*before, *after))


def _changed(old: Module | None, new: Module | None) -> Iterator[tuple[Subject, _Texts, _Texts]]:
    sides: defaultdict[Subject, tuple[_Texts, _Texts]] = defaultdict(lambda: ([], []))
    for side, module in enumerate((old, new)):
        for inert in module.inert if module else ():
            if module and inert.kind:
                sides[_subject(module, inert)][side].append((module, inert))
    for (kind, owner), (before, after) in sides.items():
        module, inert = (before or after)[0]
        # What comes or goes as a whole has nothing to differ from. But the annotations of a class may be its fields.
        is_kept = old and new and owner in old.by_owner and owner in new.by_owner
        is_field = kind == "types" and inert.owner and inert.owner.type in module.CLASSES
        if (is_kept or is_field) and _text(before) != _text(after):
            yield (kind, owner), before, after


def _text(texts: _Texts) -> str:
    found = (module.content[inert.start : inert.end] for module, inert in texts)
    return b"\n".join(found).decode(errors="replace").replace("\r\n", "\n")


def _matters(kind: str, old: _Texts, new: _Texts) -> bool:
    if kind == "docstring" and not _examples(_text(old)) <= _examples(_text(new)):
        return True
    by_owner = {inert.owner: (module, inert) for module, inert in (*old, *new)}
    return any(module.is_read(inert) or module.tree.lacks_files for module, inert in by_owner.values())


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
    return inert is not None and not (
        inert.kind and rewrite.read and (module.path, _subject(module, inert)) in rewrite.read
    )


def code(rewrite: Rewrite, module: Module) -> bytes:
    """A file with spaces in place of all that is inert or hidden, so that offsets and lines stay."""
    content = bytearray(module.content)
    skipped = [(inert.start, inert.end) for inert in module.inert if is_skipped(rewrite, module, inert)]
    for start, end in (*skipped, *rewrite.hidden[module]):
        content[start:end] = re.sub(rb"[^\r\n]", b" ", content[start:end])
    return bytes(content)
