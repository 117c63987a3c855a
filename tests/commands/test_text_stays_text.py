"""Whatever a branch, path or test is called, no output format reads it as markup."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from spike_hooks.model import ToRead
from spike_hooks.render.output import annotation, printable, show, show_json
from spike_hooks.render.tables import markdown_table
from spike_hooks.render.vet import vetting_markdown
from spike_hooks.vet.results import Assessment, BranchResult, Vetting

PIECES = [*"\\`*_[]()<>|~&#!@$%:,;-+=\"' \n\r\x1b\x9b\u202eaé1", "://", "www.", "&lt;", "<b>", "::"]
hostile_text = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


@seeded
@given(hostile_text)
def test_markdown_cell_renders_as_the_text_itself(text):
    table = "\n".join(markdown_table(["a", "b"], [[f"x{text}x", "end"]]))
    cells = [token.children for token in MarkdownIt().enable(["table", "strikethrough"]).parse(table) if token.children]
    assert {child.type for cell in cells for child in cell} == {"text"}
    shown = ["".join(child.content for child in cell).replace("\u200b", "") for cell in cells]
    assert shown == ["a", "b", printable(f"x{text}x"), "end"]


@seeded
@given(hostile_text)
def test_annotation_stays_one_command_with_its_own_properties(text):
    line = annotation("error", text, text, f"p{text}")
    _, command, _ = line.split("::", 2)
    assert [field.partition("=")[0] for field in command.split(",")] == ["error file", "line", "title"]
    assert "\n" not in line
    assert "\r" not in line


@seeded
@given(hostile_text)
def test_terminal_text_has_no_control_character(text):
    assert printable(text).isprintable()


@pytest.mark.parametrize("text", ["::error::x", " \t::stop-commands::x", "\u200b:\u200b:error::x", "a ##[error]x"])
def test_no_text_starts_a_workflow_command(text, capsys):
    show([text, annotation("notice", "ours", "fine")])
    show_json(text)
    line, ours, as_json = capsys.readouterr().out.splitlines()
    assert not line.replace("\u200b", "").lstrip().startswith("::")
    assert "##[" not in line + as_json
    assert (ours, json.loads(as_json)) == ("::notice title=ours::fine", text)


@seeded
@given(hostile_text)
def test_code_in_a_places_sentence_renders_as_that_code_in_markdown(text):
    code = f"{text}x"
    place = ToRead("a.py", 1, 1, "unproven", f"try `{code}` here", variant={"from": "y", "to": code}, claim=text)
    branch = BranchResult("b", Assessment("review", "", read=(place,), changed_lines=1))
    blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(
        "\n".join(vetting_markdown(Vetting("", "", (branch,), ())))
    )
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline"}
    assert next(token.content for token in inline if token.type == "code_inline") == printable(code)
