"""`vet --since`. Most cases remember a made-up list, and so run no tests."""

import json

import pytest
from results import judged, listed
from workspace import assert_refused

from spike_hooks.policy import Policy
from spike_hooks.vet.assess import VetOptions
from spike_hooks.vet.since import remember, second_look

BASE = "def pay(user):\n    log(user)\n    audit(user)\n\n\ndef refund(user):\n    log(user)\n"
CHECK, CHARGE = "    check(user)\n", "    charge(user)\n"
FIRST = BASE.replace("    audit", f"{CHECK}{CHARGE}    audit")


def is_seen(workspace, earlier, then, now):
    """Whether the place `now`, at the tip of `work`, is left out if `then` was listed at `earlier`."""
    repo = workspace.repo()
    remember(repo, judged(workspace, earlier, then))
    options = VetOptions(repo, repo.commit("main"), Policy(""), {}, True, False, False, None)
    found = second_look(options, judged(workspace, "work", now), repo.commit(earlier)).assessment
    assert len(found.read) + len(found.seen) == 1
    return bool(found.seen)


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        pytest.param("A = 1\n" + FIRST, listed("a.py", [4, 5]), True, id="shifted"),
        pytest.param(FIRST, listed("a.py", [4]), True, id="a test now pins some of it"),
        pytest.param(FIRST, listed("a.py", [3, 4], kind="unknown"), True, id="a lighter reason"),
        pytest.param(FIRST, listed("a.py", [3, 4], kind="edge", call="pay(0)"), False, id="a weightier reason"),
        pytest.param(FIRST, listed("a.py", [3, 4], claim="it is idempotent"), False, id="a new claim"),
        pytest.param(FIRST.replace("charge(user)", "charge(all)"), listed("a.py", [3, 4]), False, id="edited"),
        pytest.param(FIRST.replace(CHECK, ""), listed("a.py", [3]), False, id="its guard is dropped"),
        pytest.param(FIRST.replace(CHECK + CHARGE, CHARGE + CHECK), listed("a.py", [3, 4]), False, id="reordered"),
        pytest.param(FIRST + CHECK + CHARGE, listed("a.py", [10, 11]), False, id="copied"),
        pytest.param(FIRST.replace(CHECK, f"def other(user):\n{CHECK}"), listed("a.py", [4, 5]), False, id="adopted"),
        pytest.param(FIRST.replace("    audit(user)\n", ""), listed("a.py", [3, 4], [3]), False, id="more is removed"),
    ],
)
def test_only_the_same_code_in_the_same_place_is_left_out(workspace, text, now, expected):
    workspace.commit({"a.py": BASE})
    workspace.branch("work", {"a.py": FIRST}, {"a.py": text})
    assert is_seen(workspace, "work^", listed("a.py", [3, 4]), now) == expected


@pytest.mark.parametrize(("content", "expected"), [(b"\0one", True), (b"\0two", False)])
def test_a_binary_is_left_out_only_while_its_bytes_are_the_same(workspace, content, expected):
    workspace.commit({})
    workspace.branch("work", {"logo.png": b"\0one"}, {"logo.png": content})
    assert is_seen(workspace, "work^", listed("logo.png", kind="other"), listed("logo.png", kind="other")) == expected


def test_a_place_that_stands_for_its_whole_file_comes_back_when_any_of_that_changes(workspace):
    workspace.commit({"a.py": BASE})
    workspace.branch("work", {"a.py": FIRST}, {"a.py": FIRST + CHARGE}, {"b.py": ""})
    flagged = None, listed("a.py", [3], kind="other", detail="edits the harness")[1]
    assert [is_seen(workspace, earlier, flagged, flagged) for earlier in ("work~2", "work^")] == [False, True]


def test_removed_code_is_known_again_after_a_rebase_over_a_rename(workspace):
    workspace.commit({"a.py": BASE})
    workspace.branch("work", {"a.py": BASE.replace("    audit(user)\n", "")})
    workspace.git("branch", "before", "work")
    workspace.commit({"a.py": None, "b.py": "A = 1\n" + BASE})
    workspace.git("rebase", "-q", "main", "work")
    place = listed("b.py", removed=[4], line=4)
    assert is_seen(workspace, "before", place, place)


def test_second_look_after_a_rebase_lists_only_what_is_new_and_keeps_the_verdict(project, tmp_path):
    tax = project.read("app/tax.py")
    project.branch("work", {"app/tax.py": tax.replace("1.1", "1.2")})
    first = project.git("rev-parse", "work")
    project.commit({"app/tax.py": f'"""Tax."""\n\n\n{tax}'})
    project.git("rebase", "-q", "main", "work")
    done = project.spike("vet", "--since", first, "--html", tmp_path / "page.html")
    assert done.returncode == 3
    assert "read 0 of 2 lines\n    left out: 1 place listed before" in done.stdout
    assert "listed before" in (tmp_path / "page.html").read_text()

    second = project.head()
    project.commit({"deploy.yml": "replicas: 0\n"})
    done = project.spike("vet", "--since", second, "--json")
    [branch] = json.loads(done.stdout)["branches"]
    assert ([place["path"] for place in branch["read"]], branch["seen_before"]) == (["deploy.yml"], 1)
    assert "the list at" not in done.stderr


def test_since_needs_one_branch_and_a_known_commit(project):
    assert_refused(project.spike("vet", "--all", "--since", "main"), "--since")
    assert_refused(project.spike("vet", "--since", "nope"), "unknown revision 'nope'")
