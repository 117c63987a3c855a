from argparse import ArgumentParser, Namespace

from spike_hooks.checkout.disposable import remove_leftovers
from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.jobs import labelled, new_job, parse_tokens, tokens_from_environment
from spike_hooks.commands.options import add_guard_options, chosen_budget
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.local.worktree import next_parents
from spike_hooks.model import GOOD_VERDICTS, SHORT_BUDGET
from spike_hooks.receipts.record import make_receipt
from spike_hooks.render.output import answer, progress_display
from spike_hooks.render.receipt import receipt_lines
from spike_hooks.spike.attempts import as_attempt
from spike_hooks.store.queue import Job, has_receipt
from spike_hooks.store.runs import check_new_run_id


def configure(parser: ArgumentParser) -> None:
    work = parser.add_mutually_exclusive_group()
    work.add_argument("revision", nargs="?", metavar="REV", help="the commit to judge (default: HEAD)")
    work.add_argument("--worktree", action="store_true", help="judge uncommitted work, untracked files included")
    parser.add_argument("--run", metavar="ID", help="the receipt's run id")
    parser.add_argument("--label", metavar="L", help="the bug class (default: $SPIKE_LABEL, the spike's, the branch)")
    parser.add_argument("--tokens", metavar="N", help="the tokens that the work cost (default: $SPIKE_TOKENS)")
    add_guard_options(parser, SHORT_BUDGET)


def _job(repo: Repo, options: Namespace) -> Job:
    tokens = tokens_from_environment() if options.tokens is None else parse_tokens(options.tokens, "--tokens")
    if options.worktree:
        job = new_job(repo, next_parents(repo), working_tree(repo), None, tokens)
    else:
        commit = repo.commit("HEAD" if options.revision is None else options.revision)
        job = new_job(repo, repo.parents(commit), repo.tree_of(commit), commit, tokens)
    if options.run is not None:
        check_new_run_id(repo, options.run)
    return job._replace(
        run=options.run or job.run,
        label=options.label or job.label,
        test=options.test,
        deep_budget=chosen_budget(options),
    )


def run(options: Namespace) -> int:
    repo = Repo.discover()
    job = _job(repo, options)
    remove_leftovers(repo)
    is_repeat = job.commit is not None and has_receipt(repo, job.commit)
    with as_attempt(repo, job, is_repeat) as job, progress_display() as progress:
        receipt = make_receipt(repo, labelled(repo, job), progress)
    answer(options.json, receipt, receipt_lines(receipt))
    return EXIT_OK if receipt["verdict"] in GOOD_VERDICTS else EXIT_KILL
