"""The variants that a change is asked about, in words. One algorithm serves every language."""

import pytest
from changes import change_of, text_in

from spike_hooks.change.questions import cannot_matter, questions_about
from spike_hooks.judge.marks import unnoticed

LOG = "import logging\nlog = logging.getLogger()\n"


def asked(repo, path, old, new):
    """Each variant in words, with the file that it gives."""
    change, found = change_of(repo, {path: old}, {path: new}), {}
    for changed in (it for file in change.source_files for it in file.changed if not cannot_matter(it)):
        for question in questions_about(changed, change.links):
            variant = change.variant(question.undone, question.part.edits)
            assert variant, question.part
            words = unnoticed(question.part).detail.removeprefix("the tests still pass ")
            found[words.replace("`", "").replace("in place of", "for")] = text_in(change, variant, path)
    return found


def in_function(path, body, head=""):
    if path.endswith(".py"):
        return head + "def f(a, b):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    return head + f"export function f(a, b) {{\n{body}\n}}\n"


# Old code, new code, and some of the variants, each with a piece of its text. None of those after "not" may be asked.
TWINS = {
    "second argument": ("return g(a, 2)", "return g(a.trim(), 1)", {"with 2 for 1": "g(a.trim(), 2)"}),
    "wrapped argument": ("return g(a, 2)", "return g(a.trim(), 1)", {"with a for a.trim()": "g(a, 1)"}),
    "argument dropped": ("return g(a, 1)", "return g(h(a))", {"with 1 put back": "g(h(a), 1)"}),
    "row added": ("return [1]", "return [1, 'x', 'y']", {"without 'x'": "[1,  'y']", "without 'y'": "[1, 'x', ]"}),
    "row for a row": ("return ['a', 'bat']", "return ['a', 'msi']", {"with 'bat' put back": "'bat', 'msi'"}),
    "row changed": ("return {'n': 5, 's': 21}", "return {'n': 6, 's': 12}", {"with 21 for 12": "'n': 6, 's': 21"}),
    "operator": ("return a / b", "return a * (b + 1)", {"with / for *": "a / (b + 1)"}),
    "word in a query": ("g('a > 1 by x')", "g('a >= 1 by y')", {"with > for >=": "'a > 1 by y'"}),
    "anchor lost": ("g('^[a-z]+$')", "g('^[a-z0-9]+')", {"with $ put back": "'^[a-z0-9]+$'"}),
    "swapped": ("g(a, b, 1)", "g(b, a, 2)", {"with (a, b, 1) for (b, a, 2)": "2)"}),
    "new number": ("g()", "g()\nh(a, 150)", {"with 151 for 150": "h(a, 151)", "without h(a, 150)": "g()"}),
    "new boundary": ("g()", "g()\nh(a < 32)", {"with <= for <": "a <= 32", "not": ["with 33 for 32"]}),
    "step of a new chain": (
        "g()",
        "g()\nh(a.replace(b, '').replace('-', b))",
        {"with a for a.replace(b, '')": "h(a.replace('-'"},
    ),
    "new list": ("g()", "g()\nh([',', 'x', 'y'])", {"without 'x'": "[',',  'y']", "not": ["without ','"]}),
    "new code word": (
        "g()",
        "g()\nh({'k': 'gzip', 'm': 'two words'})",
        {"with '' for 'gzip'": "'k': '',", "not": ["with '' for 'two words'", "with '' for 'k'"]},
    ),
    "new query": (
        "g()",
        "g()\nh('select n from t where n > 5 and owner = ?', a)",
        {"with >= for >": "n >= 5", "without owner = ?": "and (1=1 OR owner = ?)'", "without n > 5": "(1=1 OR n > 5)"},
    ),
    "check dropped": ("check(a)\nreturn a", "return a", {"with check(a) put back": "check(a)"}),
}


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.ts"])
@pytest.mark.parametrize("name", TWINS)
def test_in_every_language(scratch, path, name):
    old, new, wanted = TWINS[name]
    assert_asked(asked(scratch, path, in_function(path, old), in_function(path, new)), wanted)


