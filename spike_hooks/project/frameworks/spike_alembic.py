"""Run by the project's Python, as `-c`: migrate a throwaway database, and print what the models have that it lacks."""

import os
import sys
import tempfile
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import event
from sqlalchemy.engine import Engine

folder = tempfile.TemporaryDirectory()


def keep_off_real_data(dialect: Any, _record: Any, arguments: list[Any], options: dict[str, Any]) -> None:
    password = os.environ.get("SPIKE_DATABASE_PASSWORD")
    if dialect.name == "sqlite":
        arguments[0] = os.path.join(folder.name, "check.db")
    elif not password or password not in repr((arguments, options)):
        sys.exit("this database is not ours to migrate")


def report(_context: Any, _revision: Any, scripts: list[Any]) -> None:
    differences = [one for script in scripts for steps in script.upgrade_ops_list for one in steps.as_diffs()]
    for difference in differences:
        for kind, *parts in difference if isinstance(difference, list) else [difference]:
            names = (getattr(part, "name", part) for part in parts)
            print("    -", kind.replace("_", " "), *(name for name in names if isinstance(name, str)))
    if differences:
        sys.exit(1)
    scripts.clear()  # so that no file is written


def settings() -> Any:
    if os.path.exists("alembic.ini"):
        has_table = os.path.exists("pyproject.toml") and hasattr(Config, "toml_file_name")
        return Config("alembic.ini", toml_file="pyproject.toml") if has_table else Config("alembic.ini")
    from flask.cli import ScriptInfo  # Flask-Migrate keeps them in the application.

    application = ScriptInfo().load_app()
    application.app_context().push()
    return application.extensions["migrate"].migrate.get_config()


event.listen(Engine, "do_connect", keep_off_real_data)
config = settings()
command.upgrade(config, "heads")
command.revision(config, autogenerate=True, process_revision_directives=report)
