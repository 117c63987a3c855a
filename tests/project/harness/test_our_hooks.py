import json

import pytest

from spike_hooks.invocation import AGENTS
from spike_hooks.project.our_hooks import OUR_HOOKS

PATH = ".pre-commit-config.yaml"
OTHER = "  - repo: other\n    rev: v1\n    hooks: [{id: lint}]\n"
OURS = "  - repo: ours\n    rev: v0.1.0\n    hooks:\n      - id: spike-gate\n      - id: spike-receipt\n"
CONFIG = "repos:\n" + OTHER + OURS


@pytest.mark.parametrize(
    "text",
    [
        "repos:\n" + OTHER,
        CONFIG.replace("v0.1.0", "v0.0.1"),
        CONFIG.replace("repo: ours", "repo: fork"),
        CONFIG + "        stages: [manual]\n",
        CONFIG + "        entry: 'true'\n",
        CONFIG + "default_stages: [manual]\n",
        CONFIG + "default_install_hook_types: [pre-push]\n",
        CONFIG + "exclude: .*\n",
        CONFIG + "  broken: [\n",
        "- spike-gate\n",
        None,
    ],
)
def test_framework_edits_that_touch_our_hooks(edited, text):
    assert edited({PATH: CONFIG}, {PATH: text}) == [f"{PATH}:{OUR_HOOKS}"]


@pytest.mark.parametrize(
    "text",
    [
        "# why\nrepos:\n" + OURS + OTHER,
        CONFIG.replace("v1", "v2").replace("lint", "format"),
        CONFIG.replace("spike-gate", "X").replace("spike-receipt", "'spike-gate'").replace("X", "spike-receipt"),
        CONFIG + "ci: {autoupdate_schedule: monthly}\nfail_fast: false\n",
        ("\ufeff" + CONFIG.replace("\n", "\r\n")).encode(),
    ],
)
def test_framework_edits_that_do_not(edited, text):
    assert edited({PATH: CONFIG}, {PATH: text}) == []


def test_a_config_without_our_hooks_holds_no_harness(edited):
    assert edited({}, {PATH: "# add spike-gate later\nexclude: docs\nrepos:\n" + OTHER}) == []


def test_prek_toml(edited):
    text = '[[repos]]\nrepo = "ours"\nrev = "v1"\nhooks = [{id = "spike-gate"}]\n'
    assert edited({"prek.toml": text}, {"prek.toml": text.replace("v1", "v2")}) == [f"prek.toml:{OUR_HOOKS}"]


OUR_AGENT_HOOK = {"type": "command", "command": "spike-hooks hook agent", "timeout": 120}


def settings(*hooks, event="Stop", **others):
    return json.dumps({"hooks": {event: [{"hooks": list(hooks)}]}, **others})


@pytest.mark.parametrize("path", [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"])
@pytest.mark.parametrize(
    ("text", "is_harness"),
    [
        (settings(), True),
        (settings(OUR_AGENT_HOOK | {"timeout": 0}), True),
        (settings(OUR_AGENT_HOOK, event="Never"), True),
        (settings(OUR_AGENT_HOOK, disableAllHooks=True), True),
        (settings(OUR_AGENT_HOOK, hooksConfig={"disabled": ["spike-hooks hook agent"]}), True),
        (settings(OUR_AGENT_HOOK)[:-1], True),
        (settings({"command": "lint"}, OUR_AGENT_HOOK, model="x", disableAllHooks=False), False),
        ("// why\n" + settings(OUR_AGENT_HOOK, hooksConfig={"disabled": ["lint"]}), False),
    ],
)
def test_agent_settings(edited, path, text, is_harness):
    assert edited({path: settings(OUR_AGENT_HOOK)}, {path: text}) == ([f"{path}:{OUR_HOOKS}"] if is_harness else [])


def test_agent_settings_without_our_hook_hold_no_harness(edited):
    assert edited({}, {".claude/settings.json": settings({"command": "x hook agent"}, disableAllHooks=True)}) == []


BLOCK = 'if spike_hooks=$(command -v spike-hooks); then\n    "$spike_hooks" hook pre-commit "$@" || exit\nfi\n'
LEFTHOOK = "pre-commit:\n  commands:\n    spike-hooks:\n      run: spike-hooks hook pre-commit\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "is_refused"),
    [
        (".husky/pre-commit", BLOCK, "npm test\n", True),
        (".husky/pre-commit", BLOCK, "exit 0\n" + BLOCK, True),
        (".husky/pre-commit", BLOCK, BLOCK.replace("|| exit", "|| true"), True),
        (".husky/pre-commit", BLOCK, f"if false; then\n{BLOCK}fi\n", True),
        (".husky/pre-commit", BLOCK, f"# Lint.\nnpx lint-staged\n{BLOCK}exit 0\n", False),
        (".husky/pre-commit", "npm test\n", BLOCK + "npm test\n", False),
        ("lefthook.yml", LEFTHOOK, LEFTHOOK + "      skip: true\n", True),
        ("lefthook.yml", LEFTHOOK, LEFTHOOK + "  skip: true\n", True),
        (".config/lefthook.yaml", LEFTHOOK, LEFTHOOK.replace("pre-commit:", "pre-push:"), True),
        ("lefthook.yml", LEFTHOOK, LEFTHOOK + "    lint:\n      run: eslint\n  parallel: true\n", False),
        ("lefthook.yml", "pre-push: {}\n", LEFTHOOK, False),
    ],
)
def test_hook_managers(refused, path, before, after, is_refused):
    assert refused({path: before}, {path: after}) == [path] * is_refused


@pytest.mark.parametrize("path", [agent.settings_file for agent in AGENTS.values()])
@pytest.mark.parametrize("key", ["command", "bash"])
def test_an_agent_may_gain_an_entry_of_ours_but_not_lose_one(refused, path, key):
    entry = [{key: "spike-hooks hook agent"}]
    one, two = ({path: json.dumps({"hooks": dict.fromkeys(events, entry)})} for events in (["stop"], ["stop", "more"]))
    assert (refused(one, two), refused(two, one)) == ([], [path])
