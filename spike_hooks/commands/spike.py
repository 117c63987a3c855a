"""`start`, `next` and `stop`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.jobs import is_paused, labelled, new_job, tokens_from_environment
from spike_hooks.commands.options import open_worktree, positive_count, positive_number, some_words
from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import current_branch
from spike_hooks.git.repo import Repo
from spike_hooks.install.liveness import check_liveness
from spike_hooks.invocation import suggest
from spike_hooks.local.worktree import next_parents
from spike_hooks.receipts.record import make_receipt
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.render.output import answer, progress_display, warn
from spike_hooks.render.spike import attempt_line, clock_line, spike_json, started_lines
from spike_hooks.spike.attempts import as_attempt, next_attempt, stop_spike, unjudged_work
from spike_hooks.spike.start import SpikeOptions, start_spike

_DEFAULT_ATTEMPTS = {"guard": 5, "names": 1}


def configure_start(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--hypothesis", required=True, type=some_words, metavar="TEXT", help="what the spike is to show"
    )
    parser.add_argument("--label", required=True, type=some_words, metavar="CLASS", help="the class of bug")
    task_help = "what the agent is told; with --fix, once for all or once for each, in place of the commit message"
    parser.add_argument("--task", action="append", default=[], metavar="TEXT", help=task_help)
    attempts_help = "default: 5, or 1 with --judge names, or one for each --fix"
    parser.add_argument("--attempts", type=positive_count, metavar="N", help=attempts_help)
    parser.add_argument("--minutes", type=positive_number, default=90, metavar="N", help="default: 90")
    judge_help = "guard: a test must fail without the patch (default); names: the gate ships and the tests pass"
    parser.add_argument("--judge", choices=_DEFAULT_ATTEMPTS, default="guard", help=judge_help)
    parser.add_argument(
        "--agent-name", type=some_words, metavar="NAME", help="gives this agent its own row in the report"
    )
    given = parser.add_mutually_exclusive_group()
    for option, metavar, summary in (
        ("--must-pass", "TEST", "a test that fails now, and must pass unedited for an attempt to win (repeatable)"),
        ("--fix", "REV", "a past fix for the agent to make again, judged by that commit's tests (repeatable)"),
    ):
        given.add_argument(option, action="append", default=[], type=some_words, metavar=metavar, help=summary)


def _spike_options(options: Namespace) -> SpikeOptions:
    fixes = len(options.fix)
    if options.judge == "names" and (fixes or options.must_pass):
        raise SpikeError("--must-pass and --fix judge by their tests, so they cannot go with --judge names")
    if fixes and options.attempts not in (None, fixes):
        raise SpikeError("each --fix is one attempt; drop --attempts, and repeat a --fix to try it again")
    if fixes and len(options.task) not in (0, 1, fixes):
        raise SpikeError("give --task once for all fixes, or once for each --fix")
    return SpikeOptions(
        hypothesis=options.hypothesis,
        tasks=options.task,
        label=options.label,
        judge=options.judge,
        attempts=options.attempts or fixes or _DEFAULT_ATTEMPTS[options.judge],
        minutes=options.minutes,
        agent=options.agent_name or "",
        must_pass=options.must_pass,
        fixes=options.fix,
    )


def run_start(options: Namespace) -> int:
    chosen = _spike_options(options)
    repo = open_worktree()
    with progress_display() as progress:
        spike, warnings = start_spike(repo, chosen, detached_environment(repo), progress)
    if not spike.unattended and (is_paused(repo) or not check_liveness(repo).hooks["post-commit"]):
        advice = f"an attempt by hand is judged only by `{suggest('next')}` or `{suggest('receipt --worktree')}`"
        warnings.append(f"commits get no receipt here, so {advice}")
    for warning in warnings:
        warn(f"warning: {warning}")
    answer(options.json, {**spike_json(spike), "warnings": warnings}, started_lines(spike.rules))
    return EXIT_OK


def _judge_rest(repo: Repo) -> Iterator[str]:
    """An attempt is all that the agent leaves, so what has no receipt yet gets one."""
    if tree := unjudged_work(repo):
        job = new_job(repo, next_parents(repo), tree, None, tokens_from_environment())
        with as_attempt(repo, job) as job, progress_display() as progress:
            receipt = make_receipt(repo, labelled(repo, job), progress)
        if job.attempt and job.attempt.counted:
            yield attempt_line(receipt)


def run_next(options: Namespace) -> int:
    repo = open_worktree()
    lines = list(_judge_rest(repo))
    spike, ref = next_attempt(repo)
    place = f"{spike.rules.base[:10]}, on {current_branch(repo) or 'a detached HEAD'}"
    lines += [
        f"The work is kept under {ref}",
        "An agent in this clone can still find it there and in the reflog; `run` keeps attempts apart.",
        f"The tree is back at {place}",
        clock_line(spike),
    ]
    answer(options.json, {**spike_json(spike), "ref": ref}, lines)
    return EXIT_OK


def run_stop(options: Namespace) -> int:
    spike = stop_spike(open_worktree())
    answer(options.json, spike_json(spike), [clock_line(spike)])
    return EXIT_OK
