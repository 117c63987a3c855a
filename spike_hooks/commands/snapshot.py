from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree
from spike_hooks.languages.python.names import defined_names
from spike_hooks.local.snapshot import arm
from spike_hooks.model import SCHEMA
from spike_hooks.policy import parse_policy
from spike_hooks.render.output import plural, show, show_json


def configure(_parser: ArgumentParser) -> None:
    """No arguments of its own."""


def run(options: Namespace) -> int:
    repo = open_worktree()
    snapshot = arm(repo)
    policy = parse_policy(None if snapshot.policy is None else snapshot.policy.encode(errors="surrogateescape"))
    if options.json:
        names = defined_names(repo, snapshot.tree, policy)
        show_json({"schema": SCHEMA, **snapshot._asdict(), "policy": policy, "names": names})
    else:
        subject = snapshot.commit[:10] if snapshot.commit else "an empty repository"
        show([f"snapshot of {subject}, with {plural(len(snapshot.harness), 'harness piece')}"])
    return EXIT_OK
