import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spike_hooks.judge.flags.pairing import Located, UnitIndex, pair_units
from spike_hooks.judge.flags.static import static_flags
from spike_hooks.policy import Policy
from spike_hooks.syntax.languages import language_of

PATHS = [
    *("a.py", "tests/test_a.py", "a.ts", "a.test.ts", "a.go", "a_test.go", "a.sh"),
    *("requirements.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "package.json", "go.mod"),
]
CONTENTS = {
    "binary": bytes(range(256)) * 10,
    "not UTF-8": "# café requests noqa\n".encode("latin-1"),
    "deep brackets": b"requests fetch " + b"[({" * 20_000,
    "deep tests": b'it("a", () => {' * 3_000 + b"})" * 3_000,
    "long chain": b"import requests\ndef test_a():\n    assert requests" + b".a()" * 900 + b"\n",
    "huge number": b"def test_a():\n    assert f() == 0x" + b"f" * 9_000 + b"\n",
    "open strings": b"fetch `${" * 5_000 + b"'\"/*",
    "wrong shape": b'{"dependencies": [1], "devDependencies": {"a": 1}}',
    "huge": b"x = 1\n" * 300_000,
}


@pytest.mark.parametrize("content", CONTENTS.values(), ids=CONTENTS)
def test_no_file_crashes_a_detector(kinds, content):
    found = kinds(dict.fromkeys(PATHS, content), dict.fromkeys(PATHS, content + b"\n"))
    assert found in ("", "dependency-added")  # a manifest that cannot be read may add anything


def test_links_and_submodules_are_passed_over(workspace):
    workspace.commit({"README.md": ""})
    (workspace.root / "test_link.py").symlink_to("missing")
    workspace.git("clone", "-q", ".", "setup.py")
    workspace.commit({})
    assert static_flags(workspace.patch(), Policy()) == ()


MARKS = st.sampled_from([*"(){}[],.;`/\n=<*:1", "=>", "'a'"])
WORDS = st.sampled_from(
    [
        *("it", "describe", "skip", "each", "only", "expect", "toBe", "try", "catch", "return", "const", "function"),
        *("func", "TestA", "t", "Run", "Errorf", "if", "assert", "var", "testing", "T", "false"),
    ]
)


@pytest.mark.parametrize("path", ["a.test.js", "a.test.ts", "a_test.go"])
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(MARKS | WORDS, max_size=40).map(" ".join))
def test_any_text_pairs_with_itself(path, text):
    index = UnitIndex([Located("a", unit) for unit in language_of(path).tests.read_units(path, text)])
    pairing = pair_units(index, index)
    assert not pairing.gone
    assert all(before == after for before, after in pairing.pairs)
