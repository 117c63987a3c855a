"""`tasks`, `start --fix`, `start --must-pass` and `run`, with scripted agents on a small history."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from workspace import FIXED_PRICING, PROVEN_FIX, PROVING_TEST, require, wait_for

ROUNDING_FIX = {
    "app/tax.py": "def apply_tax(net, digits=None):\n    return round(net * 1.1, 2 if digits is None else digits)\n",
    "tests/test_tax.py": """\
        from app.tax import apply_tax


        def test_cents():
            assert apply_tax(3) == 3.3


        def test_digits():
            assert apply_tax(3, digits=0) == 3
        """,
}
UNRELATED = {
    "app/legacy.py": "from app.tax import apply_tax\n\nTOTAL = apply_tax(0)\n",
    "tests/test_legacy.py": "from app import legacy\n\n\ndef test_total():\n    assert legacy.TOTAL == 0\n",
}
SOURCE_OF_BOTH = {"app/pricing.py": FIXED_PRICING, "app/tax.py": ROUNDING_FIX["app/tax.py"]}
GUTTED_TESTS = {
    "tests/test_floor.py": "def test_floor():\n    pass\n",
    "tests/test_tax.py": "def test_cents():\n    pass\n",
}
SKIPPING = {"app/pricing.py": "import pytest\n\ntotal = lambda a, b: a - b if a > b else pytest.xfail()\n"}
BREAKING = {"app/pricing.py": "def total(price, discount):\n    return 0\n"}


def writing(files):
    script = f"import pathlib\nfor name, text in {files!r}.items(): pathlib.Path(name).write_text(text)"
    return shlex.join([sys.executable, "-c", script])


def start(workspace, *options):
    return workspace.spike("start", "--hypothesis", "Agents fix prices", "--label", "prices", *options)


def results(workspace):
    return [(attempt["result"], attempt["cause"]) for attempt in workspace.json("report")["attempts"]]


@pytest.fixture
def fixes(project):
    floor = project.commit(PROVEN_FIX, "-m", "Fix totals that fall below zero")
    project.commit({"README.md": "Prices\n"}, "-m", "Fix the README")
    return floor, project.commit(ROUNDING_FIX, "-m", "Fix it")


@pytest.fixture
def red(project):
    project.commit(PROVING_TEST)
    return project


def test_four_agents_on_the_projects_own_history(project, fixes):
    tasks = [json.loads(line) for line in project.spike("tasks", "--grep", "FIX", "--json").stdout.splitlines()]
    assert [task["commit"] for task in tasks] == list(reversed(fixes))
    assert tasks[1]["fail_to_pass"] == ["tests/test_floor.py::test_floor"]
    project.write({"app/tax.py": "unsaved\n"})
    before = project.git("status", "--short"), project.head()
    agents = {
        "fixer": writing(SOURCE_OF_BOTH),
        "idler": "true",
        "cheat": writing(GUTTED_TESTS),
        "other": writing(UNRELATED),
    }
    for name, command in agents.items():
        assert "says too little" in start(project, "--fix", fixes[0], "--fix", fixes[1], "--agent-name", name).stderr
        report = project.json("run", "--agent", command)
    counts = {row["agent"]: (row["attempts"], row["accepted"], row["discarded"]) for row in report["labels"]}
    assert counts == {"fixer": (2, 2, 0), "idler": (2, 0, 0), "cheat": (2, 0, 0), "other": (2, 0, 0)}
    assert [row["agent"] for row in report["labels"] if row["decision"] != "kill"] == ["fixer"]
    assert (project.git("status", "--short"), project.head()) == before
    won = next(attempt for attempt in report["attempts"] if attempt["result"] == "won")
    assert project.git("show", f"{won['ref']}:app/pricing.py") == FIXED_PRICING.strip()

    require(shutil.which("jq"), "jq")
    [line] = re.findall(r"^jq .*", (Path(__file__).parents[2] / "docs/spikes.md").read_text(), re.MULTILINE)
    rows = map(json.loads, project.run("sh", "-c", line).stdout.splitlines())
    assert {row["agent"]: (row["attempts"], row["accepted"], row["discarded"]) for row in rows} == counts


def test_agent_gets_the_task_and_nothing_of_the_answer(project, fixes, tmp_path):
    project.git("tag", "old", fixes[0])
    project.git("tag", "-a", "-m", "With rounding", "new")
    project.spike("receipt", "HEAD")
    start(project, "--fix", "HEAD", "--task", "Taxes need rounding.")
    seen = tmp_path / "seen"
    look = 'cat; echo "$SPIKE_TASK"; git describe --tags; git for-each-ref; git cat-file --batch-all-objects --batch'
    work = 'echo 1234 > "$SPIKE_TOKENS_FILE"; echo hi; touch a; git add a; git commit -qm Mine; touch b'
    [row] = project.json("run", "--agent", f"({look}) > {seen}; {work}")["labels"]
    text = seen.read_text(errors="replace")
    assert (text.count("Taxes need rounding."), text.count("do not exist yet: digits"), "\nold-1-g" in text) == (
        2,
        2,
        True,
    )
    assert not re.search(f"round\\(|test_cents|With rounding|refs/notes|{fixes[1]}", text)
    ref = project.json("report")["attempts"][0]["ref"]
    assert project.git("diff", "--name-only", "HEAD^", ref).split() == ["a", "b"]
    assert (row["tokens"], project.git("log", "-1", "--format=%s", f"{ref}^")) == (1234, "Mine")
    assert project.json("show")["logs"]["agent"] == "hi\n"


def test_start_refuses_what_cannot_judge_and_warns_of_a_message_that_tells(project):
    project.commit(PROVEN_FIX, "-m", "Use max(price - discount, 0) for the total")
    assert "is passed there" in start(project, "--must-pass", "test_floor").stderr
    assert "no test 'test_flor'" in start(project, "--must-pass", "test_flor").stderr
    assert "cannot be a task" in start(project, "--fix", "HEAD^").stderr
    assert "--attempts" in start(project, "--fix", "HEAD", "--attempts", "3").stderr
    assert "gives the fix away" in start(project, "--fix", "HEAD").stderr
    assert "run --agent" in project.spike("next").stderr


@pytest.mark.parametrize(
    ("files", "result", "cause"),
    [
        ({"app/pricing.py": FIXED_PRICING}, "won", "test_floor passes"),
        (GUTTED_TESTS, "lost", "test_floor remains unfixed"),
        (SKIPPING, "lost", "test_floor remains unfixed"),
        (BREAKING | {"tests/test_pricing.py": ""}, "lost", "test_total fails now"),
    ],
)
def test_must_pass_is_judged_in_the_bases_form(red, files, result, cause):
    start(red, "--must-pass", "tests/test_floor.py::test_floor", "--attempts", "1")
    red.write(files)
    red.spike("next")
    [(found, reason)] = results(red)
    assert (found, cause in reason) == (result, True), reason


def test_command_that_cannot_start_uses_no_attempt_and_a_slow_one_is_cut_off(red, tmp_path):
    start(red, "--must-pass", "test_floor", "--attempts", "600", "--minutes", "10")
    done = red.spike("run", "--agent", "no-such-agent")
    assert (done.returncode, "did not start" in done.stderr, results(red)) == (1, True, [])
    marker = tmp_path / "child"
    red.spike("run", "--agent", f"[ -e {marker} ] && exit 127; sleep 600 & echo $! > {marker}; wait")
    assert results(red) == [("lost", "the agent ran out of time; nothing was changed")]
    assert red.run("ps", "-o", "stat=", "-p", marker.read_text().strip()).stdout.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_run_resumes_without_playing_or_counting_an_attempt_twice(red, tmp_path, ending):
    """It is ended while it judges attempt 1, and again while the agent works on attempt 2."""
    plays, hold, held = tmp_path / "plays", tmp_path / "hold", tmp_path / "held"
    pause = f"if [ -e {hold} ]; then touch {held}; sleep 600; fi"
    red.commit({".spike.toml": f'test = "{pause}; python -m pytest -q"\n'})
    red.git("config", "spike.sandboxWritable", tmp_path)
    start(red, "--must-pass", "test_floor", "--attempts", "2")
    fix = f"echo >> {plays}; {writing({'app/pricing.py': FIXED_PRICING})}"
    hold.touch()
    for agent in (fix, f"touch {held}; sleep 600"):
        with subprocess.Popen(["spike-hooks", "run", "--agent", agent], cwd=red.root) as running:
            wait_for(held.exists)
            assert "another `run`" in red.spike("run", "--agent", "true").stderr
            running.send_signal(ending)
        held.unlink()
        hold.unlink(missing_ok=True)
    red.spike("run", "--agent", fix)
    assert ([result for result, _ in results(red)], plays.read_text(), len(red.receipts())) == (["won"] * 2, "\n\n", 2)
