"""What a clone lacks is neither proof nor failure."""

import re
import shutil

import pytest
from workspace import PROVEN_FIX, UNPROVEN_FIX, Workspace, require

LOADS = "import json\n\n\ndef test_{}():\n    assert json.load(open('app/' + 'rates' + '.js' + 'on')) == {}\n"
ALLOW_FILES = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always"}


@pytest.fixture
def with_lfs(project):
    require(shutil.which("git-lfs"), "git-lfs")
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.json filter=lfs -text\n", "app/rates.json": "1"})
    return project


@pytest.fixture
def with_submodule(project, tmp_path):
    library = Workspace.create(tmp_path / "library")
    library.commit({"rounding.py": "DIGITS = 2\n"})
    project.git("submodule", "add", "-q", library.root, "vendor/lib", env=ALLOW_FILES)
    project.commit({"tests/conftest.py": "import sys\n\nsys.path.append('vendor/lib')\n"})
    return project


def follow_remedy(workspace, result):
    assert result.verdict == "inconclusive", result.reason
    done = workspace.run("sh", "-c", re.search(r"`(.*)`", result.reason)[1], env=ALLOW_FILES)
    assert done.returncode == 0, done.stderr


def test_a_changed_lfs_object_decides_nothing_until_it_is_fetched(with_lfs, guard):
    with_lfs.commit({"app/rates.json": "2", "tests/test_rates.py": LOADS.format("rates", 2)})
    clone = with_lfs.clone("clone")
    result = guard(clone)
    assert "app/rates.json" in result.reason
    follow_remedy(clone, result)
    assert guard(clone).verdict == "accepted"


def test_an_lfs_object_matters_only_if_a_deciding_test_reads_it(with_lfs, guard):
    with_lfs.commit({"tests/test_old.py": LOADS.format("old", 1)})
    with_lfs.commit(PROVEN_FIX)
    result = guard(with_lfs.clone("unrelated"))
    assert result.verdict == "accepted"
    assert any("git lfs fetch" in notice for notice in result.notices)
    with_lfs.commit({"tests/test_new.py": LOADS.format("new", 1), "app/tax.py": "apply_tax = abs\n"})
    result = guard(with_lfs.clone("needed"))
    assert (result.verdict, "app/rates.json" in result.reason) == ("inconclusive", True)


def test_an_unused_submodule_is_only_a_notice(with_submodule, guard):
    with_submodule.commit(PROVEN_FIX)
    result = guard(with_submodule.clone("proven"))
    assert result.verdict == "accepted"
    assert any("vendor/lib" in notice for notice in result.notices)
    with_submodule.commit({"app/pricing.py": "def total(price, discount):\n    return 0\n"})
    assert guard(with_submodule.clone("broken")).verdict == "failed"


def test_a_test_that_imports_from_an_absent_submodule_is_no_failure(with_submodule, guard):
    with_submodule.commit({**PROVEN_FIX, "tests/test_digits.py": "def test_digits():\n    import rounding\n"})
    clone = with_submodule.clone("clone")
    follow_remedy(clone, guard(clone))
    assert guard(clone).verdict == "accepted"


def test_a_bump_to_a_commit_that_the_clone_lacks_is_inconclusive(with_submodule, guard, tmp_path):
    clone = with_submodule.clone("clone")
    clone.git("submodule", "update", "--init", env=ALLOW_FILES)
    Workspace(tmp_path / "library").commit({"rounding.py": "DIGITS = 3\n"})
    with_submodule.git("-C", "vendor/lib", "pull", "-q", env=ALLOW_FILES)
    with_submodule.commit(UNPROVEN_FIX)
    clone.git("pull", "-q", "--no-recurse-submodules")
    follow_remedy(clone, guard(clone))
    assert guard(clone).verdict == "unguarded"


def test_a_sparse_partial_clone_works_offline_and_fetches_in_one_batch_online(project, guard):
    project.commit({f"other/m{number}.py": f"A = {number}\n" for number in range(10)})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = project.clone("clone", "--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", "app", "tests", "harness")
    clone.commit(PROVEN_FIX)
    offline = project.root.rename(project.root.with_name("offline"))
    assert clone.json("check", "--base", "HEAD^", "--head", "HEAD")["verdict"] == "ship"
    result = guard(clone)
    assert result.verdict == "accepted"
    assert "other/m0.py (and 9 more)" in " ".join(result.notices)

    offline.rename(project.root)
    packs = set(clone.root.glob(".git/objects/pack/*.pack"))
    assert guard(clone).notices == ()
    assert len(set(clone.root.glob(".git/objects/pack/*.pack")) - packs) == 1
