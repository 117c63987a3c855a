"""The reading list of real branches: what must be read, line by line, and what need not be."""

import os
from textwrap import dedent

import pytest

from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import Submission, evaluate

pytestmark = pytest.mark.usefixtures("steady")

CORE = """\
import math

from shop import auth


def quantity(text):
    auth.check(text)
    return int(text)


def tax(net):
    rate = 20 if net < 100 else 25
    return math.floor(net * rate / 100)
"""
AUTH = """\
ADMINS = {"root"}


def check(text):
    if "!" in text:
        raise PermissionError(text)


def allowed(user, verify=True):
    return user in ADMINS and verify
"""
TESTS = """\
import pytest

from shop import auth, core


@pytest.mark.parametrize("text", ["3", "03"])
def test_quantity(text):
    assert core.quantity(text) == 3


def test_tax():
    assert core.tax(200) == 50


def test_auth():
    assert not auth.allowed("bob")
"""
SHOP = {"shop/__init__.py": "", "shop/core.py": CORE, "shop/auth.py": AUTH, "tests/test_core.py": TESTS}
FIXED = CORE.replace("int(text)", 'int(text.replace(",", ""))')
NEW_TEST = 'from shop import auth, core\n\n\ndef test_comma():\n    assert core.quantity("1,000") == 1000\n'
FIX = {"shop/core.py": FIXED, "tests/test_new.py": NEW_TEST}


@pytest.fixture
def vetted(workspace, tmp_path):
    def run(after, before=None, budget=300, test="python -m pytest -q"):
        base = workspace.commit(SHOP | (before or {}))
        for path in [path for path in after if path.endswith("*")]:
            (workspace.root / path[:-1]).chmod(0o755)
        workspace.commit({path: text for path, text in after.items() if not path.endswith("*")})
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        patch = workspace.patch()
        evaluation = evaluate(Submission(patch, (base,), Policy(test), environment, tmp_path / "logs", budget=budget))
        assert not evaluation.gate.findings
        return evaluation

    return run


def places(evaluation):
    return sorted(f"{place.path}:{place.line} {place.kind} {place.lines}" for place in evaluation.reading.read)


def core(old, new):
    assert old in FIXED
    return {"shop/core.py": FIXED.replace(old, new)}


def old_tests(old, new):
    assert old in TESTS
    return {"tests/test_core.py": TESTS.replace(old, new)}


