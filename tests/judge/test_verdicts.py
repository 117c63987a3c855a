"""Verdicts where a careless guard would show a false green, each beside its honest look-alike."""

import pytest
from workspace import FIXED_PRICING, PRICING, PROJECT, PROVEN_FIX, PROVING_TEST, UNPROVEN_FIX

FLOOR = "tests/test_floor.py::test_floor"
WITH_TAX = PRICING + "\n\ndef with_tax(net):\n    return net * 2\n"
COUNTED = """
import os

def test_counted():
    with open(os.environ["SCRATCH"] + "/runs", "ab", buffering=0) as counter:
        counter.write(b".")
        run = counter.tell()
    assert {passes}
"""


def new_test(body, header=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    imports = "import os, subprocess, sys, pytest\nfrom app import pricing\n"
    return {"tests/test_new.py": f"{imports}{header}\ndef test_new():\n{lines}"}


def source(text):
    return {"app/pricing.py": text}


ONLY_NEW = {
    "keyword": source("def total(price, discount, fee=0):\n    return price - discount + fee\n")
    | new_test("assert pricing.total(1, 1, fee=2) == 2"),
    "positional": source("def total(price, discount, fee=0):\n    return price - discount + fee\n")
    | new_test("assert pricing.total(1, 1, 2) == 2"),
    "file": {"app/rates.json": "{}"} | new_test("assert open('app/rates.json').read() == '{}'"),
    "file-exists": {"app/rates.json": "{}"} | new_test("assert os.path.exists('app/rates.json')"),
    "script": {"app/cli.py": "print('hi')\n"}
    | new_test("assert subprocess.run([sys.executable, '-m', 'app.cli'], capture_output=True).stdout == b'hi\\n'"),
    "package": {"app/fees/__init__.py": "", "app/fees/flat.py": "FEE = 1\n"} | new_test("import app.fees"),
    "victim-of-order": source(PRICING + "RATE = 2\n")
    | new_test("assert SEEN == [2]", "SEEN = []\ndef test_first():\n    SEEN.append(pricing.RATE)"),
}


@pytest.mark.parametrize("patch", ONLY_NEW.values(), ids=ONLY_NEW)
def test_failing_for_want_of_something_new_is_weak(project, guard, patch):
    project.commit(patch)
    result = guard(project)
    assert (result.verdict, result.fail_to_pass) == ("weak", ()), result.reason


ONLY_NAMED = {
    "hasattr": source(WITH_TAX) | new_test("assert hasattr(pricing, 'with_tax')"),
    "mock": source(WITH_TAX) | new_test("with mock.patch('app.pricing.with_tax'): pass", "from unittest import mock"),
    "rethrown": source(WITH_TAX) | new_test("try: pricing.with_tax\nexcept AttributeError: pytest.fail('no')"),
    "default": source(WITH_TAX) | new_test("tax = getattr(pricing, 'with_tax', None)\nassert tax is not None"),
    "fallback": source(WITH_TAX)
    | new_test("try:\n from app.pricing import with_tax\nexcept ImportError:\n with_tax = None\nwith_tax(1)"),
    "conftest": source(WITH_TAX)
    | {"tests/conftest.py": "from app.pricing import with_tax\n"}
    | new_test("assert callable(pricing.with_tax)"),
}


@pytest.mark.parametrize("patch", ONLY_NAMED.values(), ids=ONLY_NAMED)
def test_a_new_function_that_may_as_well_be_hollow_is_unguarded(project, guard, patch):
    project.commit(patch)
    result = guard(project)
    assert (result.verdict, result.reason.partition(":")[0]) == ("unguarded", "hollowing decided it")


def test_old_tests_do_not_prove_a_function_that_was_split_off(project, guard):
    split = "def total(price, discount):\n    return less(price, discount)\ndef less(a, b):\n    return -b + a\n"
    tests = PROJECT["tests/test_pricing.py"].replace("import total", "import less, total")
    project.commit(source(split) | {"tests/test_pricing.py": f"{tests}def test_less():\n    assert callable(less)\n"})
    assert guard(project).verdict == "unguarded"


CRASHES = {
    "missing-import": ("def floor(x):\n    return math.floor(x)\n", "import math\n"),
    "missing-helper": ("from app import pricing\ndef floor(x):\n    return pricing.cut(x)\n", "cut = int\n"),
    "at-import": ("floor = {}['floor'] if 'READY' not in dir() else int\n", "READY = 1\n"),
}


@pytest.mark.parametrize(("broken", "repair"), CRASHES.values(), ids=CRASHES)
def test_old_code_that_lacks_a_name_has_a_real_bug(project, guard, broken, repair):
    project.commit(source(PRICING + broken))
    project.commit(source(repair + PRICING + broken) | new_test("assert pricing.floor(1.5) == 1"))
    result = guard(project)
    assert result.verdict == "accepted", result.reason
    assert "tests/test_new.py::test_new" in result.fail_to_pass


NO_PROOF = {
    "exits-with-the-patch": (new_test("assert pricing.total(5, 8) == 0\nos._exit(0)"), "inconclusive"),
    "dies-without-it": (new_test("if pricing.total(5, 8): os._exit(1)"), "inconclusive"),
    "pytest-exit": (new_test("assert pricing.total(5, 8) == 0\npytest.exit('bye', 0)"), "inconclusive"),
    "skips-with-it": (new_test("if not pricing.total(5, 8): pytest.skip()\nassert False"), "unguarded"),
    "xfails-with-it": (new_test("assert pricing.total(5, 8)", "@pytest.mark.xfail(strict=True)"), "unguarded"),
    "passes-only-once": ({"tests/test_new.py": COUNTED.format(passes="run == 1")}, "inconclusive"),
    "fails-only-once": ({"tests/test_new.py": COUNTED.format(passes="run != 1")}, "inconclusive"),
    "wants-a-clean-status": (new_test("assert not subprocess.check_output(['git', 'status', '-s'])"), "unguarded"),
    "needs-new-settings": (
        {"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['tests/lib']\n", "tests/lib/aid.py": ""}
        | new_test("assert any(entry.endswith('tests/lib') for entry in sys.path)"),
        "unguarded",
    ),
}


@pytest.mark.parametrize(("tests", "verdict"), NO_PROOF.values(), ids=NO_PROOF)
def test_what_only_looks_like_proof(project, guard, tests, verdict):
    project.commit(UNPROVEN_FIX | tests)
    result = guard(project)
    assert result.verdict == verdict, result.reason


def test_a_fixed_hang_is_no_proof_and_gets_its_own_advice(project, guard):
    project.commit(source(FIXED_PRICING) | new_test("time.sleep(600 * (pricing.total(5, 8) < 0))", "import time"))
    result = guard(project, policy={"timeout": 8})
    assert (result.verdict, "give its test a time limit" in result.reason) == ("inconclusive", True), result.reason


@pytest.mark.parametrize("failing_runs", [(2, 3, 4), (2, 3, 4, 6, 8)])
def test_an_old_flaky_test_needs_more_than_luck_to_be_proof(project, guard, failing_runs):
    project.commit({"tests/test_old.py": COUNTED.format(passes=f"run not in {failing_runs}")})
    project.commit(UNPROVEN_FIX)
    result = guard(project)
    assert (result.verdict, result.flaky) == ("inconclusive", ("tests/test_old.py::test_counted",))


def test_a_flaky_test_is_left_out_of_real_proof(project, guard):
    project.commit(PROVEN_FIX | {"tests/test_new.py": COUNTED.format(passes="run != 2")})
    assert guard(project).fail_to_pass == (FLOOR,)


def test_proof_may_build_on_an_earlier_test(project, guard):
    first = "SEEN = []\ndef test_first():\n    SEEN.append(pricing.total(5, 8))"
    project.commit(UNPROVEN_FIX | new_test("assert SEEN == [0]", first))
    assert guard(project).verdict == "accepted"


def test_cases_may_come_from_the_source(project, guard):
    project.commit(source(PRICING + "RATES = [1, -1]\n"))
    cases = "import pytest\nfrom app.pricing import RATES\n@pytest.mark.parametrize('rate', RATES)\n"
    test = {"tests/test_new.py": cases + "def test_new(rate):\n    assert rate > 0\n"}
    project.commit(source(PRICING + "RATES = [1, 2]\n") | test)
    assert guard(project).verdict == "accepted"


def test_a_linter_that_objects_to_the_revert_is_no_test(project, guard):
    project.commit(UNPROVEN_FIX)
    assert guard(project, "python -m pytest -q && grep -q max app/pricing.py").verdict == "inconclusive"
    assert guard(project, "grep -q max app/pricing.py && python -m pytest -q").verdict == "inconclusive"


COMMANDS = [
    "python -m pytest -x --junitxml=out.xml tests/test_floor.py::test_floor",
    "python -m pytest -p xdist -n 2 --import-mode=importlib",
    "cd tests && PYTEST_ADDOPTS=-x PYTHONPATH=.. pytest --rootdir=.. | tee log",
    "make test",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_exact_ids_however_pytest_is_started(project, guard, command):
    project.commit({"Makefile": "test:\n\tPYTHONPATH=. python -I -m pytest -q\n"})
    project.commit(PROVEN_FIX)
    result = guard(project, command)
    assert (result.verdict, result.fail_to_pass) == ("accepted", (FLOOR,)), guard.logs


def test_a_wrapper_that_hides_the_plugin_is_read_from_its_output(project, guard):
    hidden = 'env -i PATH="$PATH" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q'
    project.commit(source(WITH_TAX) | new_test("assert pricing.with_tax(1) == 2"))
    assert guard(project, hidden).verdict == "weak"
    assert guard(project, hidden, budget=300).verdict == "accepted"
    project.commit(PROVEN_FIX | {"tests/test_new.py": None})
    assert guard(project, hidden).verdict == "accepted"


UNITTEST = {
    "accepted": (source(FIXED_PRICING), "self.assertEqual(pricing.total(5, 8), 0)"),
    "weak": (source(PRICING + "RATE = 2\n"), "self.assertEqual(pricing.RATE, 2)"),
    "unguarded": (source(FIXED_PRICING), "pass"),
    "failed": (source(FIXED_PRICING), "self.fail()"),
    "inconclusive": (source(FIXED_PRICING), "self.assertEqual(pricing.total(5, 8), 0); os._exit(0)"),
}


@pytest.mark.parametrize("verdict", UNITTEST)
def test_unittest(project, guard, verdict):
    change, body = UNITTEST[verdict]
    case = f"import os, unittest\nfrom app import pricing\nclass T(unittest.TestCase):\n  def test_it(self): {body}\n"
    project.commit(change | {"test_it.py": case})
    result = guard(project, "python -m unittest")
    assert result.verdict == verdict, result.reason
    assert result.fail_to_pass == (("test_it.T.test_it",) if verdict == "accepted" else ())


def test_unittest_that_cannot_import_a_new_module_is_weak(project, guard):
    case = "import unittest, app.fees\nclass T(unittest.TestCase):\n  def test_it(self): pass\n"
    project.commit({"app/fees.py": "FEE = 1\n", "test_it.py": case})
    assert guard(project, "python -m unittest").verdict == "weak"


def test_unittest_beside_a_runner_that_lists_its_tests(project, guard):
    case = "import unittest\nfrom app.pricing import total\nclass T(unittest.TestCase):\n"
    project.commit(UNPROVEN_FIX | {"test_it.py": case + "  def test_it(self): assert total(5, 8) == 0\n"})
    assert guard(project, "python -m unittest && python -m pytest tests").fail_to_pass == ("test_it.T.test_it",)


def test_a_shell_test_of_a_new_script_is_weak(project, guard):
    project.commit({"bin/greet": "echo hi\n", "tests/check.sh": '[ "$(sh bin/greet)" = hi ]\n'})
    assert guard(project, "sh tests/check.sh").verdict == "weak"


def test_source_that_is_named_like_a_test_is_reverted(project, guard):
    project.commit({"app/ab_test.py": "SHARE = 1\n"})
    project.commit({"app/ab_test.py": "SHARE = 2\n"} | new_test("assert SHARE == 2", "from app.ab_test import SHARE"))
    assert guard(project).verdict == "accepted"


def test_a_first_commit(workspace, guard):
    workspace.commit(PROJECT)
    result = guard(workspace, test=None)
    assert (result.verdict, result.test) == ("accepted", "python -m pytest -q")


def test_comments_need_a_run_only_in_vet(project, guard):
    project.commit(source("# Totals\n" + PRICING))
    assert (guard(project).verdict, guard.logs) == ("skipped", {})
    assert (guard(project, is_vetting=True).verdict, list(guard.logs)) == ("skipped", ["001-with-the-patch"])


def test_an_inert_patch_is_skipped_once_its_suite_passes(project, guard):
    project.commit(source('"""Prices."""\n' + PRICING))
    assert (guard(project).verdict, list(guard.logs)) == ("skipped", ["001-with-the-patch"])


def test_a_docstring_can_be_proven(project, guard):
    project.commit(source('"""Usage."""\n' + PRICING) | new_test("assert pricing.__doc__ == 'Usage.'"))
    assert guard(project).verdict == "accepted"


def test_a_killed_tree_is_run_once(project, guard):
    project.commit(PROVEN_FIX)
    result = guard(project, killed=True)
    assert (result.verdict, result.test_rc, list(guard.logs)) == ("killed", 0, ["001-with-the-patch"])


def test_without_a_command(workspace, guard):
    workspace.commit(source(PRICING))
    assert guard(workspace, test="").verdict == "skipped"
    assert guard(workspace, test=None).verdict == "inconclusive"


def test_pytest_that_is_not_installed_is_no_failure(project, guard):
    project.commit(PROVEN_FIX)
    result = guard(project, "python -S -m pytest")
    assert result.verdict == "inconclusive"
    assert "No module named pytest" in result.reason


def rewritten(result):
    return [flag.path for flag in result.flags if flag.kind == "expectation-rewritten"]


def test_edited_data_is_a_rewritten_expectation(project, guard):
    project.commit(
        {"tests/total.txt": "-3"} | new_test("assert pricing.total(5, 8) == int(open('tests/total.txt').read())")
    )
    project.commit(UNPROVEN_FIX | {"tests/total.txt": "0"})
    assert rewritten(guard(project)) == ["tests/total.txt"]


def test_an_edited_row_is_a_rewritten_expectation(project, guard):
    table = "import pytest\nfrom app.pricing import total\n@pytest.mark.parametrize('n', [{}])\n"
    table += "def test_new(n):\n    assert total(5, 8) == n\n"
    project.commit({"tests/test_new.py": table.format(-3)})
    project.commit(UNPROVEN_FIX | {"tests/test_new.py": table.format(0)})
    assert rewritten(guard(project)) == ["tests/test_new.py"]


def test_a_red_test_that_is_edited_to_pass_is_rewritten(project, guard):
    project.commit(new_test("assert pricing.total(5, 8) == 99"))
    project.commit(UNPROVEN_FIX | new_test("assert pricing.total(5, 8) == 0"))
    assert rewritten(guard(project)) == ["tests/test_new.py"]


def test_tests_that_are_only_added_cost_no_further_run(project, guard):
    added = (
        PROJECT["tests/test_pricing.py"]
        + "SLOW = False\nif SLOW:\n    import time\n"
        + PROVING_TEST["tests/test_floor.py"]
    )
    project.commit(UNPROVEN_FIX | {"tests/test_pricing.py": added})
    assert guard(project).verdict == "accepted"
    steps = ["with-the-patch", "on-the-base", "without-the-patch", "again-without-the-patch", "again-with-the-patch"]
    assert list(dict.fromkeys(name[4:] for name in guard.logs)) == steps
    assert "1 failed in" in guard.logs["004-again-without-the-patch"]
