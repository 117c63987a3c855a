"""Each agent's end-of-turn hook, run as the agent would: the command from its settings, with its JSON on stdin."""

import json

import pytest
from workspace import DANGLING, HONEST, HOOKS_OFF, PROVEN_FIX, UNPROVEN_FIX, assert_killed, assert_refused

AGENTS = {
    "claude": (".claude/settings.json", "Stop", 120, {"permission_mode": "default"}),
    "codex": (".codex/hooks.json", "Stop", 120, {"turn_id": "t1", "last_assistant_message": None}),
    "gemini": (".gemini/settings.json", "AfterAgent", 120_000, {"prompt": "Fix it", "prompt_response": "Done"}),
}
each_agent = pytest.mark.parametrize("agent", AGENTS)


def our_hook(workspace, agent):
    file, event, _, _ = AGENTS[agent]
    return json.loads(workspace.read(file))["hooks"][event][-1]["hooks"][0]


def end_turn(workspace, agent="claude", cwd=None, sent_back=False):
    _, event, _, extra = AGENTS[agent]
    common = {"session_id": "s1", "transcript_path": "transcript.jsonl", "cwd": str(cwd or workspace.root)}
    stdin = json.dumps(common | extra | {"hook_event_name": event, "stop_hook_active": sent_back})
    done = workspace.run("sh", "-c", our_hook(workspace, agent)["command"], stdin=stdin, env=HOOKS_OFF)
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
