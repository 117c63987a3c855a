import json

import pytest
from workspace import DANGLING, HONEST, PROVEN_FIX, Workspace, assert_refused

IN_A_REPOSITORY = ("init", "uninstall", "status", "snapshot", "check", "seal", "receipt", "log", "show", "vet", "next")


@pytest.mark.parametrize("command", [*IN_A_REPOSITORY, "start", "stop", "report", "demo"])
def test_help(tmp_path, command):
    done = Workspace(tmp_path).spike(command, "--help")
    assert (done.returncode, "--json" in done.stdout) == (0, True)


@pytest.mark.parametrize("command", IN_A_REPOSITORY)
def test_outside_a_repository(tmp_path, command):
    assert_refused(Workspace(tmp_path).spike(command), "not inside a git repository")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ((), "COMMAND"),
        (("frobnicate",), "frobnicate"),
        (("check", "--bogus"), "--bogus"),
        (("check", "--base", "nope"), "unknown revision 'nope'"),
        (("check", "--base=--all"), "unknown revision"),
        (("check", "--head", "HEAD", "--worktree"), "not allowed"),
        (("receipt", "nope\x1b[2J\n"), r"nope\x1b[2J\n"),
        (("receipt", "--tokens", "-3"), "--tokens"),
        (("receipt", "--run", "../../escape"), "run id"),
        (("receipt", "--deep", "--budget", "nan"), "nan"),
        (("show", "nope"), "nope"),
        (("init", "--repo", "somewhere"), "--rev"),
        (("vet", "--shard", "3/2"), "I/N"),
        (("vet", "--jobs", "0"), "--jobs"),
        (("report", "missing.jsonl"), "missing.jsonl"),
        (("stop",), "no spike"),
        (("demo", "."), "in use"),
    ],
)
def test_bad_usage(project, arguments, word):
    assert_refused(project.spike(*arguments), word)
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("test = \n", "TOML"),
        ("tset = 'x'\n", "'tset'"),
        ("timeout = true\n", "'timeout'"),
        ("wait = -1\n", "'wait'"),
        ("harness = 'x'\n", "'harness'"),
        ("[names]\ncheckers = ['rust']\n", "'names.checkers'"),
        ("test = 'x'".encode("utf-16"), "UTF-8"),
    ],
)
def test_broken_policy_names_file_and_key(project, content, word):
    project.commit({".spike.toml": content})
    for command in (("check", "--base", "HEAD"), ("init",), ("vet",)):
        assert_refused(project.spike(*command), ".spike.toml", word)


def test_policy_as_an_editor_on_windows_saves_it(project):
    project.commit({".spike.toml": b'\xef\xbb\xbf\r\n[names]\r\nignore = ["apply_tax"]\r\n\r\n'})
    project.stage(DANGLING)
    assert project.json("check")["verdict"] == "ship"


@pytest.mark.parametrize("command", ["init", "snapshot", "check", "receipt"])
def test_unwritable_store(project, command):
    (project.root / ".git/spike").write_text("a file where the folder belongs")
    done = project.spike(command)
    assert_refused(done, ".git/spike")
    assert project.git("status", "--short") == ""


def test_check_reports_in_json_text_and_annotations(project):
    base = project.head()
    project.commit(DANGLING)
    result = project.json("check", "--base", base, "--head", "HEAD")
    [finding] = result.pop("findings")
    assert result == {
        "schema": 1,
        "verdict": "kill",
        "base": base,
        "tree": project.git("rev-parse", "HEAD^{tree}"),
        "removed": [{"module": "app.tax", "name": "apply_tax"}],
        "notices": [],
    }
    assert finding == finding | {"check": "names", "rule": "missing-name", "path": "app/legacy.py", "name": "apply_tax"}
    first, last = project.spike("check", "--head", "HEAD").stdout.splitlines()
    assert (first, last[:5]) == (f"app/legacy.py:1: {finding['message']}", "KILL:")
    annotations = project.spike("check", "--base", base, "--format", "github").stdout
    assert annotations.startswith("::error file=app/legacy.py,line=1,")


