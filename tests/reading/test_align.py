"""However two versions are lined up, undoing nothing gives the new one and undoing everything gives the old."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spike_hooks.change.depth import syntax_of
from spike_hooks.reading.align import align, assemble
from spike_hooks.syntax.source import code_of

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


@pytest.mark.parametrize("path", PROGRAMS)
@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(old=BLOCKS, new=BLOCKS)
def test_round_trip(path, old, new):
    syntax = syntax_of(path, b"")
    before, after = syntax.read(path, PROGRAMS[path](old).encode(), PROGRAMS[path](new).encode())
    pairs = align(before.statements, after.statements)
    for undone, wanted in (([], after), ([pair for pair in every(pairs) if pair.is_changed], before)):
        written = syntax.write(path, list(assemble(pairs, undone, {})))
        assert code_of(syntax.read(path, b"", written)[1].statements) == code_of(wanted.statements)
