"""The `.spike.toml` that `init` leaves behind."""

import re

import tomli_w

from spike_hooks.errors import PolicyError
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.install.files import Document
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.project.detect import test_command

_HEADER = "# The harness's settings. Once committed, a change to this file needs the owner's `spike-hooks seal`.\n"
_TOML_STRING = r'"""(?:\\.|[^\\])*?"{3,5}|' r"'''.*?'{3,5}|" r'"(?:\\.|[^"\\\n])*"|' r"'[^'\n]*'"
_TEST_SETTING = re.compile(rf"""^[ \t]*["']?test["']?[ \t]*=[ \t]*(?:{_TOML_STRING})""", re.MULTILINE | re.DOTALL)


def _with_test(document: Document, test: str) -> Document:
    """Change one key and no comment."""
    policy = parse_policy(document.encode())
    if policy.test == test:
        return document
    setting = tomli_w.dumps({"test": test}).rstrip("\n")
    text, replaced = _TEST_SETTING.subn(lambda _: setting, document.text, count=1)
    changed = document._replace(text=text if replaced else f"{setting}\n{text}")
    if parse_policy(changed.encode()) != policy._replace(test=test):
        raise PolicyError(f"{POLICY_FILE}: cannot rewrite 'test'; edit it by hand")
    return changed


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
