import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree, positive_count
from spike_hooks.errors import SpikeError
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.render.output import answer, progress_display, warn
from spike_hooks.render.receipt import proof_lines
from spike_hooks.spike.tasks import MOST_COMMITS, candidates, judge_commit, message_of, todays_policy


def configure(parser: ArgumentParser) -> None:
    range_help = f"commits, such as v1.0..main (default: the newest {MOST_COMMITS} that match)"
    parser.add_argument("range", nargs="?", metavar="RANGE", help=range_help)
    parser.add_argument("--grep", metavar="TEXT", help="only commits whose message holds this text, in any case")
    path_help = "only commits that change this file or folder (repeatable)"
    parser.add_argument("--path", action="append", default=[], metavar="P", help=path_help)
    parser.add_argument("--limit", type=positive_count, default=10, metavar="N", help="stop at N tasks (default: 10)")


def run(options: Namespace) -> int:
    repo = open_worktree()
    policy, environment = todays_policy(repo), detached_environment(repo)
    paths = [os.path.relpath(path, repo.root) for path in options.path]
    verdicts: Counter[str] = Counter()
    for commit in candidates(repo, options.range, options.grep, paths):
        try:
            with progress_display() as progress:
                guard = judge_commit(repo, commit, policy, environment, progress)
        except SpikeError as error:
            warn(f"{commit[:10]} was passed over: {error}")
            continue
        verdicts[guard.verdict] += 1
        if guard.verdict == "accepted":
            subject = message_of(repo, commit).partition("\n")[0]
            lines = [f"{commit[:10]} {subject}", *(f"  {line}" for line in proof_lines(guard.fail_to_pass, 2))]
            answer(options.json, {"commit": commit, "subject": subject, "fail_to_pass": guard.fail_to_pass}, lines)
            sys.stdout.flush()
        if verdicts["accepted"] == options.limit:
            return EXIT_OK
    seen = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    warn(f"the commits that match: {seen}" if seen else "no commit matches; widen RANGE, --grep or --path")
    return EXIT_OK
