"""What a branch's commands can and cannot do under real bubblewrap, on files and a server that each test sets up."""

import os
import socket
import sys
import time
from contextlib import contextmanager

import pytest
from workspace import PROVEN_FIX, Workspace, assert_refused

from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant
from spike_hooks.trials.prepared import PreparedCheckout

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.fixture
def home(tmp_path):
    Workspace(tmp_path / "home").write({"notes.txt": "private"})
    return tmp_path / "home"


@contextmanager
def checkout_of(project, sandbox=True, **variables):
    """Yields a checkout of the last commit and its parent, and a function that runs a command on one of them."""
    repo = project.repo()
    trees = [repo.tree_of("HEAD"), repo.tree_of(repo.lookup("HEAD^"))]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with PreparedCheckout(repo, trees, "true", Policy("true"), environment, repo.head(), sandbox) as checkout:

        def run(command, on_base=False, timeout=120):
            run.ready = checkout.switch_to(Variant(trees[on_base]))
            return checkout.run(command, {**run.ready.environment, "SCRATCH": str(run.ready.scratch)}, timeout)

        yield checkout, run


@pytest.mark.parametrize("sandbox", [False, True])
def test_home_untracked_files_and_secrets_are_out_of_sight(project, home, sandbox):
    project.write({".env": "private"})
    secrets = {"DEPLOY_TOKEN": "private", "DATABASE_URL": "postgres://shop:private@db/shop"}
    with checkout_of(project, sandbox, HOME=home, COLOUR="blue", **secrets) as (_, run):
        output = run(f"cat ~/notes.txt {project.root}/.env; echo $DEPLOY_TOKEN $DATABASE_URL $COLOUR").output
    assert output.count("private") == (0 if sandbox else 4)
    assert "blue" in output


def test_nothing_outside_the_checkout_changes(project, home, tmp_path):
    project.write({".git/spike/cache/result": "stored"})
    targets = [home / "notes.txt", tmp_path / "new", project.root / "app/tax.py", project.root / ".git/objects/new"]
    targets.append(project.root / ".git/spike/cache/result")
    before = [path.exists() and path.read_text() for path in targets]
    with checkout_of(project, HOME=home) as (_, run):
        writes = "".join(f"echo changed > {path}; " for path in targets)
        assert run(f"{writes} echo ok > own && echo ok > $TMPDIR/own && git log --oneline").rc == 0
        assert (run.ready.root / "own").read_text() == "ok\n"
        assert run("echo changed > ../conftest.py || echo changed > ../../probe/sitecustomize.py").rc != 0
    assert [path.exists() and path.read_text() for path in targets] == before


