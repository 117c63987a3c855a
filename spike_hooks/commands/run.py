from argparse import ArgumentParser, Namespace

from spike_hooks.checkout.disposable import remove_leftovers
from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.ledger import await_jobs, sound_receipts
from spike_hooks.commands.options import open_worktree, positive_number, some_words
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.render.output import answer, progress_display, warn
from spike_hooks.render.spike import attempt_line, report_json, report_lines
from spike_hooks.spike.report import build_report
from spike_hooks.spike.run import AgentCommand, run_attempts
from spike_hooks.store.ledger import read_ledger
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.spikes import all_spikes


def configure(parser: ArgumentParser) -> None:
    agent_help = "a shell command; it gets the task on stdin and in $SPIKE_TASK, and works in its current directory"
    parser.add_argument("--agent", required=True, type=some_words, metavar="CMD", help=agent_help)
    budget_help = "the time for finding the lines to read in each attempt (default: 60)"
    parser.add_argument("--budget", type=positive_number, default=60, metavar="SECONDS", help=budget_help)


def run(options: Namespace) -> int:
    repo = open_worktree()
    remove_leftovers(repo)
    with progress_display() as progress:
        for receipt in run_attempts(
            repo, AgentCommand(options.agent, detached_environment(repo), options.budget), progress
        ):
            warn(f"{attempt_line(receipt)} (run {receipt['run']})")
    await_jobs(repo, [job for job in pending_jobs(repo) if job.attempt])
    report = build_report(sound_receipts(read_ledger(repo)), all_spikes(repo))
    answer(options.json, report_json(report), report_lines(report))
    return EXIT_OK
