"""`start`, `next` and `stop`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.jobs import is_paused
from spike_hooks.commands.options import open_worktree, positive_count, positive_number
from spike_hooks.git.operations import current_branch
from spike_hooks.install.liveness import check_liveness
from spike_hooks.invocation import suggest
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.render.output import answer, progress_display, warn
from spike_hooks.render.spike import clock_line, spike_json, started_lines
from spike_hooks.spike.attempts import next_attempt, stop_spike
from spike_hooks.spike.start import SpikeOptions, start_spike
from spike_hooks.store.spikes import Spike

_DEFAULT_ATTEMPTS = {"guard": 5, "names": 1}


def _words(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("must not be empty")
    return text.strip()


def configure_start(parser: ArgumentParser) -> None:
    parser.add_argument("--hypothesis", required=True, type=_words, metavar="TEXT", help="what the spike is to show")
    parser.add_argument("--label", required=True, type=_words, metavar="CLASS", help="the class of bug")
    parser.add_argument("--task", default="", metavar="TEXT", help="the sentence that the agent is given")
    parser.add_argument("--attempts", type=positive_count, metavar="N", help="default: 5, or 1 with --judge names")
    parser.add_argument("--minutes", type=positive_number, default=90, metavar="N", help="default: 90")
    judge_help = "guard: a test must fail without the patch (default); names: the gate ships and the tests pass"
    parser.add_argument("--judge", choices=_DEFAULT_ATTEMPTS, default="guard", help=judge_help)


def run_start(options: Namespace) -> int:
    repo = open_worktree()
    attempts = options.attempts or _DEFAULT_ATTEMPTS[options.judge]
    chosen = SpikeOptions(options.hypothesis, options.task, options.label, options.judge, attempts, options.minutes)
    with progress_display() as progress:
        rules, warnings = start_spike(repo, chosen, detached_environment(repo), progress)
    if is_paused(repo) or not check_liveness(repo).hooks["post-commit"]:
        warnings.append(f"commits get no receipt here, so hand in each attempt with `{suggest('receipt --worktree')}`")
    for warning in warnings:
        warn(f"warning: {warning}")
    answer(options.json, {**spike_json(Spike(rules)), "warnings": warnings}, started_lines(rules))
    return EXIT_OK


def run_next(options: Namespace) -> int:
    repo = open_worktree()
    spike, ref = next_attempt(repo)
    place = f"{spike.rules.base[:10]}, on {current_branch(repo) or 'a detached HEAD'}"
    lines = [f"The work is kept under {ref}", f"The tree is back at {place}", clock_line(spike)]
    answer(options.json, {**spike_json(spike), "ref": ref}, lines)
    return EXIT_OK


def run_stop(options: Namespace) -> int:
    spike = stop_spike(open_worktree())
    answer(options.json, spike_json(spike), [clock_line(spike)])
    return EXIT_OK
