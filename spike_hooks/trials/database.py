"""A new, empty database for each run of a command that migrates, so that no tree meets another's schema."""

import os
import re
import secrets
import shlex
import shutil
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path

from spike_hooks.checkout.disposable import remove_folder
from spike_hooks.checkout.ignored import Ignored
from spike_hooks.errors import SpikeError
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Repo
from spike_hooks.policy import POLICY_FILE, Policy
from spike_hooks.project.frameworks import MIGRATES
from spike_hooks.project.trace import Trace
from spike_hooks.trials.dotenv import DOTENV, settings_at, settings_in

NO_SERVER = "the PostgreSQL server for this run did not start; see the log"

# An SQLite file with a relative path is in the checkout, and so the run's own already.
_SHARED = re.compile(r"""postgres(ql)?(\+\w+)?://[^\s'"]*|sqlite(\+\w+)?:////[^\s'"]+""")
_SERVER_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")
_SERVER_VARIABLES = ("PGHOST", "PGPORT", "PGUSER", "PGDATABASE", "PGPASSWORD", "SPIKE_DATABASE_PASSWORD")
# The server starts inside the confinement, so it needs no network, and it ends with the run.
_START = """\
server() {{ program={programs}/$1; shift; {as_nobody} "$program" "$@" >>{folder}/log 2>&1; }}
if ! [ -d {folder}/data ]; then
    echo "$PGPASSWORD" >{folder}/password
    server initdb -N -D {folder}/data -U postgres -A password --pwfile {folder}/password -E UTF8 --no-locale
fi
chmod 700 {folder}/data
trap "server pg_ctl -D {folder}/data stop -m immediate" EXIT
server pg_ctl -D {folder}/data start -o "-F -h 127.0.0.1 -k '' -c dynamic_shared_memory_type=mmap" ||
    {{ cat {folder}/log; echo "{no_server}"; exit 1; }}
for name in {names}; do server createdb -- "$name"; done
"""


def _initdb(search_path: str) -> Path | None:
    installed = sorted((str(folder) for place in _SERVER_FOLDERS for folder in Path("/").glob(place)), reverse=True)
    program = shutil.which("initdb", path=os.pathsep.join([search_path, *installed]))
    return Path(program).resolve() if program else None


def _migrates(repo: Repo, files: TreeFiles, command: str) -> bool:
    trace = Trace(repo, files, command)
    fixtures = (path for path in files.all() if os.path.basename(path) == "conftest.py")
    texts = [command, str(trace.tasks), *map(files.text, (*trace.scripts, *fixtures))]
    return any(re.search(MIGRATES, text) for text in texts)


def _urls_in_dotenv(files: TreeFiles, copied: Iterable[Ignored]) -> dict[str, str]:
    tracked = "\n".join(files.text(path) for path in files.all() if os.path.basename(path) == DOTENV)
    settings = settings_in(tracked)
    for home, path in copied:
        settings |= settings_at(home / path)
    return {name: value for name, value in settings.items() if re.search("URL|URI|DSN", name)}


class Databases:
    """Replaces the database URLs that runs would share: those in the environment, in `.env` and in the command."""

    def __init__(
        self,
        repo: Repo,
        tree: str,
        command: str,
        policy: Policy,
        environment: Mapping[str, str],
        copied: Iterable[Ignored],
    ) -> None:
        initdb = _initdb(environment.get("PATH", ""))
        if policy.database and not initdb:
            raise SpikeError(f"`database` in {POLICY_FILE} needs PostgreSQL; install it, or put its initdb on PATH")
        files, command = TreeFiles(repo, tree), f"{policy.setup}\n{command}"
        settings = {**_urls_in_dotenv(files, copied), **environment}
        found = [*settings.values(), *(url[0] for url in _SHARED.finditer(command))]
        self.urls = {url for url in found if _SHARED.fullmatch(url) and (initdb or url.startswith("sqlite"))}
        if policy.database:
            if not settings.get("DATABASE_URL", "").startswith("postgres"):
                settings["DATABASE_URL"] = "postgresql:///test"
            self.urls.add(settings["DATABASE_URL"])
        elif policy.database == "" or not (self.urls and _migrates(repo, files, command)):
            self.urls = set()
        self._variables = {name: url for name, url in settings.items() if url in self.urls}
        self._on_server = {url for url in self.urls if url.startswith("postgres")}
        self.programs = [initdb] if initdb and self._on_server else []
        self.given = {*self._variables, *(_SERVER_VARIABLES if self.programs else ())}
        self._own: dict[str, str] = {}
        self._start = ""
        self._data: Path | None = None

    def renew(self, scratch: Path) -> dict[str, str]:
        """The variables for a run whose databases will be in `scratch`."""
        names = {url: os.path.basename(url.partition("?")[0]) or "test" for url in self.urls}
        places, server = dict.fromkeys(self.urls, f"/{scratch}"), {}
        if self._data:
            remove_folder(self._data)
        if self.programs:
            self._data = scratch / "data"
            with socket.create_server(("127.0.0.1", 0)) as free:
                port, password = str(free.getsockname()[1]), secrets.token_hex()
            places |= dict.fromkeys(self._on_server, f"postgres:{password}@127.0.0.1:{port}")
            values = ("127.0.0.1", port, "postgres", "postgres", password, password)
            server = dict(zip(_SERVER_VARIABLES, values, strict=True))
            self._start = _START.format(
                programs=shlex.quote(str(self.programs[0].parent)),
                as_nobody="" if os.geteuid() else "unshare --user",  # PostgreSQL does not run as root.
                folder=shlex.quote(str(scratch)),
                names=shlex.join(names[url] for url in self._on_server),
                no_server=NO_SERVER,
            )
        self._own = {url: f"{url.partition(':')[0]}://{places[url]}/{names[url]}" for url in self.urls}
        return server | {name: self._own[url] for name, url in self._variables.items()}

    def around(self, command: str) -> str:
        command = _SHARED.sub(lambda url: self._own.get(url[0], url[0]), command)
        return f"{self._start}({command}\n)" if self._start else command
