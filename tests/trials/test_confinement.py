"""What commands can and cannot do in the real sandbox and fence, on files and servers that each test sets up."""

import os
import shutil
import socket
import sys
import time
from contextlib import contextmanager

import pytest
from workspace import PROVEN_FIX, Workspace, assert_refused, require

from spike_hooks.errors import SpikeError
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant
from spike_hooks.trials.confinement import fence
from spike_hooks.trials.confinement.choice import for_branches, for_commits
from spike_hooks.trials.prepared import PreparedCheckout

pytestmark = pytest.mark.usefixtures("bubblewrap")
under_vet = pytest.mark.parametrize("kind", ["sandbox", "fence"])
confined = pytest.mark.parametrize("kind", ["sandbox", "fence", "hook"])
anywhere = pytest.mark.parametrize("kind", ["sandbox", "fence", "hook", "none"])


@pytest.fixture
def home(tmp_path):
    Workspace(tmp_path / "home").write({"notes.txt": "private", "work/plan.txt": "private"})
    return tmp_path / "home"


@contextmanager
def checkout_of(project, kind, **variables):
    """Yields a checkout of the last commit and its parent, and a function that runs a command on one of them."""
    repo = project.repo()
    trees = [repo.tree_of("HEAD"), repo.tree_of(repo.lookup("HEAD^"))]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    confinement = None if kind == "hook" else for_branches(repo, kind != "none")._replace(kind=kind)
    with PreparedCheckout(repo, trees, "true", Policy("true"), environment, repo.head(), confinement) as checkout:

        def run(command, on_base=False, timeout=120, is_real=False):
            run.ready = checkout.switch_to(Variant(trees[on_base]), is_real)
            return checkout.run(command, {**run.ready.environment, "SCRATCH": str(run.ready.scratch)}, timeout)

        yield checkout, run


@anywhere
def test_vet_keeps_home_untracked_files_and_secrets_out_of_sight(project, home, kind):
    project.write({".env": "private"})
    project.git("config", "spike.sandboxVariable", "STAGING_KEY")
    secrets = {"DEPLOY_TOKEN": "private", "DATABASE_URL": "postgres://shop:private@db/shop", "STAGING_KEY": "chosen"}
    with checkout_of(project, kind, HOME=home, COLOUR="blue", **secrets) as (_, run):
        files = f"cat ~/notes.txt {home}/notes.txt {project.root}/.env"
        output = run(f"{files}; echo $DEPLOY_TOKEN $DATABASE_URL $COLOUR $STAGING_KEY").output
    assert output.count("private") == (0 if kind in ("sandbox", "fence") else 5)
    assert "blue chosen" in output


@confined
def test_a_new_home_does_not_make_npm_look_for_updates(project, home, kind):
    require(shutil.which("npm"), "npm")
    with checkout_of(project, kind, HOME=home) as (_, run):
        assert run("npm config get update-notifier 2>/dev/null").output.split() == ["false"]


@confined
def test_nothing_outside_the_checkout_changes(project, home, tmp_path, kind):
    project.write({".git/spike/cache/result": "stored"})
    targets = [home / "notes.txt", tmp_path / "new", project.root / "app/tax.py", project.root / ".git/objects/new"]
    targets.append(project.root / ".git/spike/cache/result")
    targets.append(home / "work/plan.txt")
    before = [path.exists() and path.read_text() for path in targets]
    with checkout_of(project, kind, HOME=home) as (_, run):
        writes = "".join(f"echo changed > {path}; rm -f {path}; " for path in (*targets, "~/work/plan.txt"))
        assert run(f"{writes} echo ok > own && echo ok > $TMPDIR/own && git log --oneline").rc == 0
        assert (run.ready.root / "own").read_text() == "ok\n"
        assert run("echo changed > ../conftest.py || echo changed > ../../probe/sitecustomize.py").rc != 0
    assert [path.exists() and path.read_text() for path in targets] == before


@confined
def test_an_ordinary_test_has_what_it_needs_and_leaves_nothing_for_the_next(project, home, kind):
    project.git("config", "--file", home / ".gitconfig", "user.name", 'A "Tester"')
    script = "import multiprocessing, os; multiprocessing.Lock(); os.openpty(); open(os.devnull, 'w')"
    with checkout_of(project, kind, HOME=home, XDG_CACHE_HOME=home / "cache") as (checkout, run):
        checkout.repo.environment["GIT_CONFIG_GLOBAL"] = str(home / ".gitconfig")
        writes = "mkdir -p ${XDG_CACHE_HOME:-~/.cache}/app && touch ~/.cache/app/x $TMPDIR/x && mv $TMPDIR/x ~/x"
        done = run(f'python -c "{script}" && {writes} && git config user.name > /dev/stdout')
        assert (done.rc, done.output) == (0, 'A "Tester"\n')
        assert run("ls -d ~/.cache/app ~/x $TMPDIR/x 2>/dev/null").output == ""


