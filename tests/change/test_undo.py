"""However two versions are lined up, undoing nothing gives the new one and undoing everything gives the old."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spike_hooks.change.align import align
from spike_hooks.change.undo import undo_edits
from spike_hooks.record.trial import edited
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.statements import read_source

SIMPLE = st.sampled_from(["f(a)", "f(b)", "g(a)", "x = f(a)", "x = g(b)", "return x", "return y"])
BLOCKS = st.recursive(
    st.lists(SIMPLE, min_size=1, max_size=3),
    lambda inner: st.lists(SIMPLE | st.tuples(st.sampled_from("ab"), inner, st.none() | inner), min_size=1, max_size=4),
    max_leaves=8,
)


def python(block, indent=" "):
    lines = []
    for statement in block:
        if isinstance(statement, str):
            lines.append(indent + statement)
            continue
        condition, body, other = statement
        words = ("try:", "except E:") if condition == "b" and other else (f"if {condition}:", "else:")
        lines += [indent + words[0], python(body, indent + " ")]
        lines += [indent + words[1], python(other, indent + " ")] if other else []
    return "\n".join(lines)


def braces(block):
    return "\n".join(
        it
        if isinstance(it, str)
        else f"if ({it[0]}) {{\n{braces(it[1])}\n}}" + (f" else {{\n{braces(it[2])}\n}}" if it[2] else "")
        for it in block
    )


PROGRAMS = {
    "a.py": lambda block: f"def main():\n{python(block)}\n",
    "a.ts": lambda block: f"export function main() {{\n{braces(block)}\n}}\n",
    "a.go": lambda block: f"package a\n\nfunc main() {{\n{braces(block)}\n}}\n",
}


def every(pairs):
    return [it for pair in pairs for it in (pair, *(inner for block in pair.blocks.values() for inner in every(block)))]


def read(path, content):
    return read_source(language_of(path).dialect.dialect_of(path, content), path, content, content)


def outline(statements):
    """An `if True:` stands for a head that was taken away."""
    found = []
    for statement in (it for it in statements if it.is_code):
        blocks = [outline(block.statements) for block in statement.blocks]
        found += blocks[0] if statement.term.words == ["if", "True", ":"] else [(statement.term.words, blocks)]
    return found


@pytest.mark.parametrize("path", PROGRAMS)
@settings(derandomize=True, deadline=None, max_examples=200, database=None, report_multiple_bugs=False)
@given(old=BLOCKS, new=BLOCKS)
def test_round_trip(path, old, new):
    before, after = read(path, PROGRAMS[path](old).encode()), read(path, PROGRAMS[path](new).encode())
    pairs = align(before.module.statements, after.module.statements)
    assert undo_edits(after, pairs, set()) == []
    undone = edited(after.content, undo_edits(after, pairs, {pair for pair in every(pairs) if pair.is_changed}))
    assert read(path, undone), undone.decode()
    assert outline(read(path, undone).module.statements) == outline(before.module.statements), undone.decode()
