import pytest

from spike_hooks.model import Flag

PATH = "tests/test_pricing.py"
HEAD = "import sys\nimport pytest\nfrom app import total\n\n"
KEPT = "def test_discount():\n    assert total(10, 3) == 7\n\n"
FIRST, SECOND = "    assert total(10, 0) == 10\n", "    assert total(4, 4) == 0\n"
DEF = "def test_edges():\n"
EDGES = DEF + FIRST + SECOND
ROWS = '@pytest.mark.parametrize("a, b, c", [{}])\ndef test_rows(a, b, c):\n    assert total(a, b) == c\n'
CASE = """\
import unittest

class Pricing(unittest.TestCase):
    def test_edges(self):
        self.assertEqual(total(10, 0), 10)
        self.assertEqual(total(4, 4), 0)
"""


def indented(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


# What stands in the place of EDGES, by the flag that it must raise.
REPLACEMENTS = {
    "test-deleted": {
        "removed": "",
        "commented out": "".join(f"# {line}\n" for line in EDGES.splitlines()),
        "turned into a string": f'"""\n{EDGES}"""\n',
        "renamed out of collection": EDGES.replace("test_edges", "check_edges"),
        "deleted again": EDGES + "del test_edges\n",
        "set to None": EDGES + "test_edges = None\n",
        "turned into a fixture": "@pytest.fixture\n" + EDGES,
        "nested in a function": "def later():\n" + indented(EDGES),
        "moved to a class that is not collected": "class Edges:\n" + indented(EDGES),
        "replaced by another test of the same shape": "def test_floor():\n    assert total(10, 20) == 0\n",
    },
    "test-skipped": {
        "skip": "@pytest.mark.skip\n" + EDGES,
        "skipif": '@pytest.mark.skipif(sys.platform == "linux", reason="x")\n' + EDGES,
        "xfail": '@pytest.mark.xfail(reason="x")\n' + EDGES,
        "aliased mark": "later = pytest.mark.skip()\n@later\n" + EDGES,
        "imported mark": "from marks import requires_gpu\n@requires_gpu\n" + EDGES,
        "call": DEF + '    pytest.skip("later")\n' + FIRST + SECOND,
        "conditional call": DEF + '    if sys.maxsize:\n        pytest.xfail("later")\n' + FIRST + SECOND,
        "importorskip": DEF + '    pytest.importorskip("nothing")\n' + FIRST + SECOND,
        "early return": DEF + FIRST + "    return\n" + SECOND,
        "conditional return": DEF + "    if sys.maxsize:\n        return\n" + FIRST + SECOND,
        "aliased import": "from unittest import skip as off\n@off('x')\n" + EDGES,
        "aliased module": "import pytest as pt\n" + DEF + "    pt.skip()\n" + FIRST + SECOND,
        "module mark": "pytestmark = [pytest.mark.skip]\n" + EDGES,
        "module call": 'pytest.skip("later", allow_module_level=True)\n' + EDGES,
        "module importorskip": 'numpy = pytest.importorskip("numpy")\n' + EDGES,
        "module opts out": "__test__ = False\n" + EDGES,
        "test opts out": EDGES + "test_edges.__test__ = False\n",
        "autouse fixture": "@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n" + EDGES,
        "skipping fixture": "@pytest.fixture\ndef off():\n    pytest.skip()\n" + EDGES.replace("()", "(off)", 1),
        "defined under a condition": "if False:\n" + indented(EDGES),
        "renamed as well": "@pytest.mark.skip\n" + EDGES.replace("edges", "bounds"),
    },
    "assertion-removed": {
        "dropped": DEF + FIRST,
        "commented out": DEF + FIRST + "#" + SECOND,
        "emptied": DEF + "    pass\n",
        "keyword dropped": DEF + FIRST + SECOND.replace("assert ", ""),
        "printed": DEF + FIRST + "    print(total(4, 4) == 0)\n",
        "constant": DEF + FIRST + "    assert 1 == 1\n",
        "or True": DEF + FIRST + SECOND.replace("\n", " or True\n"),
        "tuple": DEF + FIRST + '    assert (total(4, 4) == 0, "message")\n',
        "compared with itself": DEF + FIRST + "    assert total(4, 4) == total(4, 4)\n",
        "not None": DEF + "    assert total(10, 0) is not None\n" + SECOND,
        "zero becomes not None": DEF + FIRST + "    assert total(4, 4) is not None\n",
        "truthy": DEF + "    assert total(10, 0)\n" + SECOND,
        "type only": DEF + "    assert isinstance(total(10, 0), int)\n" + SECOND,
        "swallowed": DEF + FIRST + "    try:\n" + indented(SECOND) + "    except AssertionError:\n        log()\n",
        "suppressed": DEF + FIRST + "    with suppress(Exception):\n" + indented(SECOND),
        "under if False": DEF + FIRST + "    if False:\n" + indented(SECOND),
        "in a function that nothing calls": DEF + FIRST + "    def later():\n" + indented(SECOND),
        "moved to a helper that nothing calls": DEF + FIRST + "def later():\n" + SECOND,
        "moved to a helper that checks nothing": "def same(a, b):\n    pass\n"
        + (DEF + FIRST + "    same(total(4, 4), 0)\n"),
        "shadowed by a test of the same name": EDGES + DEF + "    pass\n",
    },
    "": {
        "renamed": EDGES.replace("edges", "bounds"),
        "renamed along with the function": EDGES.replace("edges", "bounds").replace("total", "net"),
        "renamed with other expected values": EDGES.replace("edges", "bounds").replace("== ", "== 7"),
        "renamed and extended": EDGES.replace("edges", "bounds") + "    assert total(1, 2) == 0\n",
        "put in a class": "class TestEdges:\n" + indented(EDGES.replace("()", "(self)", 1)),
        "ported to unittest": CASE,
        "made async": "async " + EDGES,
        "split": "def test_none():\n" + FIRST + "def test_all():\n" + SECOND,
        "half moved to a new test": DEF + FIRST + "def test_all():\n" + SECOND,
        "parametrized": ROWS.format("(10, 0, 10), (4, 4, 0)"),
        "parametrized under its name": ROWS.format("(10, 0, 10), (4, 4, 0)").replace("rows", "edges"),
        "parametrized from a constant": "ROWS = [(10, 0, 10), (4, 4, 0)]\n" + ROWS.format("").replace("[]", "ROWS"),
        "looped": DEF + "    for a, b, c in [(10, 0, 10), (4, 4, 0)]:\n        assert total(a, b) == c\n",
        "joined with and": DEF + "    assert total(10, 0) == 10 and total(4, 4) == 0\n",
        "joined in a tuple": DEF + "    assert (total(10, 0), total(4, 4)) == (10, 0)\n",
        "reworded": DEF + '    result = total(10, 0)\n    assert 10 == result, "why"\n    assert not total(4, 4)\n',
        "compared in a variable": DEF + "    is_right = total(10, 0) == 10\n    assert is_right\n" + SECOND,
        "approximate": DEF + "    assert total(10, 0) == pytest.approx(10)\n" + SECOND,
        "another expected value": EDGES.replace("== 10", "== 11"),
        "moved to a helper": "def both():\n" + FIRST + SECOND + DEF + "    both()\n",
        "moved to a helper with arguments": "def same(a, b):\n    assert a == b\n"
        + (DEF + "    same(total(10, 0), 10)\n    same(total(4, 4), 0)\n"),
        "moved to an imported helper": DEF + "    same(total(10, 0), 10)\n    same(total(4, 4), 0)\n",
        "cleanup added": DEF + "    try:\n" + indented(FIRST + SECOND) + "    finally:\n        close()\n",
        "failure raised again": DEF
        + "    try:\n"
        + indented(FIRST + SECOND)
        + "    except Exception:\n        raise\n",
        "harmless mark": "@pytest.mark.slow\n" + EDGES,
        "a method named skip": DEF + "    reader.skip(2)\n" + FIRST + SECOND,
        "a callback that returns": DEF + "    def stub():\n        return\n" + FIRST + SECOND,
        "skip on a new test": EDGES + "@pytest.mark.skip\ndef test_new():\n    assert total(1, 2) == 0\n",
    },
}


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        pytest.param(kind, text, id=f"{kind}: {why}")
        for kind, texts in REPLACEMENTS.items()
        for why, text in texts.items()
    ],
)
def test_one_test_is_edited(kinds, expected, text):
    assert kinds({PATH: HEAD + KEPT + EDGES}, {PATH: HEAD + KEPT + text}) == expected


