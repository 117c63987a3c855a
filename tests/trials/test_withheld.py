"""What a confined run's outcome says of the things that it did not get, and leaves out of those that it did."""

import os
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workspace import PROVEN_FIX, Workspace

from spike_hooks.git.repo import Repo
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Selection, Trial, Variant
from spike_hooks.store.secrets import masked, secrets_in
from spike_hooks.trials.confinement.choice import for_branches
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.suite import Suite, run_suite

PYTEST = "python -m pytest -q"
TOKEN = "made-up-4f9c2e71b0-" + "0123456789abcdef" * 3
WANTS = """
import os, pathlib, socket, pytest

def test_service():
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.1", {port})) == 0

def test_own_server_is_down():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        socket.create_connection(unused.getsockname())

def test_variable():
    is_set = bool(os.environ.get("DEPLOY_" + "TOKEN"))
    assert is_set

def test_hidden():
    (pathlib.Path.home() / "data/rows.csv").read_text()

def test_unwritable():
    pathlib.Path("{root}/new.txt").write_text("")

def test_unwritable_and_hidden():
    pathlib.Path("{root}/app/new.txt").write_text("")

def test_ignored():
    open("local.cfg").close()

def test_setting():
    raise ValueError("mail_server: field required")

def test_file_that_nobody_has():
    open("absent.cfg").close()

def test_skipped():
    os.environ.get("STAGING_KEY") or pytest.skip()

def test_plain_failure():
    assert 1 == 2
"""


@pytest.mark.parametrize("kind", ["sandbox", "fence"])
def test_only_the_failures_that_we_may_have_caused_get_a_remedy(project, tmp_path, bubblewrap, kind):
    Workspace(tmp_path / "home").write({"data/rows.csv": "1\n"})
    environment = os.environ | {"HOME": str(tmp_path / "home"), "DEPLOY_TOKEN": TOKEN, "STAGING_KEY": TOKEN}
    environment["PYTHONPATH"] = environment["HOME"]  # which stays hidden all the same
    with socket.create_server(("127.0.0.1", 0)) as service:
        wants = WANTS.format(port=service.getsockname()[1], root=project.root)
        project.commit({".gitignore": "local.cfg\n.env\n", "tests/test_wants.py": wants})
        project.write({"local.cfg": "", ".env": "\ufeffMAIL_SERVER=mail\r\n"})
        repo = project.repo()
        confinement = for_branches(repo, True)._replace(kind=kind)
        outcome = run_suite(repo, repo.tree_of("HEAD"), Policy(PYTEST), environment, tmp_path / "log", confinement)
    remedies = {test.partition("::test_")[2]: remedy for test, remedy in outcome.withheld.items()}
    expected = {
        "variable": "git config --add spike.sandboxVariable DEPLOY_TOKEN",
        "hidden": f"git config --add spike.sandboxReadable {tmp_path}/home/data/rows.csv",
        "unwritable": f"git config --add spike.sandboxWritable {project.root}",
        "unwritable_and_hidden": f"git config --add spike.sandboxWritable {project.root}/app",
        "skipped": "git config --add spike.sandboxVariable STAGING_KEY",
        "ignored": "git ignores local.cfg",
        "setting": "git ignores .env",
        **({"service": "git config spike.sandboxNetwork true"} if kind == "sandbox" else {}),
    }
    assert len(outcome.failures) == len(expected) + 2
    assert remedies.keys() == expected.keys()
    assert all(expected[test] in remedy for test, remedy in remedies.items()), remedies


