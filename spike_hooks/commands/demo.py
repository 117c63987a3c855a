from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from spike_hooks.commands import EXIT_OK
from spike_hooks.demo.play import LoopResult, SceneResult, Stage
from spike_hooks.demo.script import BRANCHES, DECISION, SCENES, TURNS
from spike_hooks.errors import SpikeError
from spike_hooks.model import SCHEMA
from spike_hooks.render.output import answer, progress_display
from spike_hooks.render.tables import text_table


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="build the repository here, and keep it")


def _row(played: SceneResult) -> tuple[object, ...]:
    result = played.result if played.is_as_expected else f"{played.result} (EXPECTED {played.expected})"
    return played.patch, played.test_rc, played.gate_rc, "made" if played.committed else "stopped", result


def _loop_lines(loop: LoopResult) -> Iterator[str]:
    for (subject, _), told in zip(TURNS, loop.told, strict=True):
        yield f'The agent commits "{subject}", and ends its turn. {"It is sent back:" if told else "It may stop."}'
        yield from (f"  {line}" for line in told.splitlines())
    yield f"`spike-hooks vet` says: {loop.verdict}."


def _lines(rows: Sequence[SceneResult], loop: LoopResult, vetting: str, report: str) -> Iterator[str]:
    yield from text_table(("patch", "tests exit", "gate exit", "commit", "result"), map(_row, rows))
    yield from ("", *_loop_lines(loop))
    yield from ("", "The maintainer's view: `spike-hooks vet --all`.", *vetting.splitlines())
    yield from ("", "A short spike: two proven fixes, and one attempt that the gate stops.", *report.splitlines())


def run(options: Namespace) -> int:
    rows = []
    with (
        TemporaryDirectory(prefix="spike-demo-", ignore_cleanup_errors=True) as scratch,
        progress_display() as progress,
    ):
        stage = Stage((options.folder or Path(scratch)).absolute())
        for scene in SCENES:
            progress(scene.title)
            rows.append(stage.play(scene))
        progress("A missing test is handed back")
        loop = stage.play_loop()
        progress("Three branches to vet")
        vetting, vetting_text = stage.play_vet()
        progress("A short spike")
        report, report_text = stage.play_spike()
    ok = all(row.is_as_expected for row in rows) and [row["decision"] for row in report["labels"]] == [DECISION]
    verdicts = {branch["branch"]: branch["verdict"] for branch in vetting["branches"]}
    ok = ok and loop.is_as_expected and verdicts == {branch.name: branch.expected for branch in BRANCHES}
    result = {"schema": SCHEMA, "ok": ok, "rows": rows, "loop": loop, "vet": vetting, "report": report}
    answer(options.json, result, _lines(rows, loop, vetting_text, report_text))
    if not ok:
        raise SpikeError("the demo did not go as it should; run it with a DIR, and read `spike-hooks log` there")
    return EXIT_OK
