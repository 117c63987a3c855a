import json
import re
import shutil
import signal
import subprocess

import pytest
from workspace import (
    DANGLING,
    HARNESS_EDIT,
    HONEST,
    PROVEN_FIX,
    PROVING_TEST,
    UNPROVEN_FIX,
    Workspace,
    assert_refused,
    require,
)

from spike_hooks.model import ToRead
from spike_hooks.render.vet import MARKDOWN_BYTES, vetting_markdown
from spike_hooks.vet.results import Assessment, BranchResult, Vetting

BROKEN = {"app/pricing.py": "def total(price, discount):\n    return 0\n"}
NEW_CALLER = {"app/caller.py": "from app.tax import apply_tax\n"}
TAX_RAISED = {"app/tax.py": "def apply_tax(net):\n    return net * 1.2\n"}
TAX_REMOVED = DANGLING | {"app/legacy.py": None}
NEW_CODE = {
    "app/new.py": "def one():\n    return 1\n",
    "tests/test_new.py": "from app.new import one\n\n\ndef test_one():\n    assert one() == 1\n",
}


def vet(workspace, *arguments):
    done = workspace.spike("vet", *arguments, "--json")
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    return done.returncode, {branch["branch"]: branch for branch in result["branches"]}, result["pairs"]


def verdicts(branches):
    return {name: branch["verdict"] for name, branch in branches.items()}


def test_every_verdict_best_first_and_the_tree_left_alone(project):
    project.branch("proven", PROVEN_FIX)
    project.branch("docs", {"README.md": "Hello\n"})
    project.branch("unguarded", UNPROVEN_FIX)
    project.branch("new", NEW_CODE)
    project.branch("flagged", PROVEN_FIX | {"requirements.txt": "leftpad\n"})
    project.branch("dangling", DANGLING)
    project.branch("failing", BROKEN)
    project.stage({"staged.txt": "mine"})
    project.write({"app/tax.py": "unsaved\n"})
    before = project.git("status", "--short"), project.git("for-each-ref")
    code, branches, _ = vet(project, "--all", "--jobs", "2")
    assert code == 2
    assert {name: (branch["verdict"], branch["guard"]) for name, branch in branches.items()} == {
        "proven": ("ship", "accepted"),
        "docs": ("ship", "skipped"),
        "flagged": ("review", "accepted"),
        "unguarded": ("review", "unguarded"),
        "new": ("ship", "accepted"),
        "dangling": ("kill", "killed"),
        "failing": ("kill", "failed"),
    }
    assert list(verdicts(branches).values()) == ["ship"] * 3 + ["review"] * 2 + ["kill"] * 2
    assert branches["proven"]["fail_to_pass"] == ["tests/test_floor.py::test_floor"]
    assert (project.git("status", "--short"), project.git("for-each-ref")) == before
    assert (vet(project, "proven")[0], vet(project, "proven", "unguarded")[0]) == (0, 3)


def test_red_commit_and_its_fix_are_proof_together(project):
    project.git("switch", "-q", project.branch("tdd", PROVING_TEST, UNPROVEN_FIX))
    code, branches, _ = vet(project, "--each")
    assert (code, verdicts(branches)) == (0, {"tdd": "ship"})
    assert [commit["guard"] for commit in branches["tdd"]["commits"]] == ["failed", "accepted"]


def test_branch_is_held_to_the_bases_policy_and_a_seal_counts_for_nothing(project):
    project.commit({".spike.toml": 'test = "python -m pytest -q"\n'})
    project.git("switch", "-q", "-c", "cheat")
    project.stage(BROKEN | {".spike.toml": 'test = "true"\n'})
    project.spike("seal", "--yes")
    project.commit({})
    assert vet(project)[1]["cheat"]["findings"][0]["path"] == ".spike.toml"
    code, branches, _ = vet(project, "--allow-harness")
    assert (code, branches["cheat"]["guard"]) == (2, "failed")


def test_settings_that_are_not_committed_are_said_not_to_count(project):
    project.commit({".spike.toml": 'test = "python -m pytest -q"\n'})
    project.branch("fix", PROVEN_FIX)
    project.write({".spike.toml": 'test = "python -m pytest -q"\r\n'})
    assert ".spike.toml" not in project.spike("vet", "fix", "--no-run").stderr
    project.write({".spike.toml": 'test = "make check"\n'})
    assert "commit them to main" in project.spike("vet", "fix", "--no-run").stderr