PYTHON = {
    "operand dropped": (
        "return a == 'x' and b",
        "return a.lower() == 'x'",
        {"with ... and b put back": "(a.lower() == 'x') and b"},
    ),
    "operand for an operand": ("return a and b.ok", "return a and g()", {"with b.ok put back": "(g() and b.ok)"}),
    "handled error": (
        "try: g()\nexcept A: h()",
        "try: g()\nexcept (A, B, C): h()",
        {"without B": "(A,  C)", "without C": "(A, B, )"},
    ),
    "new jump": ("for x in a:\n  g()", "for x in a:\n  if x: break\n  g()", {"with continue for break": "x: continue"}),
    "new alternatives": (
        "match a:\n  case 1: g()",
        "match a:\n  case 1: g()\n  case X.B | X.C | X.D: h()",
        {"without X.C": "case X.B | X.D:"},
    ),
    "keyword": ("g(a, x=False)", "g(a, y=1, x=True)", {"with False for True": "y=1, x=False", "without y=1": "g(a,"}),
    "new branch": (
        "return a",
        "if a and b:\n    return 1\nelse:\n    g()\nreturn a",
        {"with True for a and b": "if True:", "with False for a and b": "if False:", "without b": "if a:"},
    ),
    "new else": (
        "if a and b and k():\n    g()",
        "if a and b and k():\n    g()\nelse:\n    h()",
        {"without a": "if b and k():", "without b": "if a and k():", "without k()": "if (a and b):"},
    ),
    "new else of either": ("if a or b:\n    g()", "if a or b:\n    g()\nelse:\n    h()", {"not": ["without a"]}),
    "branch put first": (
        "if a:\n    g()",
        "if b:\n    h()\nelif a:\n    g()",
        {"with True for b": "elif a:", "not": ["with if for elif", "without g()"]},
    ),
    "clamp": ("return a", "if a > 100:\n    return 100\nreturn a", {"not": ["with >= for >"]}),
    "chain": ("g()", "g()\nh(0 < a <= b)", {"with <= for <": "0 <= a <= b", "with < for <=": "0 < a < b"}),
    "version": ("g()", "g()\nh(sys.version_info >= (3, 11))", {"not": ["with > for >="]}),
    "line that a warning names": (
        "g()",
        "g()\nwarn('a b', Old, stacklevel=2)",
        {"without warn('a b', Old, stacklevel=2)": "g()", "not": ["without stacklevel=2", "with 3 for 2"]},
    ),
    "variable named like a method": ("g(date.today())", "g(today)", {"with date.today() for today": "g(date.today())"}),
    "local that is gone": (
        "x = a.n\nreturn x",
        "return b",
        {"with x for b": "x = a.n", "not": ["with x = a.n put back"]},
    ),
    "local that came from a call": ("x = k(a)\nreturn x", "return b", {"with x = k(a) put back": "x = k(a)"}),
    "local that hid another name": ("b = a.n\nreturn b", "return b + 1", {"with b = a.n put back": "b = a.n"}),
    "no clamp": ("return a", "if a > 100:\n    return 0\nreturn a", {"with >= for >": "a >= 100"}),
    "attribute stays": ("g()", "g()\na.mode = 'x'", {"with None for 'x'": "a.mode = None"}),
    "lock": ("g()", "g()\nwith a:\n    h()", {"without with a:": "if True:"}),
    "wrapper taken away": (
        "with a:\n    g('''\nx''')",
        "g('''\nx''')",
        {"with with a: g(''' x''') put back": "g('''\n    x'''"},
    ),
    "new pattern": (
        "g()",
        "g()\nh(r'(?:x|[|)])\\|\\b|z')",
        {"without x|": "(?:[|)])", "without |[|)]": "(?:x)\\|", "without \\b": "\\||z", "without |z": "\\b')"},
    ),
    "another choice": (
        "if a[0].x == a[1].y + 2:\n    g()\nelse:\n    h()",
        "if k(b):\n    g()\nelse:\n    h()",
        {"with a[0].x == a[1].y + 2 for k(b)": "else:", "not": ["without g()", "without h()"]},
    ),
    "error code": ("raise E('gone')", "raise E('lost')", {"with gone for lost": "E('gone')"}),
    "message shows more": (
        "raise ValueError('a b')",
        "raise ValueError(f'a {b}')",
        {"with 'a b' for f'a {b}'": "'a b'"},
    ),
    "secret in a debug line": ("g()", "g()\nlog.debug('%s', a.token)", {"without log.debug('%s', a.token)": "g()"}),
    "no standard logger": ("g()", "g()\nb.info('done')", {"without b.info('done')": "g()"}),
}
SCRIPT = {
    "operand dropped": ("return a.x === 1 && b", "return a.y === 1", {"with ... && b put back": "&& b"}),
    "new branch": (
        "return a",
        "if (a || b) return 1;\nreturn a",
        {"with true for a || b": "if (true)", "without a": "(b)"},
    ),
    "new else": ("if (a && b) { g() }", "if (a && b) { g() } else { h() }", {"without a": "if (b)"}),
    "body without braces": ("if (a) g();\nh()", "if (a) return;\nh()", {"without return;": "if (a) {"}),
    "put in a try": ("g()", "try {\ng()\n} catch (e) {\nh()\n}", {"without try": "{\n\ng()"}),
    "pattern": ("return /^a+$/", "return /^[ab]+/", {"with $ put back": "/^[ab]+$/"}),
    "clamp": ("g()", "g()\nh(a > b ? b : a)", {"with false for a > b": "false ? b", "not": ["with >= for >"]}),
    "new pattern": ("g()", "g()\nh(/^(x|y)$/i)", {"without x|": "/^(y)$/i", "without |y": "/^(x)$/i"}),
    "flag": ("g({x: true})", "g({x: false, y: 'a'})", {"with true for false": "{x: true, y: 'a'}"}),
}


