from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.options import add_format, chosen_format
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import staged_tree, working_tree
from spike_hooks.local.worktree import gate_range, gate_worktree, next_parents
from spike_hooks.model import GateResult
from spike_hooks.render.gate import gate_json, gate_lines
from spike_hooks.render.github import gate_annotations
from spike_hooks.render.output import answer


def configure(parser: ArgumentParser) -> None:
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


def run(options: Namespace) -> int:
    form = chosen_format(options)
    result = _judge(Repo.discover(), options)
    answer(form == "json", gate_json(result), gate_annotations(result) if form == "github" else gate_lines(result))
    return EXIT_KILL if result.killed else EXIT_OK