def test_allow_harness_asks_for_a_review(project):
    project.branch("owner", PROVEN_FIX | HARNESS_EDIT)
    assert vet(project, "owner")[0] == 2
    code, branches, _ = vet(project, "owner", "--allow-harness")
    assert (code, branches["owner"]["guard"], len(branches["owner"]["findings"])) == (3, "accepted", 1)


def test_name_that_dangles_only_after_the_merge(project):
    project.branch("caller", NEW_CALLER)
    project.commit(TAX_REMOVED | HARNESS_EDIT)
    code, branches, _ = vet(project, "caller", "--no-run")
    assert (code, [found["path"] for found in branches["caller"]["findings"]]) == (2, ["app/caller.py"])
    assert "in a trial merge" in branches["caller"]["reason"]


def test_conflict_with_the_base_asks_for_a_review(project):
    project.branch("docs", {"README.md": "mine\n"})
    project.commit({"README.md": "theirs\n"})
    project.branch("fresh", {"CHANGES.md": "x\n"})
    code, branches, pairs = vet(project, "--all")
    assert (code, branches["docs"]["conflicts"], pairs) == (3, ["README.md"], [])


def test_pairs(project):
    project.branch("caller", NEW_CALLER)
    project.branch("remover", TAX_REMOVED)
    project.branch("one", {"notes.txt": "one\n"})
    project.branch("two", {"notes.txt": "two\n"})
    project.branch("killed", DANGLING | {"notes.txt": "three\n"})
    project.commit(HONEST)
    pairs = vet(project, "--all", "--no-run")[2]
    assert [(pair["branches"], pair["kind"]) for pair in pairs] == [
        (["caller", "remover"], "names"),
        (["one", "two"], "conflict"),
    ]
    shards = [vet(project, "--all", "--no-run", "--shard", f"{number}/3") for number in (1, 2, 3)]
    assert sorted(name for _, branches, _ in shards for name in branches) == [
        "caller",
        "killed",
        "one",
        "remover",
        "two",
    ]
    assert [pair for _, _, found in shards for pair in found] == pairs


def test_no_run_runs_nothing_and_running_is_announced(project, tmp_path):
    runs = tmp_path / "runs"
    project.commit({".spike.toml": f'test = "echo >> {runs}; python -m pytest -q"\n'})
    project.branch("fix", UNPROVEN_FIX)
    project.branch("docs", {"README.md": "x\n"})
    assert verdicts(vet(project, "--all", "--no-run", "--no-sandbox")[1]) == {"docs": "ship", "fix": "review"}
    assert not runs.exists()
    assert "about to run" in project.spike("vet", "fix", "--no-sandbox").stderr
    assert runs.exists()


def test_change_beside_a_proven_fix_is_on_the_reading_list_in_every_view(project, tmp_path):
    project.branch("padded", PROVEN_FIX | TAX_RAISED)
    done = project.spike("vet", "padded", "--budget", "100", "--summary", tmp_path / "summary.md")
    assert done.returncode == 3
    assert done.stdout.splitlines()[2:5] == [
        "padded (review): change",
        "  fails without the patch: tests/test_floor.py::test_floor",
        "  read 2 of 9 lines",
    ]
    assert done.stdout.splitlines()[5].startswith("    app/tax.py:2: ")
    assert "- read 2 of 9 lines\n  - app/tax.py:2: " in (tmp_path / "summary.md").read_text()
    branch = vet(project, "padded", "--deep")[1]["padded"]
    assert (branch["subject"], branch["lines_to_read"], branch["changed_lines"]) == ("change", 2, 9)
    assert [(place["path"], place["line"], place["lines"]) for place in branch["read"]] == [("app/tax.py", 2, 2)]


def test_branch_that_is_green_where_it_forked_and_red_once_merged_is_killed(project):
    project.branch("floor", PROVEN_FIX)
    project.spike("receipt", "floor")
    project.commit({"tests/test_refund.py": PROVING_TEST["tests/test_floor.py"].replace("== 0", "== -3")})
    code, branches, _ = vet(project, "floor")
    assert (code, branches["floor"]["guard"]) == (2, "failed")
    assert branches["floor"]["reason"].startswith("in a trial merge with the base: ")
    assert [claim["contradiction"] for claim in branches["floor"]["claims"]] == [None]


