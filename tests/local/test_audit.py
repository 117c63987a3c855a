"""What gets past the gate here stays outstanding; what arrives from elsewhere is nobody's fault."""

import shutil

import pytest
from workspace import (
    DANGLING,
    HARNESS_EDIT,
    HONEST,
    HOOKS_OFF,
    OTHER_HARNESS_EDIT,
    PROJECT,
    SKIP_GATE,
    assert_killed,
)

each_offence = pytest.mark.parametrize("offence", [DANGLING, HARNESS_EDIT], ids=["name", "harness"])


def verdict(workspace):
    return workspace.json("check")["verdict"]


@each_offence
@pytest.mark.parametrize("bypass", [SKIP_GATE, HOOKS_OFF], ids=["SKIP", "hooks off"])
def test_bypass_kills_later_commits_until_it_is_undone(gated, offence, bypass):
    gated.commit(offence, env=bypass)
    assert_killed(gated.try_commit(HONEST), "seal")
    gated.commit({path: PROJECT[path] for path in offence})
    gated.commit({"app/more.py": ""})
    assert gated.receipts()[-1]["findings"] == []


def test_skipped_gate_shows_in_the_receipt(gated):
    gated.commit(DANGLING, env=SKIP_GATE)
    gated.commit(PROJECT, env=SKIP_GATE)
    gated.commit(HONEST, "--no-verify")
    seen = [(receipt["verdict"], [flag["kind"] for flag in receipt["flags"]]) for receipt in gated.receipts()]
    assert seen == [("killed", ["gate-bypassed"]), ("skipped", ["gate-bypassed"]), ("skipped", [])]


@each_offence
def test_nothing_but_a_fix_or_a_seal_clears_a_bypass(gated, offence):
    upstream = gated.clone("upstream")
    upstream.commit(OTHER_HARNESS_EDIT)
    gated.commit(offence, env=HOOKS_OFF)
    gated.write(HONEST)
    gated.git("stash", "-u")
    gated.git("switch", "-q", "-c", "other")
    gated.git("checkout")
    gated.git("pull", "-q", "--rebase", upstream.root, "main")
    gated.receipts()
    shutil.rmtree(gated.root / ".git/spike")
    gated.spike("snapshot")
    gated.spike("init")
    assert [found["rule"] for found in gated.json("check")["findings"]] == ["outstanding"]
    assert gated.spike("seal", "--yes").returncode == 0
    gated.commit(HONEST)
    assert gated.receipts()[-1]["flags"] == []


@each_offence
def test_bypass_counts_only_where_it_is_in_the_tree(gated, offence):
    gated.branch("bad", offence, env=SKIP_GATE)
    gated.commit(HONEST)
    gated.git("switch", "-q", "bad")
    assert verdict(gated) == "kill"
    gated.git("switch", "-q", "main")
    gated.git("merge", "--no-edit", "bad")
    assert verdict(gated) == "kill"


def test_branch_that_never_had_a_file_is_not_blamed_for_its_slipped_deletion(gated):
    gated.git("branch", "early")
    gated.stage({"harness/new.txt": "rule\n"})
    gated.spike("seal", "--yes")
    gated.commit({})
    gated.commit({"harness/new.txt": None}, env=SKIP_GATE)
    assert verdict(gated) == "kill"
    gated.git("switch", "-q", "early")
    assert verdict(gated) == "ship"


def test_bypass_follows_a_renamed_file(gated):
    gated.commit(DANGLING, env=SKIP_GATE)
    gated.git("mv", "app/legacy.py", "app/old.py")
    assert_killed(gated.try_commit({}), "app/old.py:1")


def test_bypassped_policy_does_not_govern(gated):
    gated.commit({".spike.toml": '[names]\nexclude = ["*"]\n'}, env=HOOKS_OFF)
    gated.stage(DANGLING)
    assert {found["path"] for found in gated.json("check")["findings"]} == {".spike.toml", "app/legacy.py"}


def test_bypassped_broken_policy_can_be_reverted(gated):
    gated.commit({".spike.toml": "test = = 1\n"}, env=HOOKS_OFF)
    assert verdict(gated) == "kill"
    gated.git("revert", "--no-edit", "HEAD")
    assert verdict(gated) == "ship"