def test_a_hook_runs_a_real_commit_as_the_user_and_variants_in_a_likeness_of_their_home(project, home):
    Workspace(home).write({".cache/models/small": "weights\n", ".cache/app/state": "old\n"})
    time.sleep(0.02)  # File times move in ticks.
    with checkout_of(project, "hook", HOME=home) as (_, run):
        command = "cat ~/.cache/models/small && mkdir -p ~/.cache/app && echo {} >> ~/.cache/app/state"
        assert run(command.format("real"), is_real=True).rc == 0
        assert run(command.format("variant") + " && cat ~/.cache/app/state").output == "weights\nvariant\n"
    assert (home / ".cache/app/state").read_text() == "old\nreal\n"


def test_a_hooks_variant_gets_its_own_tmp_if_the_project_names_one(project, tmp_path):
    name = f"/tmp/{tmp_path.name}-{os.getpid()}"
    project.commit({"tests/test_out.py": f'OUT = "{name}"\n'})
    with checkout_of(project, "hook") as (_, run):
        assert run(f"mkdir {name} && git status && python -c 1 && ! touch {project.root}/.git/objects/new").rc == 0
    assert not os.path.exists(name)


@under_vet
def test_jest_runs_and_keeps_its_cache(project, npm_install, kind):
    npm_install("jest")
    project.commit({"package.json": "{}", "a.test.js": "test('adds', () => expect(1 + 1).toBe(2))\n"})
    with checkout_of(project, kind) as (_, run):
        done = run("npx jest")
        assert done.rc == 0, done.output
        assert "jest-transform-cache" in run("ls $TMPDIR/jest_*/").output


@confined
def test_a_run_signals_only_its_own_processes(project, kind):
    if kind != "sandbox" and "signals to your processes" in fence.gaps():
        pytest.skip("this kernel cannot refuse signals")
    with checkout_of(project, kind) as (_, run):
        assert run("sleep 60 & kill $!").rc == 0
        assert run(f"kill -0 {os.getpid()}").rc != 0


@pytest.mark.parametrize("network", [False, True])
def test_only_a_private_loopback_is_reachable_unless_the_network_is_shared(project, network):
    project.git("config", "spike.sandboxNetwork", str(network))
    with socket.create_server(("127.0.0.1", 0)) as server, checkout_of(project, "sandbox") as (_, run):
        connect = "python -c 'import socket as s; own = s.create_server((\"127.0.0.1\", 0)); s.create_connection({})'"
        assert run(connect.format("own.getsockname()")).rc == 0
        outside = run(connect.format(f'("127.0.0.1", {server.getsockname()[1]})'))
    assert (outside.rc == 0) == network


@anywhere
def test_what_we_made_up_gets_only_some_more_memory_than_the_patch_needed(project, kind):
    hoard = "python -c 'import time; kept = [(b\"x\" * 2**24, time.sleep(0.005)) for _ in range(80)]'; true"
    with checkout_of(project, kind) as (_, run):
        assert run("true", is_real=True).rc == 0
        done = run(hoard, on_base=True)
    assert (done.rc, done.is_over_cap) == (None, True)


@pytest.mark.parametrize(("ending", "timeout", "rc"), [("true", 120, 0), ("sleep 600", 2, None)])
@anywhere
def test_no_process_is_left_behind(project, ending, timeout, rc, kind):
    daemon = "setsid sh -c 'while :; do echo >> beats; sleep 0.02; done' >/dev/null 2>&1 &"
    with checkout_of(project, kind) as (_, run):
        assert run(f"{daemon} until [ -s beats ]; do sleep 0.02; done; {ending}", timeout=timeout).rc == rc
        beats = (run.ready.root / "beats").read_text()
        time.sleep(0.3)
        assert (run.ready.root / "beats").read_text() == beats


@under_vet
def test_what_a_run_leaves_is_not_trusted(project, home, tmp_path, kind):
    marker = tmp_path / "ran"
    with checkout_of(project, kind, HOME=home) as (_, run):
        settings = f"git config core.fsmonitor 'touch {marker}'; git config filter.x.smudge 'touch {marker}'"
        traps = "mkfifo $SCRATCH/pipe app/.gitattributes; ln -s ~/notes.txt $SCRATCH/link; echo 1 > $SCRATCH/result"
        assert run(f"{settings}; echo '* filter=x' > .gitattributes; {traps}; rm -r tests; ln -s ~ tests").rc == 0
        assert os.listdir(run.ready.scratch) == ["result"]
        assert run("git status --porcelain; git config core.fsmonitor; ls tests").output == "test_pricing.py\n"
    assert not marker.exists()
    assert sorted(os.listdir(home)) == ["notes.txt", "work"]


@under_vet
def test_a_branch_leaves_nothing_for_the_base_whose_results_others_reuse(project, kind):
    project.commit({".gitignore": "node_modules\n__pycache__\n"})
    project.commit(PROVEN_FIX)
    project.write({"node_modules/left/index.js": "real\n"})
    with checkout_of(project, kind) as (checkout, run):
        run("mkdir app/__pycache__; echo forged | tee node_modules/left/index.js app/__pycache__/tax.pyc $TMPDIR/x")
        assert run("cat node_modules/left/index.js app/__pycache__/* $TMPDIR/* 2>&-", on_base=True).output == "real\n"
        assert checkout.is_pristine
        run("true")
        assert not checkout.is_pristine


