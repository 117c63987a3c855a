import sys

import pytest

from spike_hooks.policy import Policy
from spike_hooks.project.harness import Key, harness_entries


@pytest.mark.parametrize(
    "path",
    [".spike.toml", "harness/deep/é x.txt", "pytest.py", "pytest/__main__.py", "sitecustomize.py", "src/pytest.py"],
)
def test_these_are_harness(edited, path):
    assert edited({}, {path: "x"}) == [path]


@pytest.mark.parametrize(
    "path", ["app/pytest.py", "app/harness/a.py", "harness.py", "pytest/test_a.py", "a/.spike.toml"]
)
def test_these_only_look_like_it(edited, path):
    assert edited({}, {path: "x"}) == []


def test_the_policy_lists_more(edited):
    after = {"ci/a.sh": "", "ci/notes.md": ""}
    assert edited({}, after, policy=Policy(harness=("ci/", "!*.md"))) == ["ci/a.sh"]


def test_a_module_that_stands_in_for_the_runner(edited):
    assert edited({}, {"unittest.py": ""}, test="python -m unittest") == ["unittest.py"]


def test_the_digest_of_a_file_is_its_blob_id_whatever_its_mode(project):
    (project.root / "harness/limits.txt").chmod(0o755)
    project.commit({})
    entries = harness_entries(project.repo(), project.patch().tree, Policy(), "")
    assert entries == {Key("harness/limits.txt", ""): project.git("rev-parse", "HEAD^:harness/limits.txt")}


@pytest.mark.parametrize("path", ["harness/link", "pytest.ini", "conftest.py"])
def test_a_link_differs_from_a_file_that_holds_its_target(workspace, path):
    workspace.commit({path: "target"})
    (workspace.root / path).unlink()
    (workspace.root / path).symlink_to("target")
    workspace.commit({})
    patch = workspace.patch()
    before, after = (harness_entries(patch.repo, tree, Policy(), "") for tree in (patch.base, patch.tree))
    assert before != after


@pytest.mark.parametrize(
    "test", ["python -m pytest -q", "uv run pytest tests", ".venv/bin/pytest", "go test ./...", "npx jest", ""]
)
def test_an_ordinary_commit_costs_no_git_call_and_no_heavy_import(workspace, test):
    program = f"""if True:
        import sys, typing
        class Record(typing.NamedTuple):  # from Python 3.14 on, this alone loads ast
            field: int
        loaded = set(sys.modules)
        from pathlib import Path
        from spike_hooks.project.harness import harness_entries
        from spike_hooks.git.repo import Repo
        from spike_hooks.policy import Policy
        without_git = Repo(Path("."), Path(".git"), Path(".git"), {{"PATH": "/nowhere"}})
        changed = ["app/a.py", "tests/test_a.py", "README.md"]
        assert harness_entries(without_git, "tree", Policy(), {test!r}, changed) == {{}}
        print(*{{"ruamel", "tomllib", "configparser", "ast", "pathspec", "tree_sitter"}} & sys.modules.keys() - loaded)
    """
    done = workspace.run(sys.executable, "-c", program)
    assert (done.stderr, done.stdout.strip()) == ("", "")


def test_a_script_that_was_read_before_needs_no_parser(workspace):
    workspace.commit({"run.sh": "set -e\ncd . && pytest\n", "app.py": ""})
    program = """if True:
        import sys
        from pathlib import Path
        from spike_hooks.git.repo import Repo
        from spike_hooks.policy import Policy
        from spike_hooks.project.harness import harness_entries
        harness_entries(Repo.discover(Path()), "HEAD", Policy(), "sh run.sh && npm test", ["app.py"])
        print("tree_sitter" in sys.modules)
    """
    assert [workspace.run(sys.executable, "-c", program).stdout.strip() for _ in range(2)] == ["True", "False"]
