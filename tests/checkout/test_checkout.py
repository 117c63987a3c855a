import os
import subprocess

import pytest
from workspace import PROJECT, PROVEN_FIX, Workspace

from spike_hooks.checkout.disposable import disposable_checkout, empty_checkout, remove_leftovers
from spike_hooks.checkout.ignored import bring, node_modules
from spike_hooks.policy import Policy
from spike_hooks.receipts.versions import runtime_versions
from spike_hooks.trials.suite import run_suite


def checkout_of(workspace, revision="HEAD"):
    repo = workspace.repo()
    return disposable_checkout(repo, repo.tree_of(revision), repo.commit(revision))


def test_a_checkout_has_tags_but_no_way_back_and_is_removed(project):
    project.git("tag", "-a", "v1.0", "-m", "First")
    with checkout_of(project) as checkout:
        inside = Workspace(checkout)
        assert (inside.git("describe", "--dirty"), inside.git("remote")) == ("v1.0", "")
        remove_leftovers(project.repo())
        assert (checkout / "app/pricing.py").exists()
    assert not checkout.parent.parent.exists()


def test_a_switch_leaves_nothing_of_the_last_run(project):
    project.commit({"app/fees/flat.py": ""})
    repo = project.repo()
    with empty_checkout(repo) as switching:
        switching.switch(repo.tree_of("HEAD"))
        checkout = switching.root
        Workspace(checkout).write({"app/tax.py": "edited", "app/fees/__pycache__/flat.pyc": "", "out/log": ""})
        (checkout / "out").chmod(0o500)
        switching.switch(repo.tree_of("HEAD^"))
        files = [path for path in checkout.rglob("*") if path.is_file() and ".git" not in path.parts]
        assert {str(path.relative_to(checkout)): path.read_text() for path in files} == PROJECT
        assert not (checkout / "app/fees").exists()


@pytest.mark.parametrize("option", ["--depth=2", "--filter=blob:none", "--no-checkout", "--sparse"])
def test_unusual_clones(project, guard, tmp_path, option):
    project.commit({"README.md": "Shop"})
    project.commit(PROVEN_FIX)
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", option, project.root.as_uri(), tmp_path / "clone")
    with checkout_of(Workspace(tmp_path / "clone"), "HEAD^") as checkout:
        assert (checkout / "app/pricing.py").read_text() == PROJECT["app/pricing.py"]
        assert Workspace(checkout).git("log", "--oneline")


def test_sha256_and_an_awkward_path(tmp_path, guard):
    workspace = Workspace.create(tmp_path / "d'été $x", "--object-format=sha256")
    workspace.commit(PROJECT)
    workspace.commit(PROVEN_FIX)
    assert guard(workspace).verdict == "accepted"


def test_a_fix_that_is_a_submodule_bump(project, guard, tmp_path):
    library = Workspace.create(tmp_path / "library")
    library.commit({"rate.txt": "1"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    project.commit({})
    Workspace(project.root / "lib").commit({"rate.txt": "2"})
    project.commit({"tests/test_rate.py": "def test_rate():\n    assert open('lib/rate.txt').read() == '2'\n"})
    assert guard(project).verdict == "accepted"
    assert "assert '1' == '2'" in guard.logs["003-without-the-patch"]


@pytest.mark.parametrize("read_only", [False, True])
def test_workspace_links_lead_into_the_checkout(workspace, read_only):
    workspace.commit({".gitignore": "node_modules\n", "package.json": "{}", "packages/a/index.js": "committed"})
    workspace.write({"packages/a/index.js": "edited", "node_modules/b/index.js": "b", "node_modules/@s/c/x": ""})
    (workspace.root / "node_modules/a").symlink_to("../packages/a")
    (workspace.root / "node_modules/@s/a").symlink_to(workspace.root / "packages/a")
    repo = workspace.repo()
    with checkout_of(workspace) as checkout:
        bring(node_modules(repo, repo.tree_of("HEAD")), checkout, read_only)
        found = [(checkout / "node_modules" / name / "index.js").read_text() for name in ("a", "@s/a", "b")]
        assert found == ["committed", "committed", "b"]
        if not read_only:
            (checkout / "node_modules/b/index.js").write_text("overwritten")
    assert (workspace.root / "node_modules/b/index.js").read_text() == "b"


def test_no_git_variable_reaches_a_test(project, tmp_path):
    repo = project.repo()
    hook = {"GIT_DIR": str(repo.git_dir), "GIT_INDEX_FILE": ".git/index", "GIT_REFLOG_ACTION": "pull"}
    run = run_suite(repo, repo.tree_of("HEAD"), Policy("env"), os.environ | hook, tmp_path / "log")
    names = {line.partition("=")[0] for line in (tmp_path / "log").read_text().splitlines()}
    assert run.rc == 0
    assert "PATH" in names
    assert names.isdisjoint([*hook, "GIT_AUTHOR_NAME", "GIT_EDITOR"])


def test_run_suite_gives_each_outcome(project, tmp_path):
    project.commit({"tests/test_more.py": "import pytest\ndef test_red(): 1 / 0\ndef test_later(): pytest.skip()\n"})
    repo = project.repo()
    run = run_suite(repo, repo.tree_of("HEAD"), Policy(), os.environ, tmp_path / "log")
    assert (run.rc, run.problem) == (1, None)
    assert run.results == {
        "tests/test_more.py::test_red": "failed",
        "tests/test_more.py::test_later": "skipped",
        "tests/test_pricing.py::test_total": "passed",
    }


def test_versions_are_those_of_the_projects_tools(project):
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/python": "#!/bin/sh\necho Python 3.8.99\n"})
    (project.root / ".venv/bin/python").chmod(0o755)
    repo = project.repo()
    versions = runtime_versions(repo, repo.tree_of("HEAD"), {"PATH": os.environ["PATH"]})
    assert versions.keys() == {"spike-hooks", "git", "python"}
    assert versions["python"] == "3.8.99"
    assert versions["git"] in subprocess.check_output(["git", "--version"], text=True)