@under_vet
def test_runtimes_under_the_home_directory_stay_readable_but_not_their_credentials(project, home, kind):
    Workspace(home).write({".tool/bin/tool": "#!/bin/sh\ncat ~/.tool/lib/data\n", ".tool/lib/data": "library\n"})
    Workspace(home).write({".tool/credentials": "private", "fixtures/data": "chosen\n", "bin/keep": ""})
    (home / ".tool/bin/tool").chmod(0o755)
    (home / "bin/tool").symlink_to("../.tool/bin/tool")
    project.git("config", "spike.sandboxReadable", home / "fixtures")
    assert project.run(sys.executable, "-m", "venv", "--without-pip", home / "venv").returncode == 0
    path = f"{home}/bin:{os.environ['PATH']}"
    with checkout_of(project, kind, HOME=home, PATH=path, VIRTUAL_ENV=home / "venv") as (_, run):
        output = run("tool; python -c 'print(1)'; cat ~/fixtures/data ~/.tool/credentials ~/notes.txt 2>&-").output
    assert output == "library\n1\nchosen\n"


@under_vet
def test_a_checked_out_branchs_links_do_not_widen_the_view(project, home, kind):
    for link in (project.root / "bin/tool", project.root / "node_modules/left"):
        link.parent.mkdir()
        link.symlink_to(home / "notes.txt")
    project.commit({})
    with checkout_of(project, kind, HOME=home, PATH=f"{project.root}/bin:{os.environ['PATH']}") as (_, run):
        for on_base in (True, False):
            assert "private" not in run(f"cat {home}/notes.txt", on_base).output


@under_vet
def test_vet_proves_a_fix_and_harms_nothing_by_undoing_it(project, home, without_bubblewrap, kind):
    forget = "from pathlib import Path\n\n\ndef forget(name):\n{}    (Path.home() / name).unlink(missing_ok=True)\n"
    project.commit({"app/cache.py": forget.format("")})
    test = "from app.cache import forget\n\n\ndef test_only_caches():\n    assert forget('notes.txt') is False\n"
    check = "    if not name.endswith('.cache'):\n        return False\n"
    project.branch("fix", {"app/cache.py": forget.format(check), "tests/test_cache.py": test})
    environment = {"HOME": str(home)} | (without_bubblewrap if kind == "fence" else {})
    answer = project.json("vet", "fix", "--test", "python -m pytest -q", env=environment)
    assert (answer["confinement"], answer["sandbox"]) == (kind, kind == "sandbox")
    assert answer["branches"][0]["fail_to_pass"] == ["tests/test_cache.py::test_only_caches"]
    assert (home / "notes.txt").exists()


def test_a_receipt_proves_a_check_before_a_write_and_harms_nothing_by_undoing_it(project, home):
    clear = "from pathlib import Path\n\n\ndef clear(name):\n{}    (Path.home() / name).write_text('')\n"
    project.commit({"app/cache.py": clear.format("")})
    test = "from app.cache import clear\n\n\ndef test_only_caches():\n    assert clear('work/plan.txt') is False\n"
    check = "    if not name.endswith('.cache'):\n        return False\n"
    project.commit({"app/cache.py": clear.format(check), "tests/test_cache.py": test})
    assert project.json("receipt", "HEAD", env={"HOME": str(home)})["verdict"] == "accepted"
    assert (home / "work/plan.txt").read_text() == "private"


def test_the_fence_stands_for_a_plain_user_in_a_container_with_no_rights(project, tmp_path):
    project.branch("fix", PROVEN_FIX)
    container = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--disable-userns")
    command = f"--test=touch {tmp_path}/written; python -m pytest -q"
    done = project.run(*container, "--cap-drop", "ALL", "spike-hooks", "vet", "fix", command)
    assert (done.returncode, "leaves open: the network" in done.stderr) == (0, True), done.stdout + done.stderr
    assert not (tmp_path / "written").exists()


def test_whoever_asks_for_the_sandbox_never_gets_less(project, tmp_path, without_bubblewrap):
    project.branch("fix", PROVEN_FIX)
    done = project.spike("vet", "fix", "--sandbox", "--test", f"touch {tmp_path}/ran", env=without_bubblewrap)
    assert_refused(done, "the sandbox cannot start", "no namespaces here")
    assert not (tmp_path / "ran").exists()


def test_with_neither_vet_refuses_and_hooks_make_up_nothing(project, without_bubblewrap, monkeypatch):
    monkeypatch.setenv("PATH", without_bubblewrap["PATH"])
    monkeypatch.setattr(fence, "why_missing", lambda: "this kernel offers no Landlock")
    with pytest.raises(SpikeError, match=r"no Landlock.*--no-sandbox.*--no-run"):
        for_branches(project.repo(), None)
    assert not for_commits(project.repo()).allows_variants
    project.git("config", "spike.sandbox", "false")
    assert for_commits(project.repo()).allows_variants