@pytest.mark.parametrize("sandbox", [False, True])
def test_only_a_private_loopback_is_reachable(project, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server, checkout_of(project, sandbox) as (_, run):
        connect = "python -c 'import socket as s; own = s.create_server((\"127.0.0.1\", 0)); s.create_connection({})'"
        assert run(connect.format("own.getsockname()")).rc == 0
        outside = run(connect.format(f'("127.0.0.1", {server.getsockname()[1]})'))
    assert ("ConnectionRefusedError" in outside.output) == (outside.rc != 0) == sandbox


@pytest.mark.parametrize(("ending", "timeout", "rc"), [("true", 120, 0), ("sleep 600", 5, None)])
def test_no_process_is_left_behind(project, ending, timeout, rc):
    daemon = "setsid sh -c 'while :; do echo >> beats; sleep 0.02; done' >/dev/null 2>&1 &"
    with checkout_of(project) as (_, run):
        assert run(f"{daemon} until [ -s beats ]; do sleep 0.02; done; {ending}", timeout=timeout).rc == rc
        beats = (run.ready.root / "beats").read_text()
        time.sleep(0.3)
        assert (run.ready.root / "beats").read_text() == beats


def test_what_a_run_leaves_is_not_trusted(project, home, tmp_path):
    marker = tmp_path / "ran"
    with checkout_of(project, HOME=home) as (_, run):
        settings = f"git config core.fsmonitor 'touch {marker}'; git config filter.x.smudge 'touch {marker}'"
        traps = "mkfifo $SCRATCH/pipe app/.gitattributes; ln -s ~/notes.txt $SCRATCH/link; echo 1 > $SCRATCH/result"
        assert run(f"{settings}; echo '* filter=x' > .gitattributes; {traps}; rm -r tests; ln -s ~ tests").rc == 0
        assert os.listdir(run.ready.scratch) == ["result"]
        assert run("git status --porcelain; git config core.fsmonitor; ls tests").output == "test_pricing.py\n"
    assert not marker.exists()
    assert os.listdir(home) == ["notes.txt"]


def test_a_branch_leaves_nothing_for_the_base_whose_results_others_reuse(project):
    project.commit({".gitignore": "node_modules\n__pycache__\n"})
    project.commit(PROVEN_FIX)
    project.write({"node_modules/left/index.js": "real\n"})
    with checkout_of(project) as (checkout, run):
        run("mkdir app/__pycache__; echo forged | tee node_modules/left/index.js app/__pycache__/tax.pyc $TMPDIR/x")
        assert run("cat node_modules/left/index.js app/__pycache__/* $TMPDIR/* 2>&-", on_base=True).output == "real\n"
        assert checkout.is_pristine
        run("true")
        assert not checkout.is_pristine


def test_runtimes_under_the_home_directory_stay_readable_but_not_their_credentials(project, home):
    Workspace(home).write({".tool/bin/tool": "#!/bin/sh\ncat ~/.tool/lib/data\n", ".tool/lib/data": "library\n"})
    Workspace(home).write({".tool/credentials": "private", "fixtures/data": "chosen\n", "bin/keep": ""})
    (home / ".tool/bin/tool").chmod(0o755)
    (home / "bin/tool").symlink_to("../.tool/bin/tool")
    project.git("config", "spike.sandboxReadable", home / "fixtures")
    assert project.run(sys.executable, "-m", "venv", "--without-pip", home / "venv").returncode == 0
    path = f"{home}/bin:{os.environ['PATH']}"
    with checkout_of(project, HOME=home, PATH=path, VIRTUAL_ENV=home / "venv") as (_, run):
        output = run("tool; python -c 'print(1)'; cat ~/fixtures/data ~/.tool/credentials ~/notes.txt 2>&-").output
    assert output == "library\n1\nchosen\n"


def test_a_checked_out_branchs_links_do_not_widen_the_view(project, home):
    for link in (project.root / "bin/tool", project.root / "node_modules/left"):
        link.parent.mkdir()
        link.symlink_to(home / "notes.txt")
    project.commit({})
    with checkout_of(project, HOME=home, PATH=f"{project.root}/bin:{os.environ['PATH']}") as (_, run):
        for on_base in (True, False):
            assert "No such file" in run("cat ~/notes.txt", on_base).output


def test_vet_proves_a_fix_in_the_sandbox_and_never_runs_outside_it(project, tmp_path):
    project.branch("fix", PROVEN_FIX)
    (branch,) = project.json("vet", "fix", "--sandbox", "--test", "python -m pytest -q")["branches"]
    assert (branch["guard"], branch["fail_to_pass"]) == ("accepted", ["tests/test_floor.py::test_floor"])

    Workspace(tmp_path).write({"broken/bwrap": "#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1\n"})
    (tmp_path / "broken/bwrap").chmod(0o755)
    broken = {"PATH": f"{tmp_path}/broken:{os.environ['PATH']}"}
    done = project.spike("vet", "fix", "--sandbox", "--test", f"touch {tmp_path}/ran", env=broken)
    assert_refused(done, "the sandbox cannot start", "no namespaces here")
    assert not (tmp_path / "ran").exists()
