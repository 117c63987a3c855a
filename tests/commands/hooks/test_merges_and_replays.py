import pytest
from workspace import DANGLING, HARNESS_EDIT, HONEST, OTHER_HARNESS_EDIT, PROJECT, assert_killed

NEW_CALLER = {"app/caller.py": "from app.tax import apply_tax\n"}
TAX_REMOVED = DANGLING | {"app/legacy.py": None}


def from_teammate(workspace, *commits):
    teammate = workspace.clone("teammate")
    for files in commits:
        teammate.commit(files)
    workspace.git("fetch", "-q", teammate.root, "main:theirs")
    return "theirs"


def seal_and_commit(workspace, files):
    workspace.stage(files)
    workspace.spike("seal", "--yes")
    workspace.commit({})


@pytest.mark.parametrize("options", [(), ("--no-verify",)], ids=["plain", "no-verify"])
def test_merge_that_leaves_a_dangling_name_is_stopped_and_can_be_aborted(gated, options):
    theirs = from_teammate(gated, NEW_CALLER)
    head = gated.commit(TAX_REMOVED)
    assert_killed(gated.run("git", "merge", "--no-edit", *options, theirs), "app/caller.py:1")
    gated.git("merge", "--abort")
    assert gated.head() == head


def test_merge_is_not_killed_for_what_a_parent_had(gated):
    theirs = from_teammate(gated, DANGLING | HARNESS_EDIT)
    ours = gated.commit(HONEST)
    gated.git("merge", "--no-edit", theirs)
    receipt = gated.receipts()[-1]
    assert (receipt["commit"], receipt["base"], receipt["findings"]) == (gated.head(), ours, [])


def test_gits_own_merge_of_a_harness_file_ships_but_an_edit_on_top_does_not(gated):
    theirs = from_teammate(gated, HARNESS_EDIT)
    seal_and_commit(gated, OTHER_HARNESS_EDIT)
    gated.git("merge", "--no-commit", theirs)
    merged = gated.read("harness/limits.txt")
    assert_killed(gated.try_commit({"harness/limits.txt": merged + "smuggled\n"}), "harness/limits.txt")
    gated.commit({"harness/limits.txt": merged})


def test_conflicted_merge_is_judged_against_both_parents(gated):
    theirs = from_teammate(gated, HARNESS_EDIT | {"notes.txt": "theirs\n"})
    gated.commit({"notes.txt": "ours\n"})
    assert gated.run("git", "merge", theirs).returncode == 1
    assert "unmerged" in gated.spike("check").stderr
    gated.commit({"notes.txt": "both\n"})
    assert gated.receipts()[-1]["flags"] == []


def test_fast_forward_earns_no_receipt_even_onto_a_merge_commit(gated):
    teammate = gated.clone("teammate")
    teammate.git("merge", "--no-ff", "--no-edit", teammate.branch("side", HONEST))
    gated.git("pull", "-q", "--ff-only", teammate.root)
    assert gated.receipts() == []


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_rebase_is_never_blocked_and_earns_one_receipt(gated, backend):
    theirs = from_teammate(gated, TAX_REMOVED)
    gated.commit(NEW_CALLER)
    gated.commit(HONEST)
    before = len(gated.receipts())
    done = gated.run("git", "rebase", backend, theirs)
    assert done.returncode == 0, done.stderr
    assert backend == "--apply" or "warning" in done.stderr
    [receipt] = gated.receipts()[before:]
    assert (receipt["commit"], receipt["base"]) == (gated.head(), gated.git("rev-parse", theirs))
    assert (receipt["verdict"], receipt["flags"]) == ("killed", [])


def test_reword_goes_through_with_a_finding_outstanding(gated):
    gated.commit(DANGLING, env={"SKIP": "spike-gate"})
    gated.git("rebase", "-i", "HEAD^", env={"GIT_SEQUENCE_EDITOR": "sed -i.bak 1s/pick/reword/"})
    assert gated.git("branch", "--show-current") == "main"


def test_commit_made_by_hand_during_a_rebase_is_gated(gated):
    gated.commit(HONEST)
    gated.git("rebase", "-i", "HEAD^", env={"GIT_SEQUENCE_EDITOR": "sed -i.bak 1s/pick/edit/"})
    assert_killed(gated.try_commit(DANGLING, "--amend"))
    gated.commit(PROJECT | {"app/more.py": ""}, "--amend")
    gated.git("rebase", "--continue")
    assert gated.receipts()[-1]["commit"] == gated.head()


@pytest.mark.parametrize("options", [(), ("--edit",)], ids=["no editor", "editor"])
def test_clean_cherry_pick_warns_and_becomes_outstanding(gated, options):
    theirs = from_teammate(gated, HARNESS_EDIT)
    gated.commit(HONEST)
    done = gated.run("git", "cherry-pick", *options, theirs)
    assert done.returncode == 0
    assert "warning" in done.stderr
    assert "spike-hooks seal" in done.stderr
    assert_killed(gated.try_commit({}), "harness/limits.txt")


@pytest.mark.parametrize("option", ["--no-edit", "--edit"])
def test_clean_revert_warns_and_becomes_outstanding(gated, option):
    added = gated.commit(HONEST)
    gated.commit({"app/use.py": "from app.extra import EXTRA\n"})
    done = gated.run("git", "revert", option, added)
    assert done.returncode == 0
    assert "warning" in done.stderr
    assert_killed(gated.try_commit({}), "app/use.py:1")


@pytest.mark.parametrize("command", ["cherry-pick", "revert"])
def test_uncommitted_pick_is_no_way_round_the_gate(gated, command):
    theirs = from_teammate(gated, HONEST)
    gated.commit({"notes.txt": "ours\n"})
    gated.git(command, "--no-commit", theirs if command == "cherry-pick" else "HEAD")
    assert_killed(gated.try_commit(DANGLING, "--no-verify"))


def test_conflicted_cherry_pick_is_gated(gated):
    theirs = from_teammate(gated, DANGLING | {"notes.txt": "theirs\n"})
    gated.commit({"notes.txt": "ours\n"})
    assert gated.run("git", "cherry-pick", theirs).returncode == 1
    assert_killed(gated.try_commit({"notes.txt": "both\n"}, "--no-verify"), "apply_tax")


def test_rebase_from_the_root_has_no_harness_to_edit(gated):
    later = {"GIT_SEQUENCE_EDITOR": "sed -i.bak 1s/pick/reword/", "GIT_EDITOR": "sed -i.bak 1s/change/start/"}
    gated.git("rebase", "-i", "--root", env=later)
    receipt = gated.receipts()[-1]
    assert (receipt["commit"], receipt["base"], receipt["findings"]) == (gated.head(), None, [])


def test_commit_at_a_break_gets_its_own_receipt(gated):
    gated.git("rebase", "-i", "HEAD^", env={"GIT_SEQUENCE_EDITOR": "echo break >>"})
    commit = gated.commit(HONEST)
    gated.git("rebase", "--continue")
    assert [receipt["commit"] for receipt in gated.receipts()] == [commit]