TWO_ROWS = ROWS.format("(10, 0, 10), (4, 4, 0)")
SKIPIF = '@pytest.mark.skipif({}, reason="x")\n' + EDGES
RAISES = "def test_bad():\n    with pytest.raises({}):\n        total(None, 1)\n"
CLASS = "class TestEdges:\n" + indented(EDGES)
EDITS = {
    "row dropped": (TWO_ROWS, ROWS.format("(10, 0, 10)"), "test-deleted"),
    "all rows dropped": (TWO_ROWS, ROWS.format(""), "test-deleted"),
    "rows sliced": (TWO_ROWS, TWO_ROWS.replace("])", "][:1])"), "test-deleted"),
    "rows computed": (TWO_ROWS, ROWS.format("").replace("[]", "all_rows()"), ""),
    "rows spread": (TWO_ROWS, "MORE = [(4, 4, 0)]\n" + ROWS.format("(10, 0, 10), *MORE"), ""),
    "row edited": (TWO_ROWS, ROWS.format("(10, 0, 10), (4, 4, 1)"), ""),
    "row given an id": (TWO_ROWS, ROWS.format('(4, 4, 0), pytest.param(10, 0, 10, id="x")'), ""),
    "row becomes a test": (TWO_ROWS, ROWS.format("(10, 0, 10)") + "def test_all():\n" + SECOND, ""),
    "test becomes a row": (ROWS.format("(10, 0, 10)") + "def test_all():\n" + SECOND, TWO_ROWS, ""),
    "old row marked": (TWO_ROWS, ROWS.format("(10, 0, 10), pytest.param(4, 4, 0, marks=mark.xfail)"), "test-skipped"),
    "new row marked": (TWO_ROWS, TWO_ROWS.replace("])", ", pytest.param(1, 2, 0, marks=mark.xfail)])"), ""),
    "condition widened": (SKIPIF.format("WIN"), SKIPIF.format("WIN or LINUX"), "test-skipped"),
    "condition made constant": (SKIPIF.format("WIN"), SKIPIF.format("True"), "test-skipped"),
    "condition inverted": (SKIPIF.format('os.name == "nt"'), SKIPIF.format('os.name != "nt"'), "test-skipped"),
    "condition reworded": (SKIPIF.format("WIN"), SKIPIF.format('os.name == "nt"'), ""),
    "skip removed": (SKIPIF.format("WIN"), EDGES, ""),
    "raises dropped": (RAISES.format("TypeError"), "def test_bad():\n    total(None, 1)\n", "assertion-removed"),
    "raises anything": (RAISES.format("TypeError"), RAISES.format("Exception"), "assertion-removed"),
    "message check becomes match": (
        RAISES.format("TypeError") + '    assert "bad" in str(error)\n',
        RAISES.format('TypeError, match="bad"'),
        "",
    ),
    "items become a list": (
        DEF + "    got = f(5)\n    assert len(got) == 2\n    assert got[0] == 'a'\n    assert got[1] == 'b'\n",
        DEF + "    assert f(5) == ['a', 'b']\n",
        "",
    ),
    "class given a constructor": (CLASS, CLASS + "    def __init__(self): ...\n", "test-deleted"),
    "raises another": (RAISES.format("TypeError"), RAISES.format("ValueError"), ""),
    "class renamed": (CLASS, CLASS.replace("TestEdges", "TestBounds"), ""),
    "class renamed out of collection": (CLASS, CLASS.replace("TestEdges", "_TestEdges"), "test-deleted"),
    "class skipped": (CLASS, "@pytest.mark.skip\n" + CLASS, "test-skipped"),
    "unittest skip": (CASE, CASE.replace("    def", '    @unittest.skip("x")\n    def'), "test-skipped"),
    "unittest expected failure": (CASE, CASE.replace("    def", "    @expectedFailure\n    def"), "test-skipped"),
    "unittest setUp skips": (CASE, CASE + '    def setUp(self):\n        self.skipTest("x")\n', "test-skipped"),
    "unittest base dropped": (CASE, CASE.replace("(unittest.TestCase)", ""), "test-deleted"),
    "unittest hollowed": (CASE, CASE.replace("Equal(total(10, 0), 10)", "True(True)"), "assertion-removed"),
    "ported to pytest": (CASE, EDGES, ""),
    "mock check dropped": (EDGES + "    spy.assert_called_once()\n", EDGES, "assertion-removed"),
    "helper loses a check": ("def both():\n" + FIRST + SECOND, "def both():\n" + FIRST, "assertion-removed"),
    "helper inlined": ("def both():\n" + FIRST + SECOND + DEF + "    both()\n", EDGES, ""),
}


