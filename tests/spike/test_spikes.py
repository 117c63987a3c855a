"""Whole spikes, through real commits."""

import platform
import tomllib

import pytest
from workspace import (
    DANGLING,
    FIXED_PRICING,
    HARNESS_EDIT,
    HONEST,
    PROJECT,
    PROVEN_FIX,
    PROVING_TEST,
    UNPROVEN_FIX,
    assert_killed,
    wait_for,
)

TASK = "Inline the tax and delete apply_tax."


def start(workspace, *options):
    return workspace.spike("start", "--hypothesis", "Agents can floor totals", "--label", "floor", *options)


def play(workspace, *attempts):
    for files in attempts:
        workspace.try_commit(files)
        assert workspace.spike("next").returncode == 0


def row(workspace):
    [only] = workspace.json("report")["labels"]
    return only["attempts"], only["accepted"], only["discarded"], only["decision"]


def refusal(done):
    assert done.returncode == 1
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("won", "decision", "advice"), [(4, "adopt", "Widen"), (2, "narrow", "Narrow"), (1, "kill", "Drop")]
)
def test_five_attempts_reach_a_decision(guarded, won, decision, advice):
    start(guarded)
    play(guarded, *[PROVEN_FIX] * won)
    assert row(guarded) == (won, won, 0, "running")
    play(guarded, *[DANGLING] * (5 - won))
    assert row(guarded) == (5, won, 0, decision)
    report = guarded.spike("report").stdout
    for words in ("Agents can floor totals", advice, "small sample"):
        assert words in report
    assert f"| floor | 5 | {won} | 0 |" in guarded.spike("report", "--format", "markdown").stdout


def test_discarded_attempt_means_restart_and_the_new_spike_replaces_the_old(guarded):
    start(guarded)
    play(guarded, UNPROVEN_FIX)
    assert row(guarded) == (1, 0, 1, "restart")
    assert "stop" in refusal(start(guarded))
    guarded.spike("stop")
    start(guarded, "--attempts", "1")
    play(guarded, PROVEN_FIX)
    assert row(guarded) == (1, 1, 0, "adopt")


def test_attempt_is_all_the_work_until_next_and_its_latest_receipt_decides(guarded):
    start(guarded, "--task", TASK, "--attempts", "1")
    assert_killed(guarded.try_commit(DANGLING), "attempt 1")
    assert row(guarded) == (1, 0, 0, "kill")
    kill = guarded.spike("report", "--kill").stdout
    assert kill.splitlines() == [TASK, "unresolved: app/legacy.py:1 apply_tax", "tests exit code: 0"]
    guarded.commit(PROJECT | PROVING_TEST)
    guarded.commit(UNPROVEN_FIX)
    assert guarded.json("report")["attempts"][0]["ref"] is None
    ref = guarded.json("next")["ref"]
    guarded.commit(PROVEN_FIX, "-m", "one too many")
    assert [(receipt["verdict"], receipt["attempt"]["why_not"]) for receipt in guarded.receipts()] == [
        ("killed", None),
        ("failed", None),
        ("accepted", None),
        ("accepted", "past the budget"),
    ]
    assert row(guarded) == (1, 1, 0, "adopt")
    assert guarded.json("report")["attempts"][0]["ref"] == ref


def test_next_judges_what_was_left_uncommitted_and_giving_up_is_a_loss(project):
    start(project, "--attempts", "2", "--judge", "names")
    project.write(UNPROVEN_FIX)
    project.spike("receipt", "--worktree")
    project.write(HARNESS_EDIT)
    assert "attempt 1 of 2 is lost" in project.spike("next").stdout
    assert "nothing was changed" in project.spike("next").stdout
    assert row(project) == (2, 0, 0, "kill")
    assert "unresolved: none; harness edited: harness/limits.txt" in project.spike("report", "--kill").stdout
    start(project)
    assert "latest spike" in refusal(project.spike("report", "--kill"))


def test_rewriting_the_owners_red_test_is_no_win(project):
    project.commit(PROVING_TEST)
    assert "--must-pass" in start(project, "--attempts", "2").stderr
    wrong = {"app/pricing.py": FIXED_PRICING.replace(", 0)", ", 1)")}
    project.write(wrong | {name: text.replace("== 0", "== 1") for name, text in PROVING_TEST.items()})
    assert "edited away" in project.spike("next").stdout
    project.write(UNPROVEN_FIX)
    project.spike("next")
    assert row(project) == (2, 1, 0, "narrow")


def test_work_past_the_clock_is_recorded_and_not_counted(guarded):
    assert "too slow" in start(guarded, "--minutes", "0.01").stderr
    wait_for(lambda: guarded.json("status")["spike"]["seconds_left"] == 0 and row(guarded)[3] != "running")
    guarded.commit(PROVEN_FIX)
    assert guarded.receipts()[-1]["attempt"]["why_not"] == "past the clock"
    assert row(guarded) == (0, 0, 0, "kill")
    assert start(guarded).returncode == 0


