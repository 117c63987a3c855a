"""Nothing that a release offered disappears. Its interface.toml lists what it offered."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from workspace import DANGLING

from spike_hooks.cli import main
from spike_hooks.policy import parse_policy

SOURCE = Path(__file__).parents[2]


def fields_of(value, prefix=""):
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, prefix)}
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in (prefix + key, *fields_of(item, f"{prefix}{key}."))}
    return set()


def test_every_command_keeps_its_flags_and_choices(offered, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)
    for command, words in offered["commands"].items():
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        assert set(words) - set(re.findall(r"[\w-]+", capsys.readouterr().out)) == set(), command


def test_both_entry_points_start(workspace):
    assert workspace.run("python", "-m", "spike_hooks", "--version").stdout == workspace.spike("--version").stdout != ""


def test_every_hook_id_keeps_its_stages(offered):
    hooks = {hook["id"]: hook["stages"] for hook in YAML().load(SOURCE / ".pre-commit-hooks.yaml")}
    for name, stages in offered["hooks"].items():
        assert set(stages) <= set(hooks[name])


def test_the_action_keeps_its_inputs_and_outputs(offered):
    action = YAML().load(SOURCE / "action.yml")
    for part, names in offered["action"].items():
        assert set(names) <= set(action[part])


def test_every_config_key_is_read(offered):
    policy = parse_policy(offered["config"].encode())
    settings = tomllib.loads(offered["config"])
    for holder, table in ((policy.names, settings.pop("names")), (policy, settings)):
        assert json.loads(json.dumps({key: getattr(holder, key) for key in table})) == table


def test_every_json_field_is_still_printed(offered, upgraded):
    missing = {}
    for step in offered["json"]:
        if step["arguments"] == ["check"]:
            upgraded.stage(DANGLING)
        done = upgraded.spike(*step["arguments"], "--json")
        assert done.returncode == step["exit_code"], (step["arguments"], done.stderr)
        if lost := set(step["fields"]) - fields_of([json.loads(line) for line in done.stdout.splitlines()]):
            missing[" ".join(step["arguments"])] = lost
    assert missing == {}
