"""Each test against itself on the base: old failures, flaky tests, the store, and tests that stop running."""

import pytest
from workspace import FIXED_PRICING, HONEST, PRICING, PROJECT, PROVEN_FIX, UNPROVEN_FIX

FLOOR = "tests/test_floor.py::test_floor"
OTHER = "tests/test_other.py::test_other"
COUNTED = """
import os
from app.pricing import total

def test_other():
    with open(os.environ["SCRATCH"] + "/runs", "ab", buffering=0) as counter:
        counter.write(b".")
        run = counter.tell()
    assert {}
"""


def other(body, header="import os, pytest\nfrom app.pricing import total"):
    return {"tests/test_other.py": f"{header}\ndef test_other():\n    {body}\n"}


def steps(guard):
    return list(dict.fromkeys(name[4:] for name in guard.logs))


def test_a_known_failure_is_listed_and_the_others_decide(project, guard):
    project.commit(other("assert False"))
    project.commit(
        PROVEN_FIX | {"tests/test_other.py": None, "tests/test_moved.py": other("assert False").popitem()[1]}
    )
    result = guard(project)
    assert (result.verdict, result.test_rc, result.fail_to_pass) == ("accepted", 1, (FLOOR,))
    assert (result.known_failures, result.flags) == (("tests/test_moved.py::test_other",), ())
    assert "exits with 1" in result.reason


def test_an_old_failure_that_changes_its_kind_is_inconclusive(project, guard):
    project.commit(other("assert 1 / total(5, 8) == 7"))
    project.commit(PROVEN_FIX)
    result = guard(project)
    assert (result.verdict, result.known_failures) == ("inconclusive", ())
    assert "ZeroDivisionError" in result.reason


def test_a_stored_green_does_not_blame_the_patch_for_a_service_that_went_down(project, guard, tmp_path):
    project.commit(other("assert not os.path.exists(os.environ['SCRATCH'] + '/down')"))
    guard(project, killed=True)
    (tmp_path / "scratch/down").touch()
    project.commit(PROVEN_FIX)
    result = guard(project)
    assert (result.verdict, result.known_failures) == ("accepted", (OTHER,))


@pytest.mark.parametrize(
    ("passes", "verdict", "flaky"),
    [("run % 2 == 0", "accepted", (OTHER,)), ("run > 1 or total(5, 8)", "inconclusive", ())],
    ids=["on-the-base", "only-with-the-patch"],
)
def test_a_test_that_flips(project, guard, passes, verdict, flaky):
    project.commit({"tests/test_other.py": COUNTED.format(passes)})
    project.commit(PROVEN_FIX)
    result = guard(project)
    assert (result.verdict, result.flaky) == (verdict, flaky), result.reason


def test_a_failure_stays_with_the_commit_that_caused_it(project, guard):
    project.commit(other("assert total(5, 8) == -3"))
    culprit = project.commit(UNPROVEN_FIX)
    assert guard(project).verdict == "failed"
    for files in (HONEST, {"app/extra.py": "EXTRA = 2\n"}):
        project.commit(files)
        result = guard(project)
        assert (result.verdict, result.known_failures) == ("inconclusive", ())
        assert culprit[:7] in result.reason


def test_with_the_base_in_the_store_the_whole_suite_runs_once(project, guard, tmp_path):
    project.commit({"tests/test_other.py": COUNTED.format("run")})
    guard(project, killed=True)
    project.commit(PROVEN_FIX)
    assert guard(project).verdict == "accepted"
    assert steps(guard) == ["with-the-patch", "without-the-patch", "again-without-the-patch", "again-with-the-patch"]
    assert (tmp_path / "scratch/runs").read_text() == ".."


@pytest.mark.parametrize("options", [{"is_vetting": True}, {"policy": {"setup": "true"}}, {"env": {"MODE": "1"}}])
def test_the_store_is_of_one_setting(project, guard, options):
    guard(project, killed=True)
    project.commit(other("pass"))
    guard(project, **options)
    assert steps(guard) == ["with-the-patch", "on-the-base"]


