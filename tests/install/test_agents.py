"""Each agent's end-of-turn hook, run as the agent would: the command from its settings, with its JSON on stdin."""

import json
import os
import shutil

import pytest
from workspace import (
    DANGLING,
    HONEST,
    HOOKS_OFF,
    PROVEN_FIX,
    UNPROVEN_FIX,
    Workspace,
    assert_killed,
    assert_refused,
)

AGENTS = {
    "claude": (".claude/settings.json", "Stop", 120, {"permission_mode": "default"}),
    "codex": (".codex/hooks.json", "Stop", 120, {"turn_id": "t1", "last_assistant_message": None}),
    "gemini": (".gemini/settings.json", "AfterAgent", 120_000, {"prompt": "Fix it", "prompt_response": "Done"}),
}
each_agent = pytest.mark.parametrize("agent", AGENTS)
OWN_FILES = {
    "cursor": (".cursor/hooks.json", "stop", "command"),
    "copilot": (".github/hooks/spike-hooks.json", "agentStop", "bash"),
}


@pytest.fixture(autouse=True)
def no_agent_around_the_tests(monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)


def our_hook(workspace, agent, event=None):
    file, main_event, _, _ = AGENTS[agent]
    return json.loads(workspace.read(file))["hooks"][event or main_event][-1]["hooks"][0]


def command_in_own_file(workspace, agent):
    file, event, key = OWN_FILES[agent]
    settings = json.loads(workspace.read(file))
    assert (settings["version"], settings["hooks"]["subagentStop"][-1]) == (1, settings["hooks"][event][-1])
    return settings["hooks"][event][-1][key]


def call(workspace, command, event, env=None):
    return workspace.run("sh", "-c", command, stdin=json.dumps(event), env=HOOKS_OFF | (env or {}))


def end_turn(workspace, agent="claude", cwd=None, sent_back=False, event=None):
    _, main_event, _, extra = AGENTS[agent]
    common = {"session_id": "s1", "transcript_path": "transcript.jsonl", "cwd": str(cwd or workspace.root)}
    stdin = common | extra | {"hook_event_name": event or main_event, "stop_hook_active": sent_back}
    done = call(workspace, our_hook(workspace, agent, event)["command"], stdin)
    assert done.stdout == ""
    return done


@each_agent
def test_agent_is_sent_back_once_for_uncommitted_work(project, agent):
    project.spike("init", "--test", "", "--agent", agent)
    assert our_hook(project, agent)["timeout"] == AGENTS[agent][2]
    assert end_turn(project, agent).returncode == 0
    project.write(DANGLING)
    assert end_turn(project, agent, sent_back=True).returncode == 0
    done = end_turn(project, agent)
    assert done.returncode == 2
    assert "app/legacy.py:1" in done.stderr
    assert "stop and tell the owner" in done.stderr
    assert end_turn(project, agent).returncode == 0


def test_agent_that_never_says_it_was_sent_back_gets_out_all_the_same(project):
    project.spike("init", "--test", "", "--agent", "gemini")
    codes = []
    for number in range(7):
        project.write({"app/tax.py": f"RATE = {number}\n"})
        codes.append(end_turn(project, "gemini").returncode)
    assert codes == [2, 2, 2, 2, 2, 0, 2]


def test_cursor_gets_a_follow_up_once_from_either_file_and_none_after_an_abort(project):
    project.spike("init", "--test", "", "--agent", "cursor", "--agent", "claude")
    commands = command_in_own_file(project, "cursor"), our_hook(project, "claude")["command"]
    event = {"hook_event_name": "stop", "status": "completed", "loop_count": 0, "workspace_roots": [str(project.root)]}
    for number, (first, second) in enumerate((commands, reversed(commands))):
        project.write({"app/tax.py": f"RATE = {number}\n"})
        assert call(project, first, event | {"status": "aborted"}).stdout == ""
        done = call(project, first, event)
        reply = json.loads(done.stdout)
        assert (done.returncode, reply["decision"]) == (0, "block")
        assert "app/legacy.py:1" in reply["followup_message"]
        assert call(project, second, event | {"loop_count": 1}).stdout == ""


def test_copilot_is_blocked_by_json_from_either_file(project):
    project.spike("init", "--test", "", "--agent", "copilot", "--agent", "claude")
    common = {"cwd": str(project.root), "stop_hook_active": False}
    for command, event in (
        (command_in_own_file(project, "copilot"), {"sessionId": "s", "timestamp": 1, "stopReason": "end_turn"}),
        (our_hook(project, "claude")["command"], {"hook_event_name": "Stop", "stop_reason": "end_turn"}),
    ):
        project.write({"app/tax.py": f"# {sorted(event)}\n"})
        done = call(project, command, common | event)
        reply = json.loads(done.stdout)
        assert (done.returncode, reply["decision"]) == (0, "block")
        assert "app/legacy.py:1" in reply["reason"]


@pytest.mark.parametrize("agent", OWN_FILES)
def test_flat_settings_are_kept_and_come_back(project, agent):
    file, event, key = OWN_FILES[agent]
    theirs = {"version": 1, "hooks": {event: [{key: "say done"}]}}
    project.commit({file: json.dumps(theirs)})
    project.spike("init", "--test", "", "--agent", agent)
    assert project.json("init", "--agent", agent)["written"] == []
    project.write({file: project.read(file) + "\n"})
    project.spike("uninstall")
    assert json.loads(project.read(file)) == theirs


