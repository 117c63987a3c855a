"""What the framework's answer about missing migrations does to the reading list."""

import pytest
from changes import change_of

from spike_hooks.judge.runs import Runs
from spike_hooks.judge.schema import Schema
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.outcome import Error, Failure, Outcome
from spike_hooks.record.record import Record

MODELS = "LIMIT = 1\n\n\nclass Item(models.Model):\n    name = models.CharField(max_length=5)\n"
DJANGO = {"site/manage.py": "", "site/shop/models.py": MODELS, "site/shop/migrations/0001_first.py": ""}
LONGER = {"site/shop/models.py": MODELS.replace("5", "9").replace("1", "2")}
MIGRATION = {"site/shop/migrations/0002_longer.py": "class Migration:\n    operations = []\n"}
ALTER = "Migrations for 'shop':\n  shop/migrations/0002.py\n    ~ Alter field name on item\n"
OLD_DRIFT = "    + Create model Tag\n"


@pytest.fixture
def ask(scratch):
    def run(after, patched, base="", command="python site/manage.py test"):
        change = change_of(scratch, DJANGO, after, command)

        def bench(trial):
            run.command = trial.command or run.command
            output = base if trial.variant.tree == change.patch.base else patched
            return Outcome({}, {THE_COMMAND: Failure((Error(output),))} if output else {})

        schema = Schema(change, Runs(change, Record(bench)))
        run.notices = schema.notices
        return {line: mark.status.detail for mark in schema.missing for line in mark.added}, bool(schema.confirmed)

    return run


def test_a_missing_migration_is_named_at_its_field(ask):
    detail = "no migration does this yet: Alter field name on item; run `manage.py makemigrations`"
    assert ask(LONGER, ALTER + OLD_DRIFT, OLD_DRIFT) == ({5: detail}, False)


def test_what_the_base_lacks_too_is_not_held_against_a_branch(ask):
    assert ask(LONGER | MIGRATION, OLD_DRIFT, OLD_DRIFT) == ({}, True)
    assert not ask.notices


def test_a_table_that_the_framework_does_not_compare_gets_no_answer(ask):
    lost = "    + Create model Item\n"
    assert list(ask(LONGER, lost, lost)[0]) == [5]
    assert ask(LONGER | MIGRATION, lost, lost) == ({}, False)


def test_a_migration_that_does_not_match_is_not_confirmed(ask):
    assert not ask(LONGER | MIGRATION, ALTER)[1]


def test_without_an_answer_a_column_needs_some_migration(ask):
    assert list(ask(LONGER, "ImproperlyConfigured")[0]) == [5]
    assert ask(LONGER | MIGRATION, "ImproperlyConfigured") == ({}, False)
    assert "did not say" in ask.notices[0]


def test_the_framework_is_asked_with_the_settings_of_the_tests(ask):
    ask(LONGER, "", command="cd site && DB='a b' PORT=$PGPORT pytest --ds=shop.testing")
    assert ask.command.startswith("cd ./site && DB='a b' PORT=$PGPORT python manage.py makemigrations --check")
    assert ask.command.endswith("--settings=shop.testing")
