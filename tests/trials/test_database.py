"""Each run of a command that migrates gets a database of its own."""

import os

import pytest
from workspace import require

from spike_hooks.policy import Policy
from spike_hooks.trials.confinement.choice import Confinement
from spike_hooks.trials.database import NO_SERVER, _initdb
from spike_hooks.trials.suite import run_suite

# It fails on a database that has been migrated before.
MANAGE = """
    import os, sqlite3
    sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///")).execute("create table item (id)")
"""


@pytest.fixture
def run(workspace, tmp_path):
    def run(policy, confinement=None, **variables):
        repo, log = workspace.repo(), tmp_path / "log"
        outcome = run_suite(repo, repo.tree_of("HEAD"), policy, os.environ | variables, log, confinement)
        return outcome.problem or ("passed" if outcome.rc == 0 else log.read_text())

    return run


@pytest.mark.parametrize("place", ["environment", ".env", "command"])
def test_a_command_that_migrates_leaves_the_users_database_alone(workspace, run, tmp_path, place):
    url = f"sqlite:///{tmp_path}/mine.db"
    dotenv = f"# ours\nexport DATABASE_URL='{url}'\n" if place == ".env" else ""
    workspace.commit({"manage.py": MANAGE, "check.sh": "python manage.py migrate", ".env": dotenv})
    policy = Policy(f"DATABASE_URL={url} sh check.sh" if place == "command" else "sh check.sh")
    variables = {"DATABASE_URL": url} if place == "environment" else {}
    assert [run(policy, **variables), run(policy, **variables)] == ["passed", "passed"]
    assert not (tmp_path / "mine.db").exists()


@pytest.mark.parametrize("policy", [Policy("python manage.py check"), Policy("python manage.py migrate", database="")])
def test_other_commands_keep_the_database_that_they_were_given(workspace, run, tmp_path, policy):
    workspace.commit({"manage.py": MANAGE})
    assert run(policy, DATABASE_URL=f"sqlite:///{tmp_path}/mine.db") == "passed"
    assert (tmp_path / "mine.db").exists()


@pytest.mark.parametrize("kind", ["sandbox", "fence"])
def test_postgresql_starts_inside_the_confinement(workspace, run, request, kind):
    initdb = _initdb(os.environ["PATH"])
    require(initdb, "PostgreSQL")
    if kind == "sandbox":
        request.getfixturevalue("bubblewrap")
    workspace.commit({"README": ""})
    psql = f'{initdb.with_name("psql")} "$DATABASE_URL" -c'
    policy = Policy(f"{psql} 'insert into item values (1)'", setup=f"{psql} 'create table item (id int)'")
    confinement = Confinement(kind, covers_real=True, hides=True)
    assert run(policy._replace(database="postgresql"), confinement) == "passed"


def test_a_server_that_does_not_start_is_named(workspace, run, tmp_path):
    workspace.commit({"README": ""})
    (tmp_path / "initdb").touch(0o755)
    assert run(Policy("true", database="postgresql"), PATH=f"{tmp_path}:{os.environ['PATH']}") == NO_SERVER