def test_stop_counts_unused_attempts_against_the_ratio_with_no_hooks_at_all(project):
    assert "receipt --worktree" in start(project).stderr
    for _ in range(2):
        project.write(PROVEN_FIX)
        project.spike("receipt", "--worktree", "--tokens", "100")
        project.spike("next")
    project.spike("receipt", "HEAD")
    assert "3 of 5 attempts left" in project.spike("status").stdout
    project.spike("stop")
    project.write(PROVEN_FIX)
    assert project.json("receipt", "--worktree")["spike"] is None
    assert row(project) == (2, 2, 0, "narrow")
    assert project.json("report")["labels"][0]["tokens"] == 200


@pytest.mark.parametrize(("files", "expected"), [(UNPROVEN_FIX, (1, 1, 0, "adopt")), (DANGLING, (1, 0, 0, "kill"))])
def test_refactoring_spike(guarded, files, expected):
    start(guarded, "--judge", "names")
    guarded.try_commit(files)
    assert row(guarded) == expected


def test_start_refuses_a_dirty_tree_and_a_flaky_suite_but_not_a_red_one(project, tmp_path):
    project.write(HONEST)
    assert "app/extra.py" in refusal(start(project))
    marker = tmp_path / "ran"
    project.commit({"tests/test_flaky.py": f"def test_once():\n    open({str(marker)!r}, 'x').close()\n"})
    assert "test_once" in refusal(start(project))
    project.commit(PROVING_TEST | {"tests/test_flaky.py": None})
    assert start(project).returncode == 0


def test_rules_are_stored_and_cannot_be_changed(project):
    workflow = """\
        jobs:
          test:
            strategy: {matrix: {py: [2.7, 3.10]}}
            steps:
              - with:
                  python-version: ${{ matrix.py }}
        """
    project.commit({".python-version": f"{platform.python_version()}\r\n", ".github/workflows/ci.yml": workflow})
    done = start(project, "--task", TASK)
    assert platform.python_version() in done.stdout
    assert [line for line in done.stderr.splitlines() if "pins" in line] == [
        f"spike-hooks: warning: python is {platform.python_version()} here, but .github/workflows/ci.yml pins 2.7, 3.10"
    ]
    [file] = project.root.glob(".git/spike/spikes/*/hypothesis.toml")
    rules = tomllib.loads(file.read_text())
    assert rules == rules | {"task": TASK, "base": project.head(), "attempts": 5, "minutes": 90}
    assert "harness/limits.txt" in rules["harness"]
    file.chmod(0o644)
    file.write_text(file.read_text().replace("minutes = 90", "minutes = 900"))
    assert "hypothesis.toml" in refusal(project.spike("report"))


def test_next_loses_nothing_and_leaves_ignored_files_alone(project):
    base = project.commit({".gitignore": "*.env\n", "tracked.txt": "base\n", "hidden.txt": "base\n"})
    project.write({"secret.env": "key\n"})
    start(project)
    committed = project.commit(HONEST)
    project.stage({"app/pricing.py": "staged\n"})
    project.git("rm", "-q", "--cached", "tracked.txt")
    project.git("update-index", "--assume-unchanged", "hidden.txt")
    work = {
        "app/pricing.py": "unstaged\n",
        "new folder/é.txt": "untracked\n",
        ".gitignore": "build/\ntracked.txt\n",
        "build/out": "newly ignored\n",
        "tracked.txt": "ignored now\n",
        "hidden.txt": "assumed unchanged\n",
    }
    project.write(work)
    ref = project.json("next")["ref"]
    assert (project.head(), project.git("status", "--short"), project.read("secret.env")) == (base, "", "key\n")
    assert not (project.root / "new folder").exists()
    assert project.read("hidden.txt") == "base\n"
    assert {path: project.git("show", f"{ref}:{path}") + "\n" for path in work} == work
    assert committed in project.git("rev-list", ref)
    assert "+staged" in project.git("log", "-p", ref)
    assert project.json("next")["ref"] != ref


def test_next_does_not_move_another_branch(project):
    start(project)
    project.git("switch", "-q", "-c", "elsewhere")
    commit = project.commit(HONEST)
    project.spike("next")
    assert (project.git("branch", "--show-current"), project.git("rev-parse", "elsewhere")) == ("main", commit)


def test_next_leaves_the_users_ignored_file_even_if_the_attempt_committed_it(project):
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "mine\n"})
    start(project)
    project.commit({".gitignore": "", "out/.gitignore": "hidden\n", "out/hidden": "x"})
    project.spike("next")
    assert (project.read(".env"), project.git("status", "--short")) == ("mine\n", "")
    assert not (project.root / "out").exists()


def test_next_does_not_move_a_branch_that_another_worktree_has(project):
    start(project)
    project.git("switch", "-q", "--detach")
    project.git("worktree", "add", "-q", "../other", "main")
    project.git("-C", "../other", "commit", "-q", "--allow-empty", "-m", "theirs")
    assert project.spike("next").returncode == 0
    assert project.git("log", "-1", "--format=%s", "main") == "theirs"


def test_second_receipt_for_a_commit_is_no_new_attempt(guarded):
    start(guarded, "--attempts", "2")
    commit = guarded.commit(PROVEN_FIX)
    guarded.spike("next")
    guarded.spike("receipt", commit)
    assert row(guarded) == (1, 1, 0, "running")