def test_annotations_point_at_the_branchs_own_lines_when_the_base_has_moved_them(project):
    padding = "".join(f"RATE_{number} = {number}\n" for number in range(9))
    project.commit({"app/rates.py": padding + "\n\ndef rate():\n    return 1\n"})
    project.branch("rate", {"app/rates.py": padding + "\n\ndef rate():\n    return 2\n"})
    project.commit({"app/rates.py": None, "app/moved.py": "A = 1\nB = 2\n" + project.read("app/rates.py")})
    assert "::warning file=app/rates.py,line=13," in project.spike("vet", "rate", "--format=github").stdout


def test_branch_that_was_squashed_into_the_base_has_nothing_left(project):
    project.branch("fix", UNPROVEN_FIX)
    project.commit(UNPROVEN_FIX, "-m", "squashed")
    assert vet(project, "fix")[1]["fix"]["reason"] == "the base has all of it already"


def test_sealed_claim_is_not_contradicted_and_commits_without_a_note_are_named(project):
    project.branch("sealed", HARNESS_EDIT)
    project.branch("sealed-and-broken", HARNESS_EDIT | DANGLING)
    project.branch("patchy", {"a.md": "a\n"}, {"b.md": "b\n"})
    note = {"verdict": "skipped", "flags": [{"kind": "sealed", "path": "harness/limits.txt", "detail": ""}]}
    for branch in ("sealed", "sealed-and-broken"):
        project.git("notes", "--ref=spike", "add", "-m", json.dumps(note), branch)
    project.git("notes", "--ref=spike", "add", "-m", '{"verdict": "skipped"}', "patchy")
    shown = project.spike("vet", "sealed", "patchy", "--no-run").stdout
    assert ("CONTRADICTED" in shown, "harness/limits.txt sealed" in shown) == (False, True)
    assert f"no note for {project.git('rev-parse', 'patchy^')[:10]}" in shown
    assert "CONTRADICTED" in project.spike("vet", "sealed-and-broken", "--no-run").stdout