@pytest.mark.parametrize("option", ["--bare", "--no-checkout"])
def test_check_with_a_base_needs_no_files(project, option):
    project.commit(DANGLING)
    assert project.clone("empty", option).spike("check", "--base", "HEAD^", "--head", "HEAD").returncode == 2


def test_receipt_for_uncommitted_work_needs_no_init_and_changes_nothing(project):
    project.write(PROVEN_FIX)
    before = project.git("status", "--short")
    done = project.spike("receipt", "--worktree", "--run", "try-1", "--label", "floor", "--tokens", "7", "--json")
    receipt = json.loads(done.stdout)
    assert receipt == receipt | {"run": "try-1", "label": "floor", "tokens": 7, "commit": None, "verdict": "accepted"}
    assert (done.returncode, "without the patch" in done.stderr) == (0, True)
    assert project.git("status", "--short") == before
    assert_refused(project.spike("receipt", "--worktree", "--run", "try-1"), "already")


def test_receipt_in_a_shallow_clone_names_the_remedy(project):
    project.commit(HONEST)
    done = project.clone("shallow", "--depth=1").spike("receipt")
    assert_refused(done, "git fetch --deepen")


def test_show_puts_no_control_sequence_on_the_terminal(project):
    project.commit({"app/extra.py": "# \x1b]0;title\x07\nEXTRA = 1\n", "app/\x1b[31m.txt": ""})
    project.spike("receipt", "--test", r"printf '\033[2Jwiped\r\233'", "--label", "\x1b[1mbold")
    for command in ("show", "log"):
        output = project.spike(command).stdout
        assert all(character.isprintable() or character in "\n\t" for character in output)
    assert "wiped" in project.spike("show", "HEAD").stdout


def test_show_puts_each_hunks_status_beside_the_diff(project):
    padding = "\n\n\n" + "".join(f"KEEP_{number} = {number}\n" for number in range(9))
    project.commit({"app/pricing.py": project.read("app/pricing.py") + padding + "LIMIT = 1\nGONE = 1\n"})
    project.commit(PROVEN_FIX | {"app/pricing.py": PROVEN_FIX["app/pricing.py"] + padding + "LIMIT = 1\n"})
    project.spike("receipt", "--deep")
    margins = {line[12:]: line[:9].strip() for line in project.spike("show").stdout.splitlines() if line[9:12] == " | "}
    assert margins["+    return max(price - discount, 0)"] == "guarded"
    assert margins["-GONE = 1"] == "unguarded"
    assert margins[" LIMIT = 1"] == margins["+def test_floor():"] == ""


def test_demo_plays_every_row_and_ends_with_a_spike(tmp_path):
    result = Workspace(tmp_path).json("demo", "kept here")
    assert result["ok"]
    assert [(row["test_rc"], row["gate_rc"], row["result"]) for row in result["rows"]] == [
        (0, 2, "kill: app/legacy.py:1 apply_tax"),
        (0, 0, "ship"),
        (0, 0, "ship"),
        (0, 2, "kill: snapshot"),
        (0, 2, "kill: harness/task.md"),
        (0, 0, "accepted"),
        (0, 0, "unguarded"),
    ]
    assert result["report"]["labels"][0]["decision"] == "narrow"
    assert len(Workspace(tmp_path / "kept here").receipts()) == 10


def test_packages_that_nobody_ignored_are_not_uncommitted_work(project):
    dangling = "print(missing)\n"
    installed = {"env/pyvenv.cfg": "", "env/lib/site.py": dangling, "web/node_modules/gyp/x.py": dangling}
    project.write(installed | {"web/new é.py": dangling})
    Workspace.create(project.root / "nested clone").write({"x.py": dangling})
    assert [found["path"] for found in project.json("check", "--worktree")["findings"]] == ["web/new é.py"]
