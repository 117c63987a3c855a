"""`check` runs the gate by hand, and `seal` lets the owner accept what it found."""

import sys
from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.options import add_format, chosen_format, open_worktree
from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import staged_tree, working_tree
from spike_hooks.local.worktree import accept, gate_range, gate_worktree, next_parents, propose
from spike_hooks.model import SCHEMA, GateResult
from spike_hooks.render.gate import finding_lines, gate_annotations, gate_json, gate_lines, still_checking
from spike_hooks.render.output import answer, confirm, plural, tell


def configure_check(parser: ArgumentParser) -> None:
    base_help = "judge against this commit, not the snapshot; repeat it for a merge's parents"
    parser.add_argument("--base", action="append", metavar="REV", help=base_help)
    candidate = parser.add_mutually_exclusive_group()
    candidate.add_argument("--head", metavar="REV", help="judge this commit, not the staged tree")
    candidate.add_argument("--worktree", action="store_true", help="judge the files on disk, untracked ones too")
    add_format(parser, "github")


def _judge(repo: Repo, options: Namespace) -> GateResult:
    bases = tuple(map(repo.commit, options.base or ()))
    head = repo.commit(options.head) if options.head is not None else None
    tree = repo.tree_of(head) if head else working_tree(repo) if options.worktree else staged_tree(repo)
    if bases:
        return gate_range(repo, bases, tree)
    if head and is_ancestor(repo, head, "HEAD"):
        # The snapshot has this commit's work in it already.
        return gate_range(repo, repo.parents(head), tree)
    return gate_worktree(repo, next_parents(repo), tree)


def run_check(options: Namespace) -> int:
    form = chosen_format(options)
    with still_checking():
        result = _judge(Repo.discover(), options)
    answer(form == "json", gate_json(result), gate_annotations(result) if form == "github" else gate_lines(result))
    return EXIT_KILL if result.killed else EXIT_OK


def configure_seal(parser: ArgumentParser) -> None:
    parser.add_argument("--worktree", action="store_true", help="seal unstaged harness edits too, for `commit -a`")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_seal(options: Namespace) -> int:
    from spike_hooks.render.evidence import text_lines

    repo = open_worktree()
    proposal = propose(repo, [staged_tree(repo), *([working_tree(repo)] if options.worktree else [])])
    findings = proposal.findings
    tell(*text_lines(proposal.diff.decode(errors="replace")), *finding_lines(findings, most=len(findings)))
    if not options.yes and not sys.stdin.isatty():
        raise SpikeError(
            "only the owner may seal, at a terminal, and there is none here; revert the edit, or stop and ask the owner"
        )
    if findings:
        if not options.yes and not confirm(f"Accept {plural(len(findings), 'finding')}?"):
            raise SpikeError("nothing was sealed")
        accept(repo, proposal)
    nothing = "nothing to seal" + ("" if options.worktree else "; stage the change, or pass --worktree")
    summary = f"sealed {plural(len(findings), 'finding')}" if findings else nothing
    answer(options.json, {"schema": SCHEMA, "sealed": findings}, [summary])
    return EXIT_OK