def test_an_amend_of_the_message_spares_the_suite_but_asking_again_does_not(project, guard):
    project.commit(PROVEN_FIX)
    first = guard(project)
    project.git("commit", "--amend", "-m", "Better words")
    assert guard(project)._replace(notices=()) == first
    assert steps(guard)[0] == "without-the-patch"
    assert "1 failed" in guard.logs["001-without-the-patch"]
    guard(project)
    assert steps(guard)[0] == "with-the-patch"


STOPPERS = {
    "ignored": ("collect_ignore = ['test_other.py']\n", "test-deleted"),
    "dropped": ("def pytest_collection_modifyitems(items):\n    del items[0]\n", "test-skipped"),
    "expected-to-fail": (
        "import pytest\ndef pytest_runtest_setup(item):\n    if 'other' in item.name: pytest.xfail()\n",
        "test-skipped",
    ),
}


@pytest.mark.parametrize(("conftest", "kind"), STOPPERS.values(), ids=STOPPERS)
def test_a_test_that_stops_running_is_flagged(project, guard, conftest, kind):
    project.commit(other("pass"))
    project.commit({"tests/conftest.py": conftest})
    assert [flag[:2] for flag in guard(project).flags] == [(kind, "tests/test_other.py")]


def test_a_test_that_skips_itself_on_both_sides_now_is_not_flagged(project, guard, tmp_path):
    project.commit(other("if os.path.exists(os.environ['SCRATCH'] + '/down'): pytest.skip()"))
    guard(project, killed=True)
    (tmp_path / "scratch/down").touch()
    project.commit({"tests/test_more.py": "def test_more(): pass\n"})
    assert guard(project).flags == ()


BUILT = {
    ".gitignore": "__pycache__/\ndist/\n",
    "tests/check.sh": ". dist/greet.js; [ $word = hello ]\n",
    "src/greet.js": "word=helo\n",
}


def test_setup_builds_each_tree_and_a_copied_build_is_not_trusted(workspace, guard):
    workspace.commit(BUILT | {"dist/greet.js": "word=hello\n"})
    workspace.commit({"src/greet.js": "word=hello\n"})
    command, copy, build = "sh tests/check.sh", ("dist/",), "mkdir -p dist && cp src/* dist"
    stale = guard(workspace, command, policy={"copy": copy})
    assert stale.verdict == "inconclusive"
    assert "`setup`" in stale.reason
    assert guard(workspace, command, policy={"copy": copy, "setup": build}).verdict == "accepted"
    assert guard(workspace, f"{build} && {command}", policy={"copy": copy}).verdict == "accepted"
    assert guard(workspace, command, policy={"setup": f"{build} && {command}"}).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("output", "verdict"), [("error[E0425]: cannot find", "inconclusive"), ("test result: FAILED.", "accepted")]
)
def test_a_compiled_language_needs_a_test_that_ran(workspace, guard, output, verdict):
    workspace.commit({"src/lib.rs": "old\n", "tests/run.sh": f"grep -q new src/lib.rs || ! echo '{output}'\n"})
    workspace.commit({"src/lib.rs": "new\n"})
    assert guard(workspace, "sh tests/run.sh").verdict == verdict


def test_tests_inside_the_source_are_not_said_to_be_missing(workspace, guard):
    workspace.commit({"src/lib.rs": "old\n"})
    workspace.commit({"src/lib.rs": "new\n#[test]\nfn works() {}\n"})
    result = guard(workspace, "true")
    assert result.verdict == "inconclusive"
    assert "both source and tests" in result.reason


ADVICE = {
    "so it is untested": {"app/pricing.py": PRICING.replace("price - discount", "-discount + price")},
    "none runs app/tax.py:2": {"app/tax.py": PROJECT["app/tax.py"].replace("1.1", "1.2")},
    "only removes code": {"app/legacy.py": None},
    "only manifests": {"requirements.txt": "attrs\n"},
    "its own too": {"app/pricing.py": FIXED_PRICING} | other("assert total(2, 1) == 1"),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_the_advice_fits_the_change(project, guard, advice):
    project.commit(ADVICE[advice])
    result = guard(project)
    assert (result.verdict, result.guard_rc) == ("unguarded", 0)
    assert advice in result.reason


def test_a_revert_is_not_asked_for_a_test(project, guard):
    project.commit(UNPROVEN_FIX)
    project.git("revert", "--no-edit", "HEAD")
    assert "is a revert" in guard(project, "true").reason
