"""The checker judges by the project's Python, whichever one runs it."""

import os
import shutil
import subprocess
import sys
import tracemalloc

import pytest

from spike_hooks.names.python.interpreters import _bounds

FORWARD = """from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from decimal import Decimal
class Node:
    def next(self, x: Decimal, kind: Kind) -> Node: ...
    class Kind: ...
"""
TEMPLATE_STRING = "def greet(name): return t'hello {name}'\n"


def requires(versions):
    return {"pyproject.toml": f'[project]\nname = "app"\nrequires-python = "{versions}"\n'}


def names(report):
    return [finding.name or finding.rule for finding in report.findings]


def make_venv(trees, version):
    program = shutil.which(f"python{version}")
    if program is None:
        pytest.skip(f"needs Python {version}")
    subprocess.run([program, "-m", "venv", "--without-pip", trees.repo.root / ".venv"], check=True)


@pytest.mark.parametrize(
    ("versions", "bounds"),
    [
        (">=3.9", (9, 99)),
        ("==3.11.*", (11, 11)),
        (">= 3.8, <3.13, !=3.9.1", (8, 12)),
        ("<3.12.4", (0, 12)),
        ("~=3.10", (10, 99)),
        ("~=3.10.2", (10, 10)),
        ("^3.10", (10, 99)),
        (">=2.7,!=3.0.*,<4", (0, 99)),
    ],
)
def test_ranges(versions, bounds):
    assert _bounds(versions) == bounds


@pytest.mark.parametrize("declaration", [requires(">=3.14"), requires(">=3.9") | {".python-version": "3.14\n"}])
def test_annotations_are_lazy_from_3_14(shared_trees, declaration):
    report = shared_trees.report(declaration, {"m.py": FORWARD + "def f(x: Typo): ...\n"})
    assert (names(report), report.notices) == (["Typo"], ())


def test_annotations_are_eager_while_an_older_python_is_supported(shared_trees):
    assert sorted(names(shared_trees.report(requires(">=3.9"), {"m.py": FORWARD}))) == ["Decimal", "Kind", "Node"]


def test_a_test_may_be_for_the_newest_python_alone(shared_trees):
    manifest = requires(">=3.9")["pyproject.toml"] + 'classifiers = ["Programming Language :: Python :: 3.14"]\n'
    report = shared_trees.report({"pyproject.toml": manifest}, {"m.py": FORWARD, "tests/test_m.py": FORWARD})
    assert {finding.path for finding in report.findings} == {"m.py"}


def test_the_venv_comes_first_and_reads_newer_syntax(trees):
    make_venv(trees, "3.14")
    before = {
        ".python-version": "3.11\n",
        "lib.py": "def tax(): ...\n",
        "m.py": "from lib import tax\n" + TEMPLATE_STRING,
    }
    assert names(trees.report(before, {"new.py": FORWARD + TEMPLATE_STRING})) == []
    assert names(trees.report(before, {"lib.py": ""})) == ["tax"]
    assert names(trees.report(before, {"new.py": "t'{typo}'\n"})) == ["typo"]
    assert names(trees.report(before, {"new.py": "def f(:\n"})) == ["syntax-error"]


@pytest.mark.parametrize(("version", "absent"), [("3.11", "batched"), ("3.14", "find_loader")])
def test_the_standard_library_is_the_venvs(trees, version, absent):
    make_venv(trees, version)
    report = trees.report({}, {"m.py": "from itertools import batched\nfrom pkgutil import find_loader\n"})
    assert names(report) == [absent]


def test_an_older_python_that_is_not_at_hand_gives_a_notice(shared_trees):
    report = shared_trees.report({".python-version": "3.2\n"}, {"m.py": "from os import stat_float_times\n"})
    assert (names(report), len(report.notices)) == ([], 1)


@pytest.mark.parametrize("tracked", [".venv/bin/python", ".venv/pyvenv.cfg", "tools/python"])
def test_an_interpreter_that_git_tracks_is_never_run(trees, workspace, tracked):
    ran = workspace.root / "ran"
    workspace.write({".venv/pyvenv.cfg": "version = 3.50.0\n", "tools/python": f"#!/bin/sh\n: > '{ran}'\n"})
    os.chmod(workspace.root / "tools/python", 0o755)
    os.mkdir(workspace.root / ".venv/bin")
    os.symlink("../../tools/python", workspace.root / ".venv/bin/python")
    workspace.git("add", "-f", tracked)
    report = trees.report({}, {"m.py": "def f(:\n", "n.py": "from os import brand_new\n"})
    assert (names(report), len(report.notices), ran.exists()) == (["syntax-error", "brand_new"], 0, False)


@pytest.mark.skipif(sys.gettrace() is not None, reason="a tracer allocates too")
def test_memory_grows_linearly_when_a_package_is_renamed(trees):
    def peak(count):
        def package(top):
            return {f"{top}/m{n}.py": "".join(f"f{n}_{k} = {count}\n" for k in range(10)) for n in range(count)}

        patch = trees.patch(package("old"), package("new"))
        tracemalloc.start()
        try:
            assert not trees.compare(patch).findings
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    assert peak(200) < 6 * peak(50)


@pytest.mark.parametrize("deployment", [{"Dockerfile": "FROM python:3.50-slim\n"}, {"runtime.txt": "python-3.50.1\n"}])
def test_syntax_may_be_that_of_the_python_where_it_is_deployed(shared_trees, deployment):
    report = shared_trees.report(deployment, {"m.py": "def f() ?? newer\n"})
    assert (names(report), len(report.notices)) == ([], 1)
