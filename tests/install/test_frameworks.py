"""The manifest and `init`, under the real pre-commit and the real prek."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workspace import DANGLING, HARNESS_EDIT, HONEST, PROJECT, PROVEN_FIX, SKIP_GATE, assert_killed, assert_refused

from spike_hooks.install.files import Document
from spike_hooks.install.framework import configured_stages, with_gate, without_our_hooks

CONFIG = ".pre-commit-config.yaml"
THEIR_CONFIG = """\
# Our linters.
repos:
-   repo: local  # no network needed
    hooks:
    -   id: hello
        name: 'their hook'
        entry: "true"
        language: system
        always_run: true

# About CI.
ci: {autofix_prs: false}
"""
each_framework = pytest.mark.parametrize("framework", ["pre-commit", "prek"])


def manifest_config(published):
    return f"""\
default_install_hook_types: [pre-commit, prepare-commit-msg, post-checkout, post-commit, post-merge, post-rewrite]
default_stages: [pre-commit]
repos:
  - repo: {published.root}
    rev: {published.head()}
    hooks: [{{id: spike-snapshot}}, {{id: spike-gate}}, {{id: spike-receipt}}]
"""


def install(workspace, framework, *options):
    done = workspace.run(framework, "install", *options)
    assert done.returncode == 0, done.stdout + done.stderr


@each_framework
def test_manifest_alone_gives_all_three_hooks(project, published, framework):
    project.stage({CONFIG: manifest_config(published), ".spike.toml": 'test = "python -m pytest -q"\n'})
    install(project, framework)
    adoption = project.try_commit({})
    assert adoption.returncode == 0, adoption.stderr
    assert "had no snapshot" in adoption.stderr
    assert project.json("status")["live"]

    assert_killed(project.try_commit(DANGLING), "app/legacy.py:1")
    assert_killed(project.try_commit(DANGLING, "--no-verify"), "app/legacy.py:1")
    assert_killed(project.try_commit({"app/tax.py": None}), "app/legacy.py:1")
    project.git("reset", "-q", "--hard")

    project.git("switch", "-q", "-c", "fix")
    project.stage(PROVEN_FIX)
    project.write({"app/tax.py": "unstaged work\n"})
    assert "background" in project.run("git", "commit", "-m", "fix").stderr
    assert project.read("app/tax.py") == "unstaged work\n"
    assert [receipt["verdict"] for receipt in project.receipts()] == ["skipped", "accepted"]
    project.git("reset", "-q", "--hard")

    project.git("switch", "-q", "main")
    project.commit({"README.md": "moved on\n"})
    project.git("rebase", "-q", "main", "fix")
    rebased = project.head()
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "fix")
    assert [receipt["commit"] for receipt in project.receipts()[3:]] == [rebased, project.head()]

    project.commit(HARNESS_EDIT, env=SKIP_GATE)
    assert project.receipts()[-1]["flags"][0]["kind"] == "gate-bypassed"
    elsewhere = [
        folder for folder in os.environ["PATH"].split(os.pathsep) if not shutil.which("spike-hooks", path=folder)
    ]
    env = {"PATH": os.pathsep.join(elsewhere)}
    done = project.try_commit(HONEST, env=env)
    assert_killed(done, "harness/limits.txt")
    assert project.run("sh", "-c", done.stderr.split("`")[1] + " --yes", env=env).returncode == 0
    project.commit(HONEST)


@each_framework
def test_range_is_judged_against_its_merge_base(project, published, framework):
    project.commit({CONFIG: manifest_config(published)})
    project.branch("bad", DANGLING)
    project.branch("good", HONEST)
    project.commit(HARNESS_EDIT)
    assert_killed(project.run(framework, "run", "--from-ref", "main", "--to-ref", "bad"), "apply_tax")
    assert project.run(framework, "run", "--from-ref", "main", "--to-ref", "good").returncode == 0


@each_framework
def test_init_joins_an_installed_framework_for_the_pre_commit_stage_only(project, framework):
    project.commit({CONFIG: THEIR_CONFIG})
    install(project, framework, "-t", "pre-commit", "-t", "post-commit")
    hooks = {path.name: path.read_bytes() for path in (project.root / ".git/hooks").iterdir()}
    project.spike("init", "--test", "")
    assert [line for line in project.git("diff", CONFIG).splitlines()[4:] if line.startswith("-")] == []
    assert project.json("init")["written"] == []
    assert project.json("status")["hooks"] == dict.fromkeys(project.json("status")["hooks"], "plain") | {
        "pre-commit": "pre-commit"
    }
    assert "their hook" in project.try_commit({}).stderr
    assert len(project.receipts()) == 1
    assert_killed(project.try_commit(DANGLING), "spike-hooks gate")
    assert_killed(project.try_commit(PROJECT | {CONFIG: THEIR_CONFIG}), CONFIG)
    project.git("reset", "-q", "--hard")
    project.spike("uninstall")
    assert project.read(CONFIG) == THEIR_CONFIG
    assert {path.name: path.read_bytes() for path in (project.root / ".git/hooks").iterdir()} == hooks


def test_init_does_not_switch_on_a_config_that_this_clone_never_installed(project):
    project.commit({CONFIG: THEIR_CONFIG})
    project.spike("init", "--test", "")
    assert "spike-gate" in project.read(CONFIG)
    assert "their hook" not in project.try_commit({}).stderr
    assert_killed(project.try_commit(DANGLING))
    install(project, "pre-commit", "-t", "pre-commit", "-t", "post-commit")
    project.commit(PROJECT | HONEST)
    assert len(project.receipts()) == 2
    project.spike("uninstall")
    assert not list(project.root.glob(".git/hooks/*.legacy"))


def test_init_can_set_pre_commit_up_from_a_repository_and_undo_it(project, published):
    project.spike("init", "--test", "", "--repo", published.root, "--rev", published.head())
    assert project.run("pre-commit", "validate-config", CONFIG).returncode == 0
    assert_killed(project.try_commit(DANGLING), "spike-hooks gate")
    project.git("reset", "-q")
    project.spike("uninstall")
    assert not (project.root / CONFIG).exists()
    assert all(path.suffix == ".sample" for path in (project.root / ".git/hooks").iterdir())


@pytest.mark.parametrize("newline", ["\r\n", "\r"], ids=["CRLF", "CR"])
def test_config_keeps_its_line_endings(project, newline):
    project.commit({CONFIG: THEIR_CONFIG.replace("\n", newline).encode()})
    assert project.json("init")["runner"] == "pre-commit"
    assert b"\n" not in (project.root / CONFIG).read_bytes().replace(newline.encode(), b"")


@pytest.mark.parametrize("config", ["repos: [\n", "- repo: local\n", b"\xff\xfe"])
def test_broken_config_is_refused_before_anything_is_written(project, config):
    project.commit({CONFIG: config})
    assert_refused(project.spike("init"), CONFIG)
    assert project.git("status", "--short") == ""
    assert not (project.root / ".git/hooks/post-commit").exists()


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    indent=st.sampled_from(["", "  ", "    "]),
    gap=st.sampled_from([" ", "   "]),
    before=st.sampled_from(["", "---\n", "# head\nfail_fast: true\n"]),
    between=st.sampled_from(["", "\n", "# note\n"]),
    after=st.sampled_from(["", "\n\n", "# tail\n", "exclude: |\n  ^docs\n"]),
    source=st.sampled_from([None, ("https://example.com/a b#c", "1.10")]),
)
def test_removing_our_entry_undoes_adding_it(indent, gap, before, between, after, source):
    item = f"{indent}-{gap}repo: meta\n{indent} {gap}hooks:\n{indent} {gap}- id: identity\n"
    original = Document(CONFIG, f"{before}repos:\n{item}{between}{item}{after}")
    added = with_gate(original, source)
    assert list(configured_stages(added)) == ["pre-commit"]
    assert without_our_hooks(added) == original