def test_tests_that_need_a_local_service_get_review_and_the_remedy(project, bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as service:
        connect = f"socket.create_connection({service.getsockname()}).close()"
        fixture = f"import socket, pytest\n\n@pytest.fixture(autouse=True)\ndef database():\n    {connect}\n"
        project.commit({"tests/conftest.py": fixture})
        project.branch("fix", PROVEN_FIX)
        done = project.spike("vet", "fix")
        assert (done.returncode, "git config spike.sandboxNetwork true" in done.stdout) == (3, True)
        project.git("config", "spike.sandboxNetwork", "true")
        assert project.spike("vet", "fix").returncode == 0


def test_a_secret_is_in_no_outcome_or_log_and_its_test_can_still_be_chosen(project, tmp_path):
    test = (
        '@pytest.mark.parametrize("key", [os.environ["API_KEY"]])\ndef test_postgres(key):\n    assert key == "none"\n'
    )
    project.commit({"tests/test_key.py": f"import os, pytest\n\n{test}"})
    repo, log = project.repo(), tmp_path / "log"
    variant, environment = Variant(repo.tree_of("HEAD")), os.environ | {"API_KEY": TOKEN, "PGPASSWORD": "postgres"}
    with PreparedCheckout(repo, [variant.tree], PYTEST, Policy(PYTEST), environment) as checkout:
        suite = Suite(checkout, PYTEST, Policy(PYTEST))
        whole = suite.run(Trial(variant, is_real=True), log)
        kept = repr(whole) + log.read_text()
        narrowed = suite.run(Trial(variant, Selection(tuple(whole.failures)), is_real=True), log)
    assert narrowed.results == {"tests/test_key.py::test_postgres[<API_KEY>]": "failed"}
    assert TOKEN[:8] not in kept
    assert TOKEN[-8:] not in kept


def test_a_secret_in_a_copied_dotenv_is_in_no_outcome_or_log(project, tmp_path):
    project.commit({".gitignore": ".env\n", "tests/test_key.py": "def test_key(): raise OSError(open('.env').read())"})
    project.write({".env": f"COLOUR=crimson\nexport API_KEY='{TOKEN}'  # the live one\n"})
    repo, log = project.repo(), tmp_path / "log"
    outcome = run_suite(repo, repo.tree_of("HEAD"), Policy(PYTEST, copy=(".env",)), os.environ, log)
    assert "<API_KEY of .env>" in log.read_text() and "crimson" in log.read_text()
    assert TOKEN[:8] not in repr(outcome) + log.read_text()


@pytest.mark.parametrize(
    "files",
    [
        {".env": "DB_PASS=hunter2-live\n"},
        {".env.local": "DB_PASS=hunter2-live\n", "api/test.env": "API_KEY=hunter2-other\n"},
        {"api/.env": "API_KEY=hunter2-live\n", "web/.env": "API_KEY=hunter2-other\n"},
        {".env": 'SIGNING_KEY="BEGIN KEY\r\nhunter2-live\r\nEND KEY"  # PEM\r\n'},
        {".env": 'SIGNING_KEY="BEGIN KEY\\nhunter2-live"\n'},
        {".env": "API_KEY=hunter2\\live'x' # unquoted\n"},
    ],
)
def test_each_secret_of_each_copied_dotenv_is_masked(project, tmp_path, files):
    prints = f"def test_key(): raise OSError(''.join(open(path).read() for path in {list(files)}))"
    project.commit({".gitignore": ".env\n", "api/a": "", "web/a": "", "tests/test_key.py": prints})
    project.write(files)
    repo, log = project.repo(), tmp_path / "log"
    outcome = run_suite(repo, repo.tree_of("HEAD"), Policy(PYTEST, copy=tuple(files)), os.environ, log)
    assert "hunter2" not in repr(outcome) + log.read_text()
    assert all(f" of {path}>" in log.read_text() for path in files)


def test_the_ignored_dotenv_is_named_and_not_its_tracked_example(project, tmp_path):
    wants = "def test_mail(): raise KeyError('MAIL_SERVER')"
    project.commit({".gitignore": ".env.local\n", ".env.example": "MAIL_SERVER=\n", "tests/test_mail.py": wants})
    project.write({".env.local": "MAIL_SERVER=mail\n"})
    repo = project.repo()
    outcome = run_suite(repo, repo.tree_of("HEAD"), Policy(PYTEST), os.environ, tmp_path / "log")
    assert "git ignores .env.local" in outcome.withheld["tests/test_mail.py::test_mail"]


def test_a_dotenv_that_only_a_linked_worktree_has_is_named(project, tmp_path):
    project.commit({".gitignore": ".env\n", "tests/test_mail.py": "def test_mail(): raise KeyError('MAIL_SERVER')"})
    project.git("worktree", "add", "-q", "--detach", str(linked := tmp_path / "linked"))
    (linked / ".env").write_text("MAIL_SERVER=mail\n")
    repo = Repo.discover(linked, dict(os.environ))
    outcome = run_suite(repo, repo.tree_of("HEAD"), Policy(PYTEST), os.environ, tmp_path / "log")
    assert "git ignores .env" in outcome.withheld["tests/test_mail.py::test_mail"]


def test_a_commits_secret_reaches_neither_the_git_dir_nor_a_report(guarded, tmp_path):
    leak = "import os\n\n\ndef total(price, discount):\n    return os.environ.get('DEPLOY_TOKEN')\n"
    guarded.git("switch", "-qc", "work")
    guarded.write({"app/pricing.py": leak})
    secret = {"DEPLOY_TOKEN": TOKEN}
    shown = guarded.run("git", "commit", "-am", "Leak", env=secret).stderr + guarded.git("notes", "--ref=spike", "show")
    reports = (f"--html={tmp_path}/page", f"--summary={tmp_path}/comment")
    shown += guarded.spike("vet", "work", "--no-sandbox", *reports, env=secret).stdout
    files = [tmp_path / "page", tmp_path / "comment", *filter(os.path.isfile, guarded.root.glob(".git/spike/**/*"))]
    assert "<DEPLOY_TOKEN>" in shown
    assert TOKEN[:12] not in shown
    assert [file for file in files if TOKEN[:12].encode() in file.read_bytes()] == []


@settings(derandomize=True, database=None)
@given(st.text("ab\\'\né@", min_size=6, max_size=30), st.text("xy. "), st.sampled_from([str, repr]))
def test_no_spelling_of_a_secret_is_left(value, around, spell):
    assert value not in masked(around + spell(value) + around, secrets_in({"MY_TOKEN": value}))


def test_what_is_no_secret_stays(tmp_path):
    environment = {"GIT_AUTHOR_NAME": "A Person", "USE_AUTH": "true", "SSH_AUTH_SOCK": str(tmp_path)}
    assert secrets_in(environment) == {}
    assert masked("as s3cret-pw", secrets_in({"DB": "postgres://shop:s3cret-pw@db"})) == "as <DB>"
