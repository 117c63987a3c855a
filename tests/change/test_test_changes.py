"""Which old tests a change to a test file alters."""

import pytest
from changes import change_of

OLD = "from app import a\nRATE = 1\nclass TestIt:\n    def test_a(self): assert a\n    def test_b(self): assert 1\n"


def effects(scratch, path, old, new):
    tests = change_of(scratch, {path: old}, {path: new}).test_changes
    return [tests.effect_of(changed) for file in tests.files for changed in file.changed]


@pytest.mark.parametrize(
    ("new", "edited"),
    [
        (OLD.replace("import a", "import a, b") + "def helper(): pass\ndef test_c(): helper()\n", set()),
        (OLD + "from app import a\nSLOW = False\nif SLOW:\n    import time\n", set()),
        (OLD.replace("assert 1", "assert 2"), {"test_b"}),
        (OLD.replace("RATE = 1", "RATE = 2"), None),
        (OLD + "from fakes import a\n", None),
        (OLD + "    def setup_method(self): pass\n", None),
        (OLD + "@pytest.fixture(autouse=True)\ndef fake(): pass\n", None),
    ],
)
def test_which_old_tests_an_edit_alters(scratch, new, edited):
    tests = change_of(scratch, {"test_it.py": OLD}, {"test_it.py": new}).test_changes
    assert (None if tests.shared else set(tests.edited)) == edited


@pytest.mark.parametrize(
    ("new", "namesakes"),
    [
        (OLD + "    def test_a(self): assert 2\n", [("test_it.py", "test_a")]),
        (OLD + "class TestOther:\n    def test_a(self): assert 2\n", []),
        (OLD.replace("    def test_a(self): assert a\n", "") + "    def test_a(self): assert a\n", []),
    ],
)
def test_a_new_test_can_hide_an_old_one(scratch, new, namesakes):
    assert change_of(scratch, {"test_it.py": OLD}, {"test_it.py": new}).test_changes.namesakes == namesakes


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("const { isMatch, makeRe } = require('..');", "new"),
        ("const { isMatch, makeRe } = require('./stub');", "edited"),
        ("const { makeRe: isMatch } = require('..');", "edited"),
    ],
)
def test_a_require_that_only_gains_a_name(scratch, line, effect):
    test = "\ntest('a', () => { isMatch('a') })\n"
    assert effects(scratch, "test/a.test.js", "const { isMatch } = require('..');" + test, line + test) == [effect]


@pytest.mark.parametrize(("use", "effect"), [("get(json=1).json()", "new"), ("json.loads(a)", "reaches old")])
def test_a_new_import_reaches_only_the_tests_that_look_its_name_up(scratch, use, effect):
    old = f"from json import dumps\ndef test_a(): assert {use}\n"
    new = f"import json\n{old}def test_b(): json.loads('1')\n"
    assert effects(scratch, "test_it.py", old, new)[0] == effect


@pytest.mark.parametrize(
    ("set_up", "step", "effect"),
    [
        ("a.clear()", "a.clear()", "new"),
        ("a.other.clear()", "a.clear()", "reaches old"),
        ("a.append(1)", "a.append(1)", "reaches old"),
    ],
)
def test_a_new_test_may_empty_what_its_set_up_empties(scratch, set_up, step, effect):
    old = f"{OLD}    def setUp(self): {set_up}\n"
    new = f"{old}    def test_c(self): {step}\n"
    assert set(effects(scratch, "test_it.py", old, new)) == {effect}


@pytest.mark.parametrize(
    ("suite", "added", "effect"),
    [
        ("describe('s', () => {", "test('b', (t) => { t.assert(1) });", "new"),
        ("describe('s', () => {", "test.each([1])('b %s', (n) => { expect(n) });", "new"),
        ("describe.each([1, 2])('s %s', (n) => {", "test('b', () => { expect(n) });", "new"),
        ("describe('s', () => {", "test.only('b', (done) => { done() });", "reaches old"),
        ("describe('s', () => {", "vi.mock('fs', () => ({ read() { return read } }));", "reaches old"),
        ("describe('s', () => {", "const off = install({ read() { return read } });", "reaches old"),
        ("describe('s', () => {", "const b = () => b(), c = [() => b()];", "new"),
        ("describe('s', () => {", "globalThis.store = { read() { return read } };", "reaches old"),
    ],
)
def test_a_callback_with_parameters_or_methods_is_still_what_it_is_passed_to(scratch, suite, added, effect):
    old = f"{suite}\n  test('a', () => {{}});\n"
    assert effects(scratch, "a.test.js", old + "});\n", f"{old}  {added}\n}});\n")[0] == effect