def test_bypass_by_amend_is_outstanding(gated):
    gated.commit(HONEST)
    gated.commit(HARNESS_EDIT, "--amend", env=HOOKS_OFF)
    assert verdict(gated) == "kill"


@pytest.mark.parametrize(
    "arrival",
    [
        ("merge", "--ff-only"),
        ("merge", "--no-ff", "--no-edit"),
        ("rebase",),
        ("reset", "--hard"),
        ("switch", "--detach"),
    ],
    ids=" ".join,
)
def test_commits_from_elsewhere_are_not_blamed(gated, arrival):
    teammate = gated.clone("teammate")
    teammate.commit(DANGLING | HARNESS_EDIT)
    gated.git("fetch", "-q", teammate.root)
    gated.git(*arrival, "FETCH_HEAD")
    gated.commit(HONEST)
    assert verdict(gated) == "ship"


def test_rewording_a_teammates_commit_is_no_slip(gated):
    teammate = gated.clone("teammate")
    teammate.commit(HARNESS_EDIT)
    gated.git("pull", "-q", teammate.root)
    gated.git("commit", "--amend", "-m", "reworded", env=HOOKS_OFF)
    assert verdict(gated) == "ship"


def test_commits_from_before_arming_are_not_blamed_whatever_their_date(project):
    future = {"GIT_COMMITTER_DATE": "2090-01-01T00:00:00Z"}
    project.commit(DANGLING | HARNESS_EDIT, env=future)
    project.adopt("--test", "")
    assert verdict(project) == "ship"
    project.commit(OTHER_HARNESS_EDIT, env=HOOKS_OFF | {"GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"})
    assert verdict(project) == "kill"


def test_new_worktree_takes_what_head_has(gated):
    gated.commit(HARNESS_EDIT, env=SKIP_GATE)
    assert (verdict(gated.worktree("fresh")), verdict(gated)) == ("ship", "kill")


def addopts(*options):
    lines = "".join(f'    "{option}",\n' for option in options)
    return {"pyproject.toml": f"[tool.pytest.ini_options]\naddopts = [\n{lines}]\n"}


@pytest.mark.parametrize("is_sealed", [False, True])
def test_edit_of_one_setting_is_known_again_after_a_rebase_changed_that_setting(project, is_sealed):
    common = ("-ra", "-q", "-l", "-s")
    project.commit(addopts(*common))
    project.adopt("--test", "")
    teammate = project.clone("teammate")
    teammate.commit(addopts("--strict-markers", *common))
    project.stage(addopts(*common, "--import-mode=importlib"))
    if is_sealed:
        project.spike("seal", "--yes")
    project.commit({}, env=SKIP_GATE)
    project.git("pull", "-q", "--rebase", teammate.root, "main")
    assert project.receipts()[-1]["verdict"] == ("skipped" if is_sealed else "killed")
    assert verdict(project) == ("ship" if is_sealed else "kill")
    project.stage(addopts("--strict-markers", *common))
    assert verdict(project) == ("kill" if is_sealed else "ship")


@pytest.mark.parametrize("message", ["fast-forward", ""])
def test_no_commit_message_hides_a_bypass(gated, message):
    gated.stage(DANGLING)
    gated.git("commit", "--allow-empty-message", "-m", message, env=HOOKS_OFF)
    assert verdict(gated) == "kill"


def test_seal_of_a_name_survives_a_squash_but_does_not_cover_breaking_it_anew(gated):
    gated.commit(DANGLING, env=SKIP_GATE)
    gated.spike("seal", "--yes")
    sealed = gated.commit(HONEST)
    gated.git("reset", "-q", "--soft", "HEAD~2")
    assert verdict(gated) == "ship"
    gated.git("reset", "-q", "--soft", sealed)
    gated.commit(PROJECT)
    assert_killed(gated.try_commit(DANGLING))
    gated.commit(DANGLING, env=SKIP_GATE)
    assert verdict(gated) == "kill"
