"""Bytecode is passed from one checkout to the next, but never for another source or from a sandboxed branch."""

import os
import sys

import pytest

from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant
from spike_hooks.trials.confinement.choice import for_branches
from spike_hooks.trials.prepared import PreparedCheckout

# Prints whether the module came compiled, and its value.
PROBE = f"""{sys.executable} -c '
import glob, os
compiled = bool(glob.glob("lib/__pycache__/*"))
stamps = lambda: [os.stat(path).st_ino for path in glob.glob("lib/__pycache__/*")]
before = stamps()
from lib import rate
assert rate.value.__code__.co_filename == os.path.abspath("lib/rate.py")
print("reused" if compiled and stamps() == before else "compiled", rate.value())'"""


def rate(value):
    return {"lib/rate.py": f"def value():\n    return {value}\n"}


def outputs(workspace, revisions=("HEAD",), command=PROBE, kind="hooks"):
    """Of one checkout, in which `command` runs on each of the revisions in turn."""
    repo = workspace.repo()
    trees = {name: repo.tree_of(repo.lookup(name)) for name in ("HEAD", "HEAD^")}
    arguments = (repo, list(trees.values()), "probe", Policy("probe"), os.environ)
    confinement = for_branches(repo, True) if kind == "sandbox" else None
    with PreparedCheckout(*arguments, confinement=confinement, shares_with=kind) as checkout:
        runs = (checkout.run(command, checkout.switch_to(Variant(trees[name])).environment, 60) for name in revisions)
        return [run.output.strip() for run in runs]


@pytest.fixture
def library(workspace):
    workspace.commit(rate(1))
    workspace.commit({"README.md": "A library.\n"})
    return workspace


def test_the_next_checkout_reuses_it_until_the_source_or_a_setting_changes(library):
    assert outputs(library) + outputs(library) == ["compiled 1", "reused 1"]
    assert outputs(library, kind="vet") == ["compiled 1"]
    library.commit(rate(2))
    assert outputs(library) == ["compiled 2"]
    assert outputs(library, ("HEAD", "HEAD^", "HEAD")) == ["reused 2", "compiled 1", "compiled 2"]
    library.commit({"pytest.ini": "[pytest]\n"})
    assert outputs(library) == ["compiled 2"]


def test_bytecode_that_is_checked_by_hash_is_reused_too(library):
    compile_once = f"{sys.executable} -m compileall -q --invalidation-mode checked-hash $PWD/lib"
    command = f"if [ ! -d lib/__pycache__ ]; then echo first; {compile_once}; fi; {PROBE}"
    assert outputs(library, command=command) + outputs(library, command=command) == ["first\nreused 1", "reused 1"]
    library.commit(rate(2))
    assert outputs(library, command=command) == ["first\nreused 2"]


def test_what_was_compiled_from_a_source_that_a_test_changed_and_put_back_is_dropped(library):
    swap = f"cp -p lib/rate.py old; sed s/1/7/ old > lib/rate.py; touch -r old lib/rate.py; {PROBE}"
    assert outputs(library, command=f"{swap}; cp -p old lib/rate.py") == ["compiled 7"]
    assert outputs(library) == ["compiled 1"]


def test_nothing_is_written_through_a_link(library, tmp_path):
    outputs(library)
    (outside := tmp_path / "outside").mkdir()
    (library.root / "lib/__pycache__").symlink_to(outside)
    library.git("add", "--force", "lib/__pycache__")
    library.commit({})
    outputs(library, command="true")
    assert list(outside.iterdir()) == []


def test_a_sandbox_passes_on_only_the_bases(library, bubblewrap):
    assert outputs(library, kind="sandbox") == ["compiled 1"]
    assert outputs(library, ("HEAD", "HEAD^", "HEAD"), kind="sandbox") == ["compiled 1", "compiled 1", "reused 1"]
    assert outputs(library, kind="sandbox") == ["reused 1"]


@pytest.mark.parametrize(("revisions", "compiled"), [(("HEAD", "HEAD"), [1, 0]), (("HEAD", "HEAD^"), [1, 1])])
def test_a_package_that_came_without_it_is_compiled_once_but_afresh_for_the_base(
    library, bubblewrap, tmp_path, monkeypatch, revisions, compiled
):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    (packages / "bare.py").write_text("assert (1, 'a warning as it compiles')\n")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    printed = outputs(library, revisions, f"{sys.executable} -c 'import bare; print(bare.__name__)'", "sandbox")
    assert [output.count("SyntaxWarning") for output in printed] == compiled
    assert all(output.endswith("bare") for output in printed)
    assert [path.name for path in packages.iterdir()] == ["bare.py"]
