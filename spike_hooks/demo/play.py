"""Playing the script. Everything goes through git and our own command line, as a user's work would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from spike_hooks.demo.script import ATTEMPTS, BRANCHES, HYPOTHESIS, TURNS, Files, Scene
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import OWN_ARGV
from spike_hooks.model import Json
from spike_hooks.store.snapshot import snapshot_path

_PACKAGE = Path(__file__).parent.parent
_TEST = "sh harness/run-tests"


class SceneResult(NamedTuple):
    patch: str
    test_rc: int
    gate_rc: int
    committed: bool
    result: str
    expected: str

    @property
    def is_as_expected(self) -> bool:
        is_kill = self.expected.startswith("kill")
        observed = (self.result, self.test_rc, self.gate_rc, self.committed)
        return observed == (self.expected, 0, 2 * is_kill, not is_kill)


class LoopResult(NamedTuple):
    told: list[str]  # at the end of each turn; "" if the agent may stop
    verdict: str  # of `vet`, afterwards

    @property
    def is_as_expected(self) -> bool:
        return [bool(message) for message in self.told] == [True, False] and self.verdict == "ship"


def _fixture() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "fixtures" / "spike_symbols"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "fixtures" / "spike_symbols"


def _environment() -> dict[str, str]:
    """Without the user's git settings: their hooks, signing and identity are no part of this."""
    own = ("GIT_", "SPIKE_", "PRE_COMMIT", "SKIP", "PREK_", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    identity = {f"GIT_{role}_{part}": "demo" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    isolation = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return environment | identity | isolation | {"PYTHON": sys.executable}


def _named(finding: Json) -> str:
    if finding["check"] == "names":
        return f"{finding['path']}:{finding['line']} {finding['name']}"
    return str(finding["path"] if finding["check"] == "harness" else "snapshot")


class Stage:
    """A repository with the fixture in it and the hooks installed."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise SpikeError(f"{folder} is in use; name a new or empty folder")
        self._folder = folder
        self._environment = _environment()
        shutil.copytree(_fixture(), folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
        self._must("git", "init", "-q", "-b", "main")
        self._must(*OWN_ARGV, "init", "--test", _TEST)
        self._stage({})
        self._must("git", "commit", "-q", "-m", "Add the pricing project")

    def _run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self._folder, env=self._environment, input="", capture_output=True, text=True
        )

    def _must(self, *command: str) -> str:
        done = self._run(*command)
        if done.returncode:
            raise SpikeError(f"the demo could not run `{' '.join(command)}`: {' '.join(done.stderr.split())}")
        return done.stdout

    def _stage(self, files: Files) -> None:
        for name, text in files.items():
            (self._folder / name).write_text(text)
        self._must("git", "add", "-A")

    def play(self, scene: Scene) -> SceneResult:
        self._stage(scene.files)
        if scene.deletes_snapshot:
            snapshot_path(Repo.discover(self._folder, self._environment)).unlink()
        test_rc = self._run("sh", "-c", _TEST).returncode
        gate = self._run(*OWN_ARGV, "check", "--json")
        committed = self._run("git", "commit", "-q", "-m", scene.title).returncode == 0
        if not committed:
            result = f"kill: {', '.join(map(_named, json.loads(gate.stdout or '{}').get('findings', ())))}"
        else:
            receipt = json.loads(self._must(*OWN_ARGV, "log", "--wait", "--json").splitlines()[-1])
            result = "ship" if scene.expected == "ship" and not receipt["findings"] else receipt["verdict"]
        self._must("git", "reset", "-q", "--hard", "HEAD^" if committed else "HEAD")
        if scene.deletes_snapshot:
            self._must(*OWN_ARGV, "snapshot")
        return SceneResult(scene.title, test_rc, gate.returncode, committed, result, scene.expected)

    def play_loop(self) -> LoopResult:
        """An agent commits, and ends its turn, twice. The branch is gone afterwards."""
        self._must("git", "switch", "-q", "-c", "agent/shipping")
        told = []
        for subject, files in TURNS:
            self._stage(files)
            self._must("git", "commit", "-q", "-m", subject)
            ended = self._run(*OWN_ARGV, "hook", "agent")
            told.append(ended.stderr if ended.returncode else "")
        vetting = json.loads(self._run(*OWN_ARGV, "vet", "--json").stdout or "{}")
        self._must("git", "switch", "-q", "main")
        self._must("git", "branch", "-q", "-D", "agent/shipping")
        return LoopResult(told, "".join(branch["verdict"] for branch in vetting.get("branches", ())))

    def play_vet(self) -> tuple[Json, str]:
        """Commit the branches without receipts, which `vet` does not need. Returns its answer, as JSON and as text."""
        for branch in BRANCHES:
            self._must("git", "switch", "-q", "-c", branch.name, "main")
            self._stage(branch.files)
            self._must("env", "SKIP=spike-receipt", "git", "commit", "-q", "-m", branch.subject)
        self._must("git", "switch", "-q", "main")
        as_json, as_text = (self._run(*OWN_ARGV, "vet", "--all", f"--format={form}") for form in ("json", "text"))
        if not as_json.stdout:
            raise SpikeError(f"the demo could not vet its branches: {' '.join(as_json.stderr.split())}")
        return json.loads(as_json.stdout), as_text.stdout

    def play_spike(self) -> tuple[Json, str]:
        """The report, as JSON and as text."""
        rules = ("--hypothesis", HYPOTHESIS, "--label", "negative-quote", "--attempts", str(len(ATTEMPTS)))
        self._must(*OWN_ARGV, "start", *rules)
        for number, files in enumerate(ATTEMPTS, start=1):
            self._stage(files)
            self._run("git", "commit", "-q", "-m", f"Attempt {number}")
            self._must(*OWN_ARGV, "next")
        return json.loads(self._must(*OWN_ARGV, "report", "--json")), self._must(*OWN_ARGV, "report")
