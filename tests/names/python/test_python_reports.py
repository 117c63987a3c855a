"""Wording, notices, limits, settings and caches of the Python checker."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from workspace import Workspace

from spike_hooks.model import Finding, Removed
from spike_hooks.names import python as checker
from spike_hooks.names.python.facts import MAX_SOURCE_BYTES
from spike_hooks.policy import NamesPolicy, Policy
from spike_hooks.store.files import shared_dir

SHOP = {
    "app/__init__.py": "",
    "app/pricing.py": "import os\ndef apply_tax(net): ...\n",
    "app/legacy.py": "from app.pricing import apply_tax\napply_tax(1)\n",
}
INLINED = {"app/pricing.py": "RATE = 1\n"}
NEWER = f"3.{sys.version_info.minor + 1}"


def messages(report):
    return [finding.message for finding in report.findings]


def test_a_finding_says_where_and_what(shared_trees):
    report = shared_trees.report(SHOP, INLINED)
    message = "app.pricing no longer defines apply_tax"
    assert report.findings == (Finding("names", "missing-name", "app/legacy.py", 1, "apply_tax", message),)
    assert report.removed == (Removed("app.pricing", "apply_tax"),)


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        (INLINED | {"app/tax.py": "def apply_tax(net): ...\n"}, "; now in app.tax"),
        ({"app/pricing.py": "def apply_taxes(net): ...\n"}, "; did you mean apply_taxes?"),
        ({"app/pricing.py": None, "app/prices.py": SHOP["app/pricing.py"]}, "no longer exists; now app.prices"),
        ({"new.py": "from os import getcdw\n"}, "os does not define getcdw; did you mean getcwd?"),
        ({"new.py": "def inter_tools(): return itertools.chain()\n"}, "itertools is not defined; import it"),
        ({"new.py": "def parse(tokens): return token\n"}, "token is not defined; did you mean tokens?"),
        ({"app/legacy.py": "apply_tax(1)\n"}, "; its import is gone"),
    ],
)
def test_a_finding_says_where_the_name_went(shared_trees, changes, ending):
    (message,) = messages(shared_trees.report(SHOP, changes))
    assert message.endswith(ending)


@pytest.mark.parametrize(
    "declaration",
    [
        {"pyproject.toml": f'[project]\nrequires-python = ">={NEWER}"\n'},
        {"pyproject.toml": f'[project]\nclassifiers = ["Programming Language :: Python :: {NEWER}"]\n'},
        {"setup.cfg": f"[options]\npython_requires = >={NEWER}\n"},
        {".python-version": f"{NEWER}.1\r\n"},
    ],
)
def test_a_declared_newer_python_turns_kills_into_notices(shared_trees, declaration):
    changes = {"app/pricing.py": "def apply_tax(net) ?? new syntax\n", "new.py": "from itertools import brand_new\n"}
    report = shared_trees.report(SHOP | declaration, changes)
    assert not report.findings
    assert [f"with Python {NEWER}" in notice for notice in report.notices] == [True, True]
    assert messages(shared_trees.report(SHOP | declaration, {"new.py": "print(typo)\n"})) == ["typo is not defined"]


def test_an_upper_bound_declares_no_newer_python(shared_trees):
    declaration = {"pyproject.toml": f'[project]\nrequires-python = ">=3.9,<{NEWER}"\n'}
    assert [found.rule for found in shared_trees.report(declaration, {"m.py": "def f(:\n"}).findings] == [
        "syntax-error"
    ]


@pytest.mark.parametrize(
    "source",
    [
        "#" * (MAX_SOURCE_BYTES + 1),
        "x = " + "(" * 500 + ")" * 500,
        "x = " + "-" * 50_000 + "1",
        "x = a" + ".b()" * 20_000,
    ],
    ids=["large", "brackets", "operators", "calls"],
)
def test_a_file_past_a_limit_is_a_notice_and_unknown(shared_trees, source):
    report = shared_trees.report(SHOP, {"app/pricing.py": source})
    assert not report.findings
    assert not report.removed
    assert [notice.split()[0] for notice in report.notices] == ["app/pricing.py"]


def test_long_but_real_code_is_checked(shared_trees):
    branches = "if x: pass\n" + "elif x: pass\n" * 300
    source = f"x = 1\n{branches}y = {' + '.join('x' * 600)} + typo\n"
    assert messages(shared_trees.report({}, {"m.py": source})) == ["typo is not defined"]


@pytest.mark.parametrize("content", [b"x = '\xff'\n", b"x = 1\0\n", b"# coding: nonesuch\n"])
def test_bytes_that_python_refuses_are_a_syntax_error(shared_trees, content):
    assert [found.rule for found in shared_trees.report(SHOP, {"m.py": content}).findings] == ["syntax-error"]


def test_an_accented_name_is_found_in_a_latin_1_importer(shared_trees):
    before = {"lib.py": "café = 1\n", "m.py": "# coding: latin-1\nfrom lib import café\n".encode("latin-1")}
    assert messages(shared_trees.report(before, {"lib.py": ""})) == ["lib no longer defines café"]


def test_a_script_without_a_suffix_is_checked(shared_trees):
    scripts = {
        "bin/quote": ("100755", "#!/usr/bin/env python3\nfrom app.pricing import apply_tax\n"),
        "bin/shell": ("100755", "#!/bin/sh\necho app.pricing apply_tax\n"),
    }
    assert [found.path for found in shared_trees.report(SHOP | scripts, INLINED).findings] == [
        "app/legacy.py",
        "bin/quote",
    ]


def test_a_symlinked_module_is_unknown(shared_trees):
    moved = {"app/tax.py": SHOP["app/pricing.py"], "app/pricing.py": ("120000", "tax.py")}
    assert not shared_trees.report(SHOP, moved).findings


def test_configured_roots_and_ignored_names(shared_trees):
    before = {"odd/place/util.py": "X = 1\n", "m.py": "from util import X\n"}
    policy = Policy(names=NamesPolicy(roots=("./odd/place/",), ignore=("spark",)))
    changes = {"odd/place/util.py": "print(spark)\n"}
    assert messages(shared_trees.report(before, changes, policy)) == ["util no longer defines X"]


def test_defined_names(shared_trees):
    tree = shared_trees.tree({f"src/{path}": text for path, text in SHOP.items()})
    names = checker.defined_names(shared_trees.repo, tree, Policy())
    assert names == {"app": [], "app.legacy": ["apply_tax"], "app.pricing": ["apply_tax", "os"]}


def test_nothing_in_the_tree_is_run(project):
    trap = "open('ran', 'w')\n"
    project.commit({"colorsys.py": trap, "sitecustomize.py": trap})
    project.git("rm", "-q", "--cached", "colorsys.py")
    project.write({"m.py": "from colorsys import invented\nimport antigravity\nantigravity.fly\n"})
    project.git("add", "m.py")
    findings = project.json("check", "--base", "HEAD")["findings"]
    assert [finding["name"] for finding in findings] == ["invented"]
    assert not (project.root / "ran").exists()


def test_an_unwritable_cache_is_only_a_miss(trees):
    shared_dir(trees.repo).write_text("a file where the folder should be")
    assert len(trees.report(SHOP, INLINED).findings) == 1


def test_an_index_of_a_pruned_or_distant_tree_is_rebuilt(trees):
    checker.prepare(trees.repo, trees.tree({"other.py": "pruned = 1\n"}), Policy())
    trees.repo.run("update-ref", "-d", "refs/heads/scratch")
    trees.repo.run("gc", "--prune=now", "--quiet")
    assert len(trees.report(SHOP, INLINED).findings) == 1
    many = {f"m{number}.py": f"from app.pricing import apply_tax  # {number}\n" for number in range(150)}
    assert len(trees.report(SHOP | many, INLINED).findings) == 151


def test_threads_share_the_caches(trees):
    patches = [trees.patch(SHOP, SHOP | {"app/pricing.py": f"RATE = {number}\n"}) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert [len(report.findings) for report in pool.map(trees.compare, patches)] == [1] * 8


def test_a_sha256_repository(tmp_path, shared_trees):
    workspace = Workspace.create(tmp_path / "repo", "--object-format=sha256")
    workspace.commit(SHOP)
    workspace.commit(INLINED)
    assert len(shared_trees.compare(workspace.patch()).findings) == 1


def test_very_long_chains_end_as_unknown(shared_trees):
    links = ("from m{} import name\n", "from m{} import *\n")
    chain = {f"m{number}.py": links[number % 3 > 0].format(number + 1) for number in range(400)}
    report = shared_trees.report(chain | {"m400.py": "name = 1\n"}, {"new.py": "from m0 import name\nname.attribute\n"})
    assert not report.findings


def test_a_partial_clone_is_checked_offline_and_catches_up_online(workspace, shared_trees, tmp_path):
    workspace.commit(SHOP | {"other/user.py": SHOP["app/legacy.py"] + "# elsewhere\n"})
    workspace.git("config", "uploadpack.allowFilter", "true")
    clone = Workspace.create(tmp_path / "clone")
    shutil.rmtree(clone.root)
    workspace.git("clone", "-q", "--filter=blob:none", "--sparse", workspace.root.as_uri(), str(clone.root))
    clone.git("sparse-checkout", "set", "app")
    clone.commit(INLINED)
    clone.git("remote", "set-url", "origin", (tmp_path / "nowhere").as_uri())
    offline = shared_trees.compare(clone.patch())
    assert [finding.path for finding in offline.findings] == ["app/legacy.py"]
    assert "could not fetch other/user.py" in offline.notices[0]
    clone.git("remote", "set-url", "origin", workspace.root.as_uri())
    online = shared_trees.compare(clone.patch())
    assert ([finding.path for finding in online.findings], online.notices) == (["app/legacy.py", "other/user.py"], ())


@pytest.mark.parametrize(
    ("before", "after", "rule", "message"),
    [
        (
            "def tax(rate): ...",
            "def tax(rates): ...",
            "call-arguments",
            "no longer takes the keyword rate; did you mean rates?",
        ),
        (
            "def tax(rate): ...",
            "def tax(rate, net): ...",
            "call-arguments",
            "now requires net, which this call does not pass",
        ),
        (
            "def tax(): ...",
            "from m import done\ndef tax(): ...",
            "import-cycle",
            "lib -> m -> lib fails whichever module",
        ),
    ],
)
def test_each_kind_has_a_rule_and_says_what_changed(shared_trees, before, after, rule, message):
    user = {"m.py": "from lib import tax\ndef done(): tax(rate=1)\n"}
    (finding,) = shared_trees.report(user | {"lib.py": before}, {"lib.py": after}).findings
    assert finding.rule == rule
    assert message in finding.message


def test_a_notebook_finding_gives_the_line_in_the_file(shared_trees):
    cells = [{"cell_type": "code", "source": ["import os\n", "\n", "from app.pricing import apply_tax"]}]
    text = json.dumps({"cells": cells}, indent=1).replace("\n", "\r\n")
    findings = shared_trees.report(SHOP | {"tour é.ipynb": "\ufeff" + text}, INLINED).findings
    assert (findings[-1].rule, findings[-1].path, findings[-1].line) == ("notebook", "tour é.ipynb", 8)


def test_an_ordinary_commit_loads_no_framework_and_no_parser_of_settings(workspace):
    workspace.commit(SHOP | {"pyproject.toml": "[project]\n", "Dockerfile": "CMD python -m app.legacy\n"})
    workspace.commit({"app/pricing.py": SHOP["app/pricing.py"] + "def more(): return os.getcwd()\n"})
    patch = workspace.patch()
    program = (
        "import sys; from spike_hooks.git.patch import Patch; from spike_hooks.git.repo import Repo;"
        "from spike_hooks.names.python import compare; from spike_hooks.policy import Policy;"
        f"compare(Patch(Repo.discover(), {patch.base!r}, {patch.tree!r}), Policy(), bool); print(*sys.modules)"
    )
    for _ in ("cold", "warm"):
        loaded = subprocess.check_output([sys.executable, "-c", program], cwd=workspace.root, text=True)
    assert not re.findall(r"frameworks\.\w+|cycles|launch_files|tomllib|tree_sitter|pathspec|venvs", loaded)
