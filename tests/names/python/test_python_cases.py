"""Model-labelled patches in cases/*.txt. A case is a title, the findings that it must give, and its files:

== A deleted function is still imported
kills app/user.py:helper
--- app/lib.py
-def helper(): ...
+def assist(): ...
--- app/user.py
from app.lib import helper

A line that starts with - is there only before the patch, and one with + only after. A file with no line on one side
does not exist on that side. A case without `kills` must ship, and `needs 3.12` skips it on an older Python.
"""

import re
import sys
from pathlib import Path

import pytest


def side(sections, own, other):
    files = {"app/__init__.py": ""} if any(path.startswith("app/") for path in sections) else {}
    for path, text in sections.items():
        lines = [line.removeprefix(own) for line in text.rstrip("\n").split("\n") if not line.startswith(other)]
        files[path] = "\n".join(lines) + "\n" if lines else None
    return {path: text for path, text in files.items() if text is not None}


def cases():
    for file in sorted(Path(__file__).with_name("cases").glob("*.txt")):
        for case in re.split(r"(?m)^== ", file.read_text(encoding="utf-8"))[1:]:
            header, *rest = re.split(r"(?m)^--- (.*)\n", case)
            needs = re.search(r"(?m)^needs 3\.(\d+)", header)
            yield pytest.param(
                dict(zip(rest[::2], rest[1::2], strict=True)),
                " ".join(re.findall(r"(?m)^kills (.*)", header)).split(),
                id=f"{file.stem}: {header.splitlines()[0]}",
                marks=pytest.mark.skipif(bool(needs) and sys.version_info.minor < int(needs[1]), reason="newer syntax"),
            )


@pytest.mark.parametrize(("sections", "kills"), list(cases()))
def test_case(shared_trees, sections, kills):
    patch = shared_trees.patch(side(sections, "-", "+"), side(sections, "+", "-"))
    report = shared_trees.compare(patch)
    assert sorted(f"{found.path}:{found.name}" for found in report.findings) == sorted(kills)
    assert report == shared_trees.full_report(patch)


def test_an_invented_future_feature(shared_trees):
    """It is a missing name to Python 3.11, and a syntax error to 3.14."""
    report = shared_trees.compare(shared_trees.patch({}, {"m.py": "from __future__ import annotation\n"}))
    assert [(found.path, found.line) for found in report.findings] == [("m.py", 1)]
