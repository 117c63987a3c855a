"""Showing that a slow job is alive: a spinner on a terminal, a line per step elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from spike_hooks.model import Progress
from spike_hooks.render.output import printable, warn


@contextmanager
def progress_display() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda step: warn(f"{step} ...")
        return
    from rich.console import Console
    from rich.progress import Progress as Display
    from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Display(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("starting")
        yield lambda step: display.update(task, description=printable(step))