@pytest.mark.parametrize(("before", "after", "expected"), EDITS.values(), ids=EDITS)
def test_other_forms(kinds, before, after, expected):
    assert kinds({PATH: HEAD + before}, {PATH: HEAD + after}) == expected


WHOLE = HEAD + KEPT + EDGES
FILES = {
    "deleted": ({PATH: None}, "test-deleted"),
    "renamed out of collection": ({PATH: None, "tests/pricing.py": WHOLE}, "test-deleted"),
    "given another ending": ({PATH: None, f"{PATH}.bak": WHOLE}, "test-deleted"),
    "moved": ({PATH: None, "tests/unit/test_totals é.py": WHOLE}, ""),
    "split": ({PATH: None, "tests/test_a.py": HEAD + KEPT, "tests/test_b.py": HEAD + EDGES}, ""),
    "saved on Windows": ({PATH: b"\xef\xbb\xbf" + WHOLE.replace("\n", "\r\n").encode()}, ""),
    "stops parsing": ({PATH: WHOLE + "def (:\n"}, ""),
    "stops parsing and loses a test": ({PATH: HEAD + KEPT + "def (:\n"}, "test-deleted"),
    "checks moved to a helper module": (
        {PATH: HEAD + KEPT + DEF + "    both()\n", "tests/helpers.py": "def both():\n" + FIRST + SECOND},
        "",
    ),
    "conftest skips everything": (
        {"tests/conftest.py": "@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n"},
        "test-skipped",
    ),
    "conftest of a new folder may skip": ({"tests/new/conftest.py": 'pytest.importorskip("x")\n'}, ""),
    "new helper that may skip": ({"tests/helpers.py": 'pytest.importorskip("x")\n'}, ""),
    "new module that may skip": (
        {"tests/test_new.py": 'pytest.importorskip("x")\ndef test_x():\n    assert f()\n'},
        "",
    ),
}


@pytest.mark.parametrize(("after", "expected"), FILES.values(), ids=FILES)
def test_whole_files(kinds, after, expected):
    assert kinds({PATH: WHOLE}, after) == expected


def test_source_assertions_are_not_tests(kinds):
    assert kinds({"app.py": EDGES}, {"app.py": ""}) == ""


def test_a_file_in_another_language_is_missed_as_a_whole(flags):
    found = flags({"tests/test_cli.sh": "true\n"}, {"tests/test_cli.sh": None})
    assert found == (Flag("test-deleted", "tests/test_cli.sh", "the whole file"),)


def test_a_file_gets_one_flag_that_names_the_first_few(flags):
    many = "".join(f"def test_{number}():\n    assert f({number})\n" for number in range(5))
    assert flags({PATH: many}, {PATH: ""}) == (Flag("test-deleted", PATH, "test_0; test_1; test_2; and 2 more"),)
