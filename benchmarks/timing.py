"""Times whole processes side by side, so that a change in the machine's load hits every contender alike."""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# ru_maxrss counts bytes on macOS and kilobytes on Linux.
_RSS_UNITS_PER_MB = 1024**2 if sys.platform == "darwin" else 1024
_PR_SET_CHILD_SUBREAPER = 36


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # with the children that the process waited for
    peak_mb: float  # of the largest single process

    def __str__(self) -> str:
        return f"{self.seconds:7.3f} s  {self.cpu_seconds:7.3f} s CPU  {self.peak_mb:5.0f} MB"


class Contender(NamedTuple):
    command: Sequence[str | Path]
    cwd: Path
    exit_codes: tuple[int, ...] = (0,)  # any other means that it did not do the job being timed
    before: Callable[[], object] | None = None  # run ahead of each timing, off the clock


def measure(contender: Contender) -> Timing:
    """One run. Bytecode caching is on, as it is for users."""
    if contender.before:
        contender.before()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            contender.command,
            cwd=contender.cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in contender.exit_codes:
            output.seek(0)
            tail = output.read()[-2000:].decode(errors="replace")
            raise SystemExit(f"{' '.join(map(str, contender.command))} exited with {process.returncode}:\n{tail}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _RSS_UNITS_PER_MB)


def children_cpu_seconds() -> float:
    """Linux only. Bubblewrap does not wait for what it runs, so from the first call on we adopt and count orphans."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(os.times()[2:4])


def summarise(runs: Sequence[Timing]) -> Timing:
    """Median times, and the highest peak of memory."""
    return Timing(
        statistics.median(run.seconds for run in runs),
        statistics.median(run.cpu_seconds for run in runs),
        max(run.peak_mb for run in runs),
    )


def side_by_side(
    contenders: Mapping[str, Contender],
    rounds: int,
    before_round: Callable[[int], object] | None = None,
    warm_ups: int = 1,
) -> dict[str, Timing]:
    """Run every contender once a round, in turn. The first `warm_ups` rounds are extra, and do not count."""
    runs: dict[str, list[Timing]] = {name: [] for name in contenders}
    for number in range(warm_ups + rounds):
        if before_round:
            before_round(number)
        for name, contender in contenders.items():
            runs[name].append(measure(contender))
    return {name: summarise(timings[warm_ups:]) for name, timings in runs.items()}


def table(timings: Mapping[str, Timing]) -> str:
    width = max(map(len, timings))
    return "\n".join(f"{name:<{width}}  {timing}" for name, timing in timings.items())
