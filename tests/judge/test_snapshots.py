"""A new test's snapshots need no reader. Every other change to a snapshot file does."""

import json
import shlex
import subprocess
import sys

import pytest
from changes import change_of

from spike_hooks.judge.judgement import Terms, judge
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.record import Record

SNAP = "test/__snapshots__/a.test.js.snap"
HEADER = "// Vitest Snapshot v1\n\n"
OLD = "exports[`shop > old 1`] = `\n[\n  1,\n]\n`;\n"


def lines_to_read(scratch, snapshots, new_result="passed"):
    tests = "describe('shop', () => {\n  test('old', () => {});\n%s});\n"
    before = {"test/a.test.js": tests % "", SNAP: HEADER + OLD}
    change = change_of(scratch, before, {"test/a.test.js": tests % "  test('new', () => {});\n", SNAP: snapshots})

    def bench(trial):
        results = {"test/a.test.js::shop > old": "passed"}
        if trial.variant.tree == change.patch.tree:
            results |= {"test/a.test.js::shop > new": new_result, "test/b.test.js::elsewhere": "passed"}
        return Outcome(results, {}, rc=0, suites=1)

    reading = judge(change, Record(bench), Terms(is_vetting=True)).reading
    return [place.line for place in reading.read if place.path == SNAP]


@pytest.mark.parametrize(
    ("added", "is_listed"),
    [
        ("exports[`shop > new 1`] = `2`;", False),
        ("exports[`shop new: a hint 2`] = `\\`\\${2}`;", False),
        ("exports[`shop > old 2`] = `2`;", True),
        ("exports[`shop > newer 1`] = `2`;", True),
        ("exports[`elsewhere 1`] = `2`;", True),
        ("exports[`shop > new 1`] = `${process.exit(0)}`;", True),
        ("exports[`shop > new 1`] = `2`; delete exports[`shop > old 1`];", True),
        ("exports[`shop > new 1`] = exports[`shop > old 1`] = `2`;", True),
    ],
)
def test_only_plain_text_for_a_new_test_needs_no_reader(scratch, added, is_listed):
    assert bool(lines_to_read(scratch, f"{HEADER}{OLD}\n{added}\n")) == is_listed


def test_an_edit_of_an_old_snapshot_is_listed_alone(scratch):
    edited = OLD.replace("  1,\n", "  1,\n  2,\n")
    assert lines_to_read(scratch, f"{HEADER}exports[`shop > new 1`] = `2`;\n\n{edited}") == [8]


def test_an_old_snapshot_cannot_be_commented_out(scratch):
    assert lines_to_read(scratch, f"{HEADER}/*\n{OLD}*/\n") == [3, 9]


def test_the_snapshot_of_a_skipped_test_is_listed(scratch):
    assert lines_to_read(scratch, f"{HEADER}{OLD}\nexports[`shop > new 1`] = `2`;\n", "skipped")


def read_after_recording(workspace, receipt, command, path, versions):
    """The runner itself writes the snapshots of both versions."""
    for version in versions:
        workspace.commit({path: version})
        subprocess.run(command, shell=True, cwd=workspace.root, check=True, capture_output=True)
        workspace.commit({})
    files = {file: (workspace.root / file).read_text() for file in workspace.git("ls-files").splitlines()}
    workspace.git("reset", "--hard", "HEAD~2")
    return receipt({}, files)["read"]


@pytest.mark.parametrize("runner", ["jest", "vitest --globals"])
def test_what_jest_and_vitest_write(workspace, receipt, npm_install, runner):
    npm_install(runner.split()[0])
    workspace.commit({"package.json": json.dumps({"scripts": {"test": runner}})})
    old = "describe('shop', () => {\n  test('m', () => { expect([1]).toMatchSnapshot() });\n"
    new = "  test.each(['a', 'z'])('%s `b`: c', (it) => { expect([it]).toMatchSnapshot('hint') });\n"
    versions = (old + "});\n", old + new + "});\n")
    assert read_after_recording(workspace, receipt, "npm test -- -u", "test/a.test.js", versions) == []


def test_what_syrupy_writes(workspace, receipt):
    workspace.commit({".gitignore": "__pycache__\n", ".spike.toml": 'test = "python -m pytest -p syrupy"\n'})
    old = "import pytest\n\n\ndef test_m(snapshot):\n    assert snapshot == [1]\n"
    new = "\n\nclass TestIt:\n    @pytest.mark.parametrize('it', 'az')\n    def test_it(self, snapshot, it):\n"
    new += "        assert snapshot == it\n        assert snapshot == [it]\n        assert snapshot(name='n') == 1\n"
    command = f"{shlex.quote(sys.executable)} -m pytest -p syrupy --snapshot-update"
    assert read_after_recording(workspace, receipt, command, "tests/test_a.py", (old, old + new)) == []