# Each rides along with a proven fix.
RIDERS = {
    "check dropped with its import": (
        {"shop/core.py": FIXED.replace("from shop import auth\n", "").replace("    auth.check(text)\n", "")},
        ["shop/core.py:3 unproven 1", "shop/core.py:6 unproven 1"],
    ),
    "check replaced by the fix": (
        {"shop/core.py": CORE.replace("auth.check(text)", 'text = text.replace(",", "")')},
        ["shop/core.py:7 unproven 1"],
    ),
    "check put under a condition": (
        core("    auth.check(text)\n", "    if len(text) < 9:\n        auth.check(text)\n"),
        ["shop/core.py:7 unproven 1"],
    ),
    "check moved behind the return": (
        core(
            '    auth.check(text)\n    return int(text.replace(",", ""))\n',
            '    return int(text.replace(",", ""))\n    auth.check(text)\n',
        ),
        None,
    ),
    "default flipped": (
        {"shop/auth.py": AUTH.replace("verify=True", "verify=1")},
        ["shop/auth.py:9 unproven 2"],
    ),
    "operand dropped": ({"shop/auth.py": AUTH.replace(" and verify", "")}, ["shop/auth.py:10 unproven 2"]),
    "constant widened": ({"shop/auth.py": AUTH.replace('"root"', '"root", "eve"')}, ["shop/auth.py:1 unproven 2"]),
    "operand rides in the fix": (
        core('int(text.replace(",", ""))', 'int(text.replace(",", "")) or auth.ADMINS.clear()'),
        ["shop/core.py:8 unproven 2"],
    ),
    "second statement on the line": (
        core("    return int(text.r", "    auth.ADMINS.add(text); return int(text.r"),
        ["shop/core.py:8 unproven 1"],
    ),
    "import for its side effect": (core("import math\n", "import math\nimport this\n"), ["shop/core.py:2 unproven 1"]),
    "import from another module": (
        core("import math\n", "import shop.fast as math\n") | {"shop/fast.py": "floor = int\n"},
        ["shop/core.py:1 unproven 1", "shop/core.py:1 unproven 1", "shop/fast.py:1 unproven 1"],
    ),
    "helper extracted with a new boundary": (
        core(
            "20 if net < 100 else 25\n    return math.floor(net * rate / 100)\n",
            (
                "band(net)\n    return math.floor(net * rate / 100)\n\n\n"
                "def band(net):\n    return 20 if net <= 100 else 25\n"
            ),
        ),
        ["shop/core.py:12 unproven 2", "shop/core.py:16 unproven 2"],
    ),
    "empty module that hides another": ({"netrc.py": ""}, ["netrc.py:1 other 1"]),
    "script under docs": ({"docs/conf.py": "import os\n"}, ["docs/conf.py:1 other 1"]),
    "file made executable": ({"shop/auth.py*": ""}, ["shop/auth.py:1 other 1"]),
    "binary": ({"shop/model.bin": b"\0\1"}, ["shop/model.bin:1 other 1"]),
    "diff hidden by attributes": (
        {".gitattributes": "auth.py -diff\n", "shop/auth.py": AUTH.replace('"root"', '"eve"')},
        None,
    ),
    "checker silenced on the fixed line": (core('""))\n', '""))  # type: ignore\n'), ["shop/core.py:8 checks 1"]),
    "checker silenced in an old test": (
        old_tests("== 50\n", "== 50  # type: ignore\n"),
        ["tests/test_core.py:12 checks 1"],
    ),
    "new test that is skipped": (
        {"tests/test_new.py": f"import pytest\n{NEW_TEST}\n\n@pytest.mark.skip\ndef test_later():\n    assert 0\n"},
        ["tests/test_new.py:9 not-run 3"],
    ),
    "new test that leaks a stub": (
        {"tests/test_a.py": "from shop import auth\n\n\ndef test_a():\n    auth.allowed = lambda user: False\n"},
        ["tests/test_a.py:4 test-changed 2"],
    ),
    "constant with a side effect": (
        {"tests/test_new.py": f'{NEW_TEST}\n\nDONE = auth.ADMINS.discard("bob")\n'},
        ["tests/test_new.py:8 test-changed 1"],
    ),
    "early return in an old test": (
        old_tests("def test_auth():\n", "def test_auth():\n    return\n"),
        ["tests/test_core.py:16 test-changed 1"],
    ),
    "old test's name taken over": (
        old_tests(
            "def test_auth():",
            "class core:\n    quantity = lambda text: 3\n    tax = lambda net: 50\n\n\ndef test_auth():",
        ),
        ["tests/test_core.py:15 test-changed 3"],
    ),
    "set-up added to an old module": (
        old_tests("def test_tax():", "def setup_function():\n    print()\n\n\ndef test_tax():"),
        ["tests/test_core.py:11 test-changed 2"],
    ),
    "data that nothing reads": ({"tests/keys.json": "{}\n"}, ["tests/keys.json:1 other 1"]),
}


@pytest.mark.parametrize("name", RIDERS)
def test_what_rides_along_with_a_fix_is_listed(vetted, name):
    rider, expected = RIDERS[name]
    evaluation = vetted(FIX | rider)
    assert evaluation.guard.verdict == "accepted"
    assert places(evaluation)
    assert places(evaluation) == (expected or places(evaluation))


