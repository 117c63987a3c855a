"""Whole stories in Django and Alembic."""

import pytest

ALEMBIC = {
    ".spike.toml": 'test = "python -m alembic upgrade head && python -m pytest -q"\n',
    "alembic.ini": "[alembic]\nscript_location = db\nprepend_sys_path = .\npath_separator = os\n",
    "db/env.py": """
        from alembic import context
        from shop import Base, engine

        with engine.begin() as connection:
            context.configure(connection=connection, target_metadata=Base.metadata)
            context.run_migrations()
    """,
    "db/script.py.mako": "",
    "db/versions/a.py": """
        import sqlalchemy as sa
        from alembic import op

        revision = "a"
        down_revision = None

        def upgrade():
            op.create_table("item", sa.Column("id", sa.Integer(), primary_key=True))
    """,
    "shop.py": """
import os
from sqlalchemy import Column, Integer, create_engine
from sqlalchemy.orm import declarative_base

engine = create_engine(os.environ["DATABASE_URL"])
Base = declarative_base()

class Item(Base):
    __tablename__ = "item"
    id = Column(Integer, primary_key=True)
""",
    "test_shop.py": "import shop\n\ndef test_table():\n    assert shop.Item.__tablename__\n",
}


def revision(name):
    return {
        f"db/versions/{name}.py": f"""
            import sqlalchemy as sa
            from alembic import op

            revision = "{name}"
            down_revision = "a"

            def upgrade():
                op.add_column("item", sa.Column("{name}", sa.Integer(), nullable=True))

            def downgrade():
                op.drop_column("item", "{name}")
        """
    }


def column(name):
    return {"shop.py": f"{ALEMBIC['shop.py']}    {name} = Column(Integer, nullable=True)\n"}


@pytest.fixture
def alembic(workspace):
    workspace.commit(ALEMBIC)
    return workspace


def test_two_revisions_after_the_same_one_are_a_pair(alembic):
    names = [alembic.branch(name, revision(name)) for name in ("stock", "tax")]
    [pair] = alembic.json("vet", *names, "--base", "main", "--no-run")["pairs"]
    assert "2 heads: stock, tax" in pair["findings"][0]["message"]


def test_alembic_finds_a_missing_migration_on_a_database_of_its_own(alembic, tmp_path):
    alembic.branch("forgetful", column("stock"))
    variables = {"DATABASE_URL": f"sqlite:///{tmp_path}/mine.db"}
    [branch] = alembic.json("vet", "forgetful", "--base", "main", "--no-sandbox", env=variables)["branches"]
    [place] = branch["read"]
    assert (place["path"], place["kind"]) == ("shop.py", "migration")
    assert "add column item stock" in place["detail"]
    assert not (tmp_path / "mine.db").exists()


DJANGO = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line

        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}
    """,
    ".gitignore": "db\n__pycache__\n",
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\n\nclass Item(models.Model):\n    name = models.TextField()\n",
    "shop/tests.py": """
from django.test import TestCase
from shop.models import Item

class ItemTest(TestCase):
    def test_name(self):
        self.assertEqual(Item.objects.create(name="a").name, "a")
""",
}
RELOADS = """
    def test_note(self):
        Item.objects.create(name="a", note="b")
        self.assertEqual(Item.objects.get().note, "b")
"""


def test_a_new_field_that_a_test_saves_and_reloads_ships_with_its_migration(workspace):
    field = "    note = models.CharField(max_length=9, null=True)\n"
    for files in (DJANGO, {"shop/models.py": DJANGO["shop/models.py"] + field}):
        workspace.write(files)
        assert workspace.run("python", "manage.py", "makemigrations", "shop").returncode == 0
        workspace.commit({"shop/tests.py": DJANGO["shop/tests.py"] + RELOADS * (files is not DJANGO)})
    [branch] = workspace.json("vet", "HEAD", "--base", "HEAD^")["branches"]
    assert (branch["guard"], branch["verdict"], branch["read"]) == ("accepted", "ship", [])
