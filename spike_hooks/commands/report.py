from argparse import ArgumentParser, Namespace
from pathlib import Path

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.ledger import await_jobs, sound_receipts
from spike_hooks.commands.options import add_format, chosen_format
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.model import Json
from spike_hooks.render.output import answer
from spike_hooks.render.spike import kill_lines, kill_summary, report_json, report_lines, report_markdown
from spike_hooks.spike.report import build_report, latest_kill
from spike_hooks.store.ledger import read_ledger, read_lines
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.spikes import Spike, all_spikes


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="ledgers to merge (default: this clone's)")
    parser.add_argument("--kill", action="store_true", help="print three lines on the latest spike's last kill")
    add_format(parser, "markdown")


def _from_this_clone() -> tuple[list[Json], list[Spike]]:
    repo = Repo.discover()
    await_jobs(repo, [job for job in pending_jobs(repo) if job.attempt])
    return list(sound_receipts(read_ledger(repo))), all_spikes(repo)


def _from_files(files: list[Path]) -> tuple[list[Json], list[Spike]]:
    distinct = {file.resolve(): file for file in files}.values()
    receipts = [receipt for file in distinct for receipt in sound_receipts(read_lines(file))]
    try:
        local = all_spikes(Repo.discover())
    except SpikeError:
        local = []
    mentioned = {str(receipt.get("spike")) for receipt in receipts}
    return receipts, [spike for spike in local if spike.rules.id in mentioned]


def run(options: Namespace) -> int:
    form = chosen_format(options)
    receipts, spikes = _from_files(options.files) if options.files else _from_this_clone()
    if not options.kill:
        report = build_report(receipts, spikes)
        lines = report_markdown(report) if form == "markdown" else report_lines(report)
        answer(form == "json", report_json(report), lines)
    elif receipt := latest_kill(receipts, spikes):
        summary = kill_summary(receipt)
        answer(form == "json", summary, kill_lines(summary))
    else:
        raise SpikeError("no attempt of the latest spike has been killed")
    return EXIT_OK
