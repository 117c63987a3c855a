"""The gate judges exactly what each form of `git commit` would record."""

import os

import pytest
from workspace import DANGLING, HARNESS_EDIT, HONEST, PROJECT, PROVEN_FIX, Workspace, assert_killed, wait_for

from spike_hooks.render.gate import still_checking


def test_dangling_name_stops_the_commit_and_says_where(gated):
    head = gated.head()
    assert_killed(gated.try_commit(DANGLING), "app/legacy.py:1: ", "apply_tax")
    assert gated.head() == head
    assert gated.git("status", "--short") == "M  app/tax.py"


def test_harness_edit_stops_the_commit_and_points_to_the_owner(gated):
    assert_killed(gated.try_commit(HARNESS_EDIT), "harness/limits.txt:1: ", "ask the owner", "spike-hooks seal")


def test_no_verify_is_stopped_too(gated):
    assert_killed(gated.try_commit(DANGLING, "--no-verify"), "apply_tax")


def test_commit_all_judges_unstaged_edits(gated):
    gated.write(DANGLING)
    assert_killed(gated.run("git", "commit", "-am", "all"), "apply_tax")
    assert gated.read("app/tax.py") == DANGLING["app/tax.py"]


def test_commit_path_judges_that_path_alone(gated):
    gated.stage(DANGLING | {"app/legacy.py": "TOTAL = 1.1\n"})
    assert_killed(gated.run("git", "commit", "-m", "half", "app/tax.py"), "apply_tax")
    gated.git("commit", "-m", "other half", "app/legacy.py")


def test_half_staged_file_is_judged_as_staged(gated):
    gated.stage(DANGLING)
    gated.write({"app/tax.py": PROJECT["app/tax.py"]})
    assert_killed(gated.run("git", "commit", "-m", "broken as staged"))
    gated.stage(HONEST)
    gated.write(DANGLING)
    gated.git("commit", "-m", "sound as staged")
    assert gated.read("app/tax.py") == DANGLING["app/tax.py"]


def test_intent_to_add_is_not_part_of_the_commit(gated):
    gated.stage({"app/use.py": "from app.extra import EXTRA\n"})
    gated.write(HONEST)
    gated.git("add", "-N", "app/extra.py")
    assert_killed(gated.run("git", "commit", "-m", "forgot a file"), "app/use.py:1")


def test_amend_is_gated(gated):
    gated.commit(HONEST)
    assert_killed(gated.try_commit(DANGLING, "--amend"), "apply_tax")


def test_deletion_only_commit_is_gated(gated):
    assert_killed(gated.try_commit({"app/tax.py": None}), "app/legacy.py:1")
    gated.commit({"app/legacy.py": None})


def test_commit_from_a_subfolder(gated):
    gated.stage(DANGLING)
    assert_killed(gated.run("git", "-C", "app", "commit", "-m", "inside"), "app/legacy.py:1")


def test_commit_with_relative_git_dir_and_work_tree(gated):
    gated.stage(DANGLING)
    outside = Workspace(gated.root.parent)
    assert_killed(outside.run("git", "--git-dir=repo/.git", "--work-tree=repo", "commit", "-m", "outside"), "apply_tax")


def test_check_leaves_the_index_as_it_was(gated):
    gated.stage(DANGLING)
    index = gated.root / ".git/index"
    before = index.read_bytes(), index.stat().st_mtime_ns
    assert gated.spike("check").returncode == gated.spike("check", "--worktree").returncode == 2
    assert (index.read_bytes(), index.stat().st_mtime_ns) == before


def test_first_commit_passes_the_harness_check_but_not_a_dangling_name(workspace):
    workspace.write(PROJECT)
    workspace.spike("init")
    assert_killed(workspace.try_commit(DANGLING), "apply_tax")
    workspace.commit(PROJECT)
    [receipt] = workspace.receipts()
    assert (receipt["base"], receipt["findings"], receipt["flags"]) == (None, [], [])
    assert receipt["verdict"] == "accepted", "its tests fail when its functions are hollow"


def test_detached_head(guarded):
    guarded.git("switch", "-q", "--detach")
    assert_killed(guarded.try_commit(DANGLING))
    guarded.commit(PROJECT | PROVEN_FIX)
    assert [(receipt["verdict"], receipt["label"]) for receipt in guarded.receipts()] == [("accepted", "HEAD")]


def test_linked_worktree_has_its_own_snapshot_and_the_shared_ledger(guarded):
    linked = guarded.worktree("linked")
    (guarded.root / ".git/spike/snapshot.json").unlink()
    assert_killed(linked.try_commit(DANGLING), "apply_tax")
    linked.commit(PROJECT | PROVEN_FIX)
    guarded.git("worktree", "remove", linked.root)
    assert [receipt["verdict"] for receipt in guarded.receipts()] == ["accepted"]


def test_odd_files_and_a_submodule(guarded):
    library = Workspace.create(guarded.root.with_name("library"))
    library.commit({"lib.txt": "shared\n"})
    guarded.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.root, "vendor/library")
    (guarded.root / "app/link.py").symlink_to("pricing.py")
    (guarded.root / "broken link").symlink_to("nowhere")
    guarded.commit(PROVEN_FIX | {"données/été 1.bin": os.urandom(300) + b"\0", 'a "quoted"\nname.txt': "x"})
    assert [receipt["verdict"] for receipt in guarded.receipts()] == ["accepted"]


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)], ids=["sha1", "sha256"])
def test_repository_in_an_awkward_folder(tmp_path, options):
    workspace = Workspace.create(tmp_path / "it's $HOME été", *options)
    workspace.commit(PROJECT)
    workspace.adopt()
    assert_killed(workspace.try_commit(DANGLING), "apply_tax")
    workspace.commit(PROJECT | PROVEN_FIX)
    assert [receipt["verdict"] for receipt in workspace.receipts()] == ["accepted"]


def test_slow_gate_shows_that_it_is_alive(capsys):
    with still_checking():
        wait_for(lambda: "still checking" in capsys.readouterr().err)


def test_python_starts_once_for_the_gate_and_once_to_queue(gated):
    launcher = gated.root / ".git/spike-launcher"
    launcher.write_text(launcher.read_text().replace("    exec ", '    echo "$2" >>.git/starts; exec ', 1))
    gated.commit(HONEST)
    assert gated.read(".git/starts").split() == ["pre-commit", "post-commit"]


def test_refusals_do_not_tell_an_agent_how_to_seal_unasked(gated):
    refusals = gated.try_commit(HARNESS_EDIT).stderr, gated.spike("seal").stderr
    assert all("ask the owner" in text and "--yes" not in text for text in refusals)
