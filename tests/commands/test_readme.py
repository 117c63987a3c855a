"""The README's examples, played on the fixture, and the links of the manual."""

import re
import shutil
from pathlib import Path

import pytest

from spike_hooks.demo.script import SCENES

ROOT = Path(__file__).parents[2]
FILES_OF = {scene.title: scene.files for scene in SCENES}
# The edits that the prose describes before each example.
EDITS = [{}, FILES_OF["Inlined, legacy.py forgotten"], FILES_OF["A fix whose test fails without it"]]


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{11}\b", "<commit>", text)


def test_examples_print_what_the_readme_shows(workspace):
    shutil.copytree(ROOT / "fixtures/spike_symbols", workspace.root, dirs_exist_ok=True)
    workspace.commit({})
    examples = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    for edit, example in zip(EDITS, examples, strict=True):
        workspace.write(edit)
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", example, re.MULTILINE):
            printed = workspace.run("sh", "-c", f"exec 2>&1; {command}").stdout
            if "in the background" in printed:  # a machine too busy for the default `wait`
                workspace.receipts()
                printed = "spike-hooks: " + workspace.spike("show").stdout
            assert without_ids(shown) in without_ids(printed)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]