def test_subagent_is_sent_back_and_the_main_agent_still_hears_of_it(project):
    project.spike("init", "--test", "", "--agent", "claude")
    project.write(DANGLING)
    assert_killed(end_turn(project, event="SubagentStop"), "not your work")
    assert end_turn(project, event="SubagentStop").returncode == 0
    assert_killed(end_turn(project))


@pytest.mark.parametrize("names_the_project", [True, False])
def test_project_is_judged_from_inside_another_repository(project, names_the_project):
    project.spike("init", "--test", "", "--agent", "claude")
    project.write(DANGLING)
    visited = Workspace.create(project.root.with_name("other") if names_the_project else project.root / "vendor/lib")
    env = {"CLAUDE_PROJECT_DIR": str(project.root)} if names_the_project else {}
    assert_killed(call(visited, our_hook(project, "claude")["command"], {"cwd": str(visited.root)}, env), "apply_tax")
    assert not list(visited.root.glob(".git/spike*"))


def test_not_installed_is_said_where_the_person_sees_it(project):
    project.spike("init", "--test", "", "--agent", "claude", "--agent", "copilot")
    (project.root / ".git/spike-launcher").write_text("")
    folders = os.environ["PATH"].split(os.pathsep)
    env = {"PATH": os.pathsep.join(folder for folder in folders if not shutil.which("spike-hooks", path=folder))}
    for command, key in (
        (our_hook(project, "claude")["command"], "systemMessage"),
        (command_in_own_file(project, "copilot"), "message"),
    ):
        done = call(project, command, {}, env)
        assert (done.returncode, "not installed" in json.loads(done.stdout)[key]) == (0, True)


def test_commits_made_with_hooks_off_are_gated_and_get_receipts(project):
    project.adopt("--agent", "claude", settings="wait = 30\n")
    project.commit(UNPROVEN_FIX, env=HOOKS_OFF)
    end_turn(project, sent_back=True)
    assert [receipt["verdict"] for receipt in project.receipts()] == ["skipped", "unguarded"]
    done = end_turn(project)
    assert (done.returncode, "unguarded" in done.stderr) == (2, True)
    assert end_turn(project).returncode == 0
    project.commit(DANGLING, env=HOOKS_OFF)
    assert_killed(end_turn(project), "apply_tax")


def test_slow_suite_is_not_waited_for(project, tmp_path):
    project.adopt(
        "--agent", "claude", "--test", f"until [ -e {tmp_path}/go ]; do sleep 0.1; done", settings="wait = 1\n"
    )
    project.commit(PROVEN_FIX, env=HOOKS_OFF)
    code, pending = end_turn(project).returncode, project.json("status")["pending"]
    (tmp_path / "go").touch()
    assert (code, pending > 0) == (0, True)


def test_hook_follows_cwd_into_a_worktree_and_keeps_its_output_short(project):
    project.adopt("--test", "", "--agent", "claude")
    linked = project.worktree("linked")
    linked.write({"app/noise.py": "".join(f"missing_{number}_{'x' * 900}\n" for number in range(200))})
    done = end_turn(project, cwd=linked.root / "app")
    assert_killed(done, "app/noise.py", "stop and tell the owner")
    assert len(done.stderr) < 10_000


@pytest.mark.parametrize("stdin", ["not json", "[]", '{"cwd": 3}', '{"cwd": "/no/such/folder"}'])
def test_bad_input_never_blocks_the_agent(project, stdin):
    assert_refused(project.spike("hook", "agent", stdin=stdin))


@each_agent
def test_settings_are_kept_and_our_entry_is_harness(project, agent):
    file, event, _, _ = AGENTS[agent]
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    original = "\ufeff" + json.dumps({"théme": "dark", "hooks": {event: [theirs]}}, indent=4).replace("\n", "\r\n")
    project.commit({file: original.encode()})
    project.adopt("--test", "", "--agent", agent)
    assert project.json("init", "--agent", agent)["written"] == []
    settings = json.loads((project.root / file).read_bytes())
    assert (settings["théme"], settings["hooks"][event][0]) == ("dark", theirs)
    project.spike("uninstall")
    assert (project.root / file).read_bytes() == original.encode()
    project.spike("init")
    assert_killed(project.try_commit(HONEST), file)
    project.commit({file: json.dumps(settings | {"théme": "light"})})
    project.spike("uninstall")
    assert json.loads(project.read(file)) == {"théme": "light", "hooks": {event: [theirs]}}


@pytest.mark.parametrize("content", ["{oops", '{"hooks": []}', '{"hooks": {"Stop": ["x"]}}'])
def test_unreadable_settings_are_left_alone(project, content):
    project.commit({".claude/settings.json": content})
    assert_refused(project.spike("init", "--agent", "claude"), ".claude/settings.json")
    assert project.git("status", "--short") == ""


def test_init_says_each_time_that_ignored_settings_reach_no_other_clone(project):
    project.commit({".gitignore": ".claude/\n"})
    assert project.json("init", "--agent", "claude", "--agent", "codex")["ignored"] == [".claude/settings.json"]
    assert "other clones and worktrees will lack" in project.spike("init", "--agent", "claude").stdout
    project.git("add", "--force", ".claude/settings.json")
    assert project.json("init", "--agent", "claude")["ignored"] == []