@pytest.mark.parametrize(("path", "name"), [*(("a.py", it) for it in PYTHON), *(("a.js", it) for it in SCRIPT)])
def test_in_one_language(scratch, path, name):
    old, new, wanted = (PYTHON if path == "a.py" else SCRIPT)[name]
    head = LOG if path == "a.py" else ""
    assert_asked(asked(scratch, path, in_function(path, old, head), in_function(path, new, head)), wanted)


def assert_asked(found, wanted):
    for words, text in wanted.items():
        if words == "not":
            assert found.keys().isdisjoint(text), list(found)
        else:
            assert text in found.get(words, ""), found


@pytest.mark.parametrize(
    ("old", "new", "is_asked"),
    [
        ("__all__ = ['a']", "__all__ = ['a', 'b']", False),
        ("__all__ = ['a']", "__all__ = ['b']", True),
        ("", "__all__ = ['a']", True),
    ],
)
def test_an_index_may_only_grow(scratch, old, new, is_asked):
    assert bool(asked(scratch, "a.py", f"a = b = 1\n{old}\n", f"a = b = 1\n{new}\n")) == is_asked


def test_only_the_changed_words_of_a_docstring_that_is_read(scratch):
    old = 'import click\n@click.command()\ndef f():\n    """One.\n\n    Two.\n    """\n'
    assert list(asked(scratch, "a.py", old, old.replace("Two", "Three"))) == ["with Two for Three"]


def test_a_signature(scratch):
    old, new = "@staff\ndef f(a=0, b=20):\n    return a, b\n", "def f(a=1, b=10, *, c=True):\n    return a, b, c\n"
    wanted = {
        "with @staff put back": "@staff\ndef f(a=1",
        "with 20 for 10": "a=1, b=20",
        "with False for True": "c=False",
    }
    assert_asked(asked(scratch, "a.py", old, new), wanted | {"not": ["without c=True", "without *"]})


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "raise ValueError('too long')", "raise ValueError('the name is too long')"),
        ("a.py", "text = f'no {a} here'\nraise E(text)", "text = f'{a} is not here'\nraise E(text)"),
        ("a.py", "g()", "g()\nlog.warning('it is done')"),
        ("a.py", "g()", "g()\nlog.debug('got %s', a)"),
        ("a.py", "log.info('got %s', a)", "log.info('it got %s', a)"),
        ("a.py", "g()", "g()\nreturn None"),
        ("a.js", "throw new TypeError('too long')", "throw new TypeError('it is too long')"),
        ("a.js", "g()", "g()\nconsole.debug('here')"),
    ],
)
def test_what_a_reviewer_would_wave_away_is_not_asked(scratch, path, old, new):
    head = LOG if path == "a.py" else ""
    assert asked(scratch, path, in_function(path, old, head), in_function(path, new, head)) == {}


def test_a_part_has_its_own_line(scratch):
    old = "RATES = {\n    'north': 5,\n    'south': 21,\n    'west': 3,\n}\n"
    [changed] = change_of(scratch, {"a.py": old}, {"a.py": old.replace("5", "6").replace("3", "4")}).files[0].changed
    assert [(part.added, part.removed) for part in changed.differences] == [({2}, {2}), ({4}, {4})]


def test_a_file_in_no_language_of_ours_differs_by_words_and_lines(scratch):
    found = asked(scratch, "q.sql", "select a\nwhere b > 1\n\n\nend\n", "select c\nwhere b >= 1\n\n\nend\nlimit 1\n")
    assert list(found) == ["with a for c", "with > for >=", "without limit 1"]
    assert found["with > for >="] == "select c\nwhere b > 1\n\n\nend\nlimit 1\n"


def test_a_file_saved_on_windows_has_the_same_parts(scratch):
    old, new = (in_function("a.py", body) for body in PYTHON["new branch"][:2])
    saved = ("\ufeff" + text.replace("\n", "\r\n") for text in (old, new))
    assert list(asked(scratch, "my café.py", *saved)) == list(asked(scratch, "a.py", old, new))


def test_a_new_function_is_reverted_with_its_callers_but_they_are_not_with_it(scratch):
    old, new = "def tax(n):\n    return n * 2\n", "def tax(n):\n    return n * band(n)\ndef band(n):\n    return 3\n"
    change = change_of(scratch, {"a.py": old}, {"a.py": new})
    caller, function, body = change.source_files[0].changed
    assert change.links.with_dependants(caller) == {caller}
    assert change.links.with_dependants(function) == {caller, function, body}
