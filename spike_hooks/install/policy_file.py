"""The `.spike.toml` that `init` leaves behind."""

import tomllib

import tomli_w

from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.install.files import Document
from spike_hooks.model import Json
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.project.detect import test_command

_HEADER = "# The harness's settings. Once committed, a change to this file needs the owner's `spike-hooks seal`.\n"


def _settings_in(text: str) -> Json | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _with_test(document: Document, test: str) -> Document:
    """Change one key and no comment. The parser gives no positions, so it is asked about the text's beginnings."""
    old, text = parse_policy(document.encode()).test, document.text
    if old == test:
        return document
    setting = tomli_w.dumps({"test": test})
    if old is None:
        return document._replace(text=setting + text)
    ends = (end for end in range(len(text) + 1) if text[end : end + 1] not in ('"', "'"))
    end = next(end for end in ends if "test" in (_settings_in(text[:end]) or {}))
    starts = (text.rfind("\n", 0, position) + 1 for position in range(end, -1, -1))
    start = next(start for start in starts if _settings_in(text[:start]) is not None)
    return document._replace(text=text[:start] + setting.rstrip("\n") + text[end:])


def plan_policy(repo: Repo, test: str | None) -> tuple[Document, str]:
    """The file as it should be, keeping any settings that it has, and the test command that follows from it."""
    if (repo.root / POLICY_FILE).exists():
        document = Document.read(repo, POLICY_FILE)
    elif (committed := repo.read("HEAD", POLICY_FILE)) is not None:
        parse_policy(committed)
        document = Document(POLICY_FILE, committed.decode())
    else:
        test = test_command(repo, working_tree(repo), Policy()) if test is None else test
        document = Document(POLICY_FILE, _HEADER + tomli_w.dumps({"test": test}))
    if test is not None:
        return _with_test(document, test), test
    return document, test_command(repo, repo.tree_of(repo.head()), parse_policy(document.encode()))