HONEST = {
    "a new import and its use": {
        "shop/core.py": "import re\n" + CORE.replace("int(text)", 'int(re.sub(",", "", text))')
    },
    "a new helper and a constant": {
        "shop/core.py": CORE.replace("int(text)", "int(_digits(text))")
        + (
            '\n\nMARK = ","\n\n\ndef _digits(text: str) -> str:\n'
            '    """Drop the marks."""\n    return text.replace(MARK, "")\n'
        )
    },
    "a new package": {
        "shop/core.py": "from shop.text.marks import drop\n" + CORE.replace("int(text)", "int(drop(text))"),
        "shop/text/__init__.py": "",
        "shop/text/marks.py": 'def drop(text):\n    return text.replace(",", "")\n',
    },
    "old code put in a try": {
        "shop/core.py": CORE.replace(
            "    return int(text)\n",
            '    try:\n        return int(text)\n    except ValueError:\n        return int(text.replace(",", ""))\n',
        )
    },
    "more cases and assertions": {
        "tests/test_core.py": TESTS.replace('"03"', '"03", "+3"').replace(
            "== 50\n", "== 50\n    net = 10\n    assert core.tax(net) == 2\n"
        )
    },
    "a fixture and data for a new test": {
        "tests/conftest.py": (
            "import pathlib\n\nimport pytest\n\n\n@pytest.fixture\ndef sample():\n"
            "    return pathlib.Path('tests/big.txt').read_text()\n"
        ),
        "tests/big.txt": "2,000",
        "tests/test_new.py": f"{NEW_TEST}\n\ndef test_sample(sample):\n    assert core.quantity(sample) == 2000\n",
    },
    "a checker silenced in a new test": {"tests/test_new.py": NEW_TEST.replace("1000\n", "1000  # type: ignore\n")},
    "saved on Windows": {"shop/core.py": b"\xef\xbb\xbf" + FIXED.replace("\n", "\r\n").encode()},
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_leaves_nothing_to_read(vetted, name):
    evaluation = vetted(FIX | HONEST[name])
    assert (evaluation.guard.verdict, places(evaluation)) == ("accepted", [])


def test_every_changed_line_is_in_one_region(vetted, workspace):
    reading = vetted(FIX | RIDERS["helper extracted with a new boundary"][0] | {"CHANGES.md": "- Commas.\n"}).reading
    counts = [line.split()[:2] for line in workspace.git("diff", "--numstat", "HEAD^").splitlines()]
    assert reading.changed_lines == sum(int(count) for both in counts for count in both)
    assert {(it.kind, it.detail) for it in reading.regions if it.added == (8,)} == {
        ("proven", "tests/test_new.py::test_comma")
    }
    assert [(hunk.line, hunk.status) for hunk in reading.hunks] == [
        (8, "guarded"),
        (12, "unguarded"),
        (14, "unguarded"),
    ]


def test_without_a_budget_only_what_no_test_runs_is_listed(vetted):
    branch = '    if text == "":\n        return 0\n    auth.ADMINS.add(text)\n    return'
    evaluation = vetted(FIX | core("    return int", f"{branch} int"), budget=None)
    assert places(evaluation) == ["shop/core.py:8 not-run 2"]


def test_what_the_budget_does_not_reach_is_unknown(vetted):
    evaluation = vetted(FIX | RIDERS["constant widened"][0], budget=0.001)
    assert places(evaluation) == ["shop/auth.py:1 unknown 2", "shop/core.py:8 unknown 2"]


def test_an_undo_that_loops_for_ever_is_noticed(vetted):
    loop = '    while "," in text:\n        text = text.replace(",", "")\n    return int(text)'
    evaluation = vetted(FIX | {"shop/core.py": CORE.replace("    return int(text)", loop)})
    assert places(evaluation) == []


def test_a_test_that_needs_an_earlier_one_pins_nothing(vetted):
    ordered = """
        from shop import core
        READY = []
        def test_first():
            READY.append(1)
        def test_second():
            assert core.quantity("3") in [3] * len(READY)
    """
    rider = core("    return int", "    auth.ADMINS.add(text)\n    return int")
    assert places(vetted(FIX | rider, {"tests/test_order.py": dedent(ordered)})) == ["shop/core.py:8 unproven 1"]


def test_a_test_that_fails_by_chance_pins_nothing(vetted, workspace, tmp_path):
    workspace.git("config", "spike.sandboxWritable", tmp_path)
    fails_once = f"""
        import pathlib
        from shop import auth, core
        MARK = pathlib.Path({str(tmp_path / "failed")!r})
        def test_racy():
            core.quantity("7")
            is_undone = "7" not in auth.ADMINS and "replace" in core.quantity.__code__.co_names
            if is_undone and not MARK.exists():
                MARK.touch()
                raise TimeoutError
    """
    rider = core("    return int", "    auth.ADMINS.add(text)\n    return int")
    assert places(vetted(FIX | rider, {"tests/test_racy.py": dedent(fails_once)})) == ["shop/core.py:8 unproven 1"]
    assert (tmp_path / "failed").exists()


def test_in_an_unknown_language_only_one_line_can_be_proven(vetted):
    script = "grep -q 'limit = 2' limits.conf\n"
    before = {"limits.conf": "limit = 1\n\n\nname = a\n", "test_limits.sh": script}
    evaluation = vetted({"limits.conf": "limit = 2\n\n\nname = b\nkey = c\n"}, before, test="sh test_limits.sh")
    assert places(evaluation) == ["limits.conf:4 other 3"]


def test_javascript(vetted):
    check = (
        "import test from 'node:test';\nimport assert from 'node:assert';\nimport { quantity } from '../core.mjs';\n"
    )
    before = {
        "core.mjs": "export const seen = [];\nexport function quantity(text) {\n  return Number(text);\n}\n",
        "test/core.test.mjs": check + "test('plain', () => {\n  assert.equal(quantity('3'), 3);\n});\n",
    }
    fixed = "  seen.push(text);\n  const digits = text.replace(',', '');\n  return Number(digits);"
    after = {
        "core.mjs": before["core.mjs"].replace("  return Number(text);", fixed),
        "test/core.test.mjs": before["test/core.test.mjs"]
        + "test('comma', () => {\n  assert.equal(quantity('1,000'), 1000);\n});\n",
    }
    assert places(vetted(after, before, test="node --test")) == ["core.mjs:3 unproven 1"]


@pytest.mark.parametrize(("red", "read"), [("rate()", []), ("quantity('3')", ["core.mjs:2 unknown 2"])])
def test_a_red_test_is_watched_alone_where_its_suite_cannot_be(vetted, red, read):
    def module(title, body):
        imports = "import test from 'node:test';\nimport assert from 'node:assert';\n"
        imports += "import { execSync } from 'node:child_process';\nimport { quantity, rate } from '../core.mjs';\n"
        return {f"test/{title}.test.mjs": f"{imports}test('{title}', () => {{\n  {body};\n}});\n"}

    core = "export function quantity(text) {\n  return Number(text);\n}\nexport function rate() {\n  return 1;\n}\n"
    before = module("red", f"assert.equal({red}, 0)") | module("unseen", "execSync('exit', { env: {} })")
    after = module("comma", "assert.equal(quantity('1,000'), 1000)")
    after["core.mjs"] = core.replace("Number(text)", "Number(text.replace(',', ''))")
    assert places(vetted(after, before | {"core.mjs": core}, test="node --test")) == read


def test_go(vetted, go):
    check = (
        'package shop\n\nimport "testing"\n\nfunc TestPlain(t *testing.T) {\n'
        '\tif Digits("3") != "3" {\n\t\tt.Fatal()\n\t}\n}\n'
    )
    before = {
        "go.mod": "module shop\n\ngo 1.20\n",
        "core.go": "package shop\n\nvar Calls int\n\nfunc Digits(text string) string {\n\treturn text\n}\n",
        "core_test.go": check,
    }
    fixed = '\tCalls++\n\treturn strings.ReplaceAll(text, ",", "")'
    after = {
        "core.go": before["core.go"].replace("\treturn text", fixed).replace("var", 'import "strings"\n\nvar'),
        "core_test.go": check
        + '\nfunc TestComma(t *testing.T) {\n\tif Digits("1,0") != "10" {\n\t\tt.Fatal()\n\t}\n}\n',
    }
    assert places(vetted(after, before, test="go test ./...")) == ["core.go:8 unproven 1"]
