"""Refactors that keep what a program does, and changes that only look like them."""

import ast
import tomllib
from pathlib import Path

import pytest
from changes import change_of, left_in

CASES = tomllib.loads(Path(__file__).with_name("refactors.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_refactor(scratch, case):
    change = change_of(scratch, case["before"], {path: text or None for path, text in case["after"].items()})
    assert left_in(change) == case.get("left", []), change.equal.listed
    for path in scratch.files(change.equal.tree):
        if path.endswith(".py"):
            ast.parse(scratch.read(change.equal.tree, path))


def test_a_fix_inside_moved_and_renamed_code_is_all_that_differs(scratch):
    before = {"a.py": "def g():\n  return _f(1)\n\ndef _f(x):\n  y = x.strip().lower()\n  return y + y >= 12\n"}
    moved = "def _h(x):\n  z = x.strip().lower()\n  return z + z > 12\n"
    equal = change_of(scratch, before, {"a.py": "from b import _h\ndef g():\n  return _h(1)\n", "b.py": moved}).equal
    lines = scratch.read(equal.tree, "b.py").decode().split("\n")
    assert "\n".join(lines).strip() == moved.replace(">", ">=").strip()
    assert equal.origin("b.py", lines.index("  return z + z >= 12") + 1) == ("a.py", 6)
    assert equal.status("b.py", 1, is_added=True) == ("equal", "moved from a.py to b.py, unchanged")
    assert equal.status("a.py", 2, is_added=False) == ("equal", "`_f` renamed to `_h`")


def test_a_public_rename_is_listed_once_at_its_definition(scratch):
    def files(name):
        users = {f"b{number}.py": f"from a import {name}\nx = {name}()\n" for number in range(3)}
        return {"a.py": f"\ndef {name}():\n  return 1\n", **users}

    change = change_of(scratch, files("f"), files("g"))
    assert not any(file.changed for file in change.differing)
    assert change.equal.listed == [("a.py", 2, "`f` renamed to `g`, and it is public")]


def test_files_as_people_save_them(scratch):
    def saved(text):
        return {"my café/a.py": text.replace("\n", "\r\n").encode("utf-8-sig")}

    before = "import sys\nimport os\ndef _é(x):\n  return os.sep + 'é' + x\ndef f():\n  return _é(sys.argv)\n"
    after = "import os\nimport sys\n_E = 'é'\ndef f():\n  return _ü(sys.argv)\ndef _ü(y):\n  return os.sep + _E + y\n"
    change = change_of(scratch, saved(before), saved(after))
    assert not left_in(change)
    ast.parse(scratch.read(change.equal.tree, "my café/a.py"))