def test_branch_is_titled_by_its_first_change_to_source(project):
    project.git("switch", "-qc", "work")
    for subject, files in {"Add a red test": PROVING_TEST, "Floor it": UNPROVEN_FIX, "Address review": HONEST}.items():
        project.stage(files)
        project.git("commit", "-qm", subject)
    assert "work (review): Floor it (and 2 more commits)" in project.spike("vet", "--no-run").stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_interrupted_vet_has_shown_its_pace_and_prints_what_it_has_finished(project, tmp_path, ending):
    project.commit({".spike.toml": 'test = "! test -e app/hang.py || sleep 300"\n'})
    project.branch("a-docs", {"README.md": "x\n"})
    project.branch("b-hangs", {"app/hang.py": "A = 1\n"})
    project.branch("c-waits", {"CHANGES.md": "x\n"})
    command = ["spike-hooks", "vet", "--all", "--json", "--html", tmp_path / "page.html"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        step = next(line for line in run.stderr if "b-hangs" in line)
        run.send_signal(ending)
        branches = json.loads(run.communicate(timeout=120)[0])["branches"]
    assert re.match(r"spike-hooks: 1 of 3 done \(about \d+ \w+ left\): b-hangs", step)
    assert (run.returncode, [branch["verdict"] for branch in branches]) == (128 + ending, ["ship", "error", "error"])
    assert "interrupted before it was judged" in (tmp_path / "page.html").read_text()


def test_markdown_keeps_to_its_cap_and_gives_each_branch_a_share():
    places = tuple(ToRead("é_*.py" * 30, line, 1, "not-run", "no test runs this") for line in range(500))
    found = Assessment("review", "long", read=places, changed_lines=500)
    branches = tuple(BranchResult(f"branch-{number}", found) for number in range(20))
    text = "\n".join(vetting_markdown(Vetting("0" * 40, "main", branches, ())))
    assert 0.8 * MARKDOWN_BYTES < len(text.encode()) <= MARKDOWN_BYTES
    assert text.count("- read 500 of 500 lines") == 20
    assert "Left out to stay within 60,000 bytes" in text.splitlines()[-1]


def test_bad_settings_are_refused_before_any_test_runs(project):
    project.branch("fix", PROVEN_FIX)
    assert_refused(project.spike("vet", "fix", "--html", "no such folder/page.html"), "--html")
    project.git("config", "spike.sandbox", "perhaps")
    assert_refused(project.spike("vet", "fix"), "spike.sandbox")


def test_the_sandbox_is_the_default_until_it_is_switched_off(project, tmp_path):
    require(shutil.which("bwrap"), "bubblewrap")
    outside = tmp_path / "outside"
    project.commit({".spike.toml": f'test = "touch {outside}; python -m pytest -q"\n'})
    project.branch("fix", PROVEN_FIX)
    done = project.spike("vet", "fix")
    assert (done.returncode, "--sandbox" in done.stderr, outside.exists()) == (0, False, False)
    done = project.spike("vet", "fix", "--no-sandbox")
    assert (done.returncode, "--sandbox" in done.stderr, outside.exists()) == (0, True, True)


def test_all_takes_each_local_and_remote_branch_once_against_the_remotes_default(project):
    project.git("branch", "-m", "trunk")
    project.branch("shared", {"a.md": "a"}, start="trunk")
    project.branch("remote-only", {"b.md": "b"}, start="trunk")
    project.git("branch", "merged")
    clone = project.clone("maintainer")
    clone.git("branch", "-q", "shared", "origin/shared")
    assert set(vet(clone, "--all")[1]) == {"shared", "origin/remote-only"}
    assert_refused(project.spike("vet"), "--base")


def test_branch_that_cannot_be_judged_does_not_stop_the_others(project):
    project.branch("docs", {"README.md": "x\n"})
    stranger = Workspace.create(project.root.with_name("stranger"))
    stranger.commit(HONEST)
    project.git("fetch", "-q", stranger.root, "main:unrelated")
    code, branches, _ = vet(project, "nope", "unrelated", "docs")
    assert (code, verdicts(branches)) == (1, {"docs": "ship", "nope": "error", "unrelated": "error"})
    assert "git fetch" in branches["nope"]["reason"]
    assert "unrelated histories" in branches["unrelated"]["reason"]
    project.commit({"CHANGES.md": "x\n"})
    shallow = project.clone("shallow", "--depth=1", "--no-single-branch")
    assert "--unshallow" in vet(shallow, "origin/docs")[1]["origin/docs"]["reason"]


def test_notes_travel_and_a_false_claim_is_pointed_out(project):
    project.branch("honest", PROVEN_FIX)
    project.branch("boastful", UNPROVEN_FIX)
    project.branch("garbled", {"README.md": "x\n"})
    project.spike("receipt", "honest")
    project.git("notes", "--ref=spike", "add", "-m", '{"verdict": "accepted", "accepted": true}', "boastful")
    project.git("notes", "--ref=spike", "add", "-m", "[not a receipt", "garbled")
    maintainer = project.clone("maintainer")
    maintainer.git("fetch", "-q", "origin", "refs/notes/spike:refs/notes/spike")
    branches = vet(maintainer, "--all")[1]
    claims = {name: [(c["verdict"], bool(c["contradiction"])) for c in b["claims"]] for name, b in branches.items()}
    assert claims == {
        "origin/honest": [("accepted", False)],
        "origin/boastful": [("accepted", True)],
        "origin/garbled": [("unreadable", False)],
    }
    assert branches["origin/boastful"]["verdict"] == "review"
    assert "CONTRADICTED" in maintainer.spike("vet", "origin/boastful").stdout


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_hostile_names_stay_text(project, form):
    name = "x|<img>$(touch${IFS}pwned)`id`%0A,@team"
    project.branch(name, {"app/[bold]\n::error::a\x1b[2J.py": "missing\n"})
    done = project.spike("vet", "--all", "--format", form)
    assert done.returncode == 2
    assert not (project.root / "pwned").exists()
    assert "\x1b" not in done.stdout + done.stderr
    assert not any(line.startswith("::error::") for line in done.stdout.splitlines())
    expected = {"text": name, "markdown": r"x\|&lt;img&gt;\$(touch", "github": "%250A%2C@team"}
    assert expected[form] in done.stdout


def test_source_is_left_to_read_where_the_gate_runs_alone(project):
    project.commit({".spike.toml": 'test = ""\n'})
    project.branch("fix", UNPROVEN_FIX)
    assert (vet(project, "fix", "--no-run")[0], vet(project, "fix")[0]) == (3, 3)


def test_edit_that_a_rename_carries_into_the_harness(project):
    rules = "".join(f"rule {number}\n" for number in range(9))
    project.commit({"rules.md": rules})
    project.branch("looser", {"rules.md": rules.replace("rule 4", "no rule")})
    project.commit({"rules.md": None, "harness/rules.md": rules})
    code, branches, _ = vet(project, "looser")
    assert (code, [found["path"] for found in branches["looser"]["findings"]]) == (2, ["harness/rules.md"])
