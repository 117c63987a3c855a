"""The examples of the README and the guides, played on the fixture, and the links of the manual."""

import os
import re
import shutil
from pathlib import Path

import pytest
from workspace import require

from spike_hooks.demo.script import BRANCHES, SCENES, TURNS

ROOT = Path(__file__).parent.parent
FILES_OF = {scene.title: scene.files for scene in SCENES}
FLOOR = FILES_OF["A fix whose test fails without it"]
COMMIT = r"\b[0-9a-f]{10,11}\b"
THOUSANDS = """
    import unittest

    from app.notify import format_quote


    class NotifyTest(unittest.TestCase):
        def test_thousands(self):
            self.assertEqual(format_quote(1000), "Total: 1,100.00")
"""
AGENT = """#!/bin/sh
case $(cat) in
*zero*) sed -i.old 's/return apply_tax(net)/return apply_tax(max(net, 0))/' app/pricing.py ;;
*) sed -i.old 's/:.2f/:,.2f/' app/notify.py ;;
esac
rm app/*.old
"""


@pytest.fixture
def shop(workspace):
    shutil.copytree(ROOT / "fixtures/spike_symbols", workspace.root, dirs_exist_ok=True)
    workspace.commit({})
    return workspace


@pytest.fixture
def branches(shop):
    for branch in BRANCHES:
        shop.git("switch", "-qc", branch.name, "main")
        shop.stage(branch.files)
        shop.git("commit", "-qm", branch.subject)
    shop.git("switch", "-q", "main")
    return shop


def examples(page):
    return re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def play(workspace, example, commits=None, env=None):
    """Each command must print what is shown. `...` stands for any text, and a commit's id for the real one."""
    commits = {} if commits is None else commits

    def real_id(found):
        return commits[found[0]]

    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", example, re.MULTILINE):
        typed = re.sub(COMMIT, real_id, command)
        printed = workspace.run("sh", "-c", f"exec 2>&1; {typed}", env=env).stdout
        printed = re.sub(r"(?m)^spike-hooks: .* \.\.\.\n", "", printed)  # progress, which a terminal overwrites
        if "in the background" in printed:  # a machine too busy for the default `wait`
            workspace.receipts()
            printed = "spike-hooks: " + workspace.spike("show").stdout
        pattern = ".*?".join(f"({COMMIT})".join(map(re.escape, re.split(COMMIT, it))) for it in shown.split("..."))
        found = re.search(pattern, f"\n{printed}", re.DOTALL)
        assert found and "internal error" not in printed, f"$ {command}\n{printed}"
        commits |= zip(re.findall(COMMIT, shown), found.groups(), strict=True)


def test_readme(shop):
    for edit, example in zip([{}, *(files for _, files in TURNS)], examples("README.md"), strict=True):
        shop.write(edit)
        play(shop, example)


def test_gating_a_workspace(shop):
    edits = [{}, FILES_OF["Inlined, legacy.py forgotten"], FLOOR, {"harness/run-tests": "#!/bin/sh\nexit 0\n"}]
    for edit, example in zip(edits, examples("docs/guides/gate.md"), strict=True):
        shop.write(edit)
        play(shop, example)


def test_vetting_branches(branches):
    require(shutil.which("bwrap"), "bubblewrap")
    for example in examples("docs/guides/vet.md"):
        play(branches, example)
    assert "agent/floor-and-more" in branches.read("../vet.html")


def test_running_a_spike(shop, tmp_path):
    shop.stage(
        {"app/notify.py": shop.read("app/notify.py").replace(":.2f", ":,.2f"), "tests/test_notify.py": THOUSANDS}
    )
    shop.git("commit", "-qm", "Fix the total of large quotes, which lacked separators")
    shop.stage(FLOOR)
    shop.git("commit", "-qm", "Fix quotes below zero, which refunds could cause")
    (tmp_path / "my-agent").write_text(AGENT)
    (tmp_path / "my-agent").chmod(0o755)
    commits = {}
    for example in examples("docs/guides/spike.md"):
        play(shop, example, commits, {"PATH": f"{os.environ['PATH']}{os.pathsep}{tmp_path}"})


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{file}#{anchor}"
