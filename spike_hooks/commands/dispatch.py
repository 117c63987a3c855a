"""The table of commands, and the one place where errors become text and exit codes."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from spike_hooks import __version__
from spike_hooks.commands import EXIT_ERROR
from spike_hooks.errors import SpikeError, describe
from spike_hooks.render.output import warn

# Each is a module in commands/ with `configure(parser)` and `run(options)`, imported only when it is asked for.
# Small commands share a module, which has `run_NAME` and, for one that takes arguments, `configure_NAME`.
_COMMANDS = {
    "init": "install the hooks, write .spike.toml and take the snapshot",
    "uninstall": "put the hooks back as they were, and keep the ledger",
    "status": "say whether the hooks are live, and what needs attention",
    "snapshot": "take the snapshot if there is none",
    "check": "run the gate: dangling names and harness edits",
    "seal": "accept, as the owner, the staged harness and outstanding findings",
    "receipt": "run the gate and the revert guard, and append the receipt",
    "log": "list the receipts",
    "show": "print one receipt with its diff and logs",
    "vet": "judge branches: ship, review or kill",
    "tasks": "list past fixes that a spike can replay",
    "start": "start a time-boxed spike",
    "run": "play a spike's remaining attempts with an agent, unattended",
    "next": "keep this attempt under a ref, and return to the spike's base",
    "stop": "end the spike early",
    "report": "print the spike's decision table",
    "demo": "play a small project through real commits and real hooks",
    "hook": "what git, pre-commit and agents call; not for use by hand",
}
_SHARED_MODULES = {
    **dict.fromkeys(("init", "uninstall", "status", "snapshot"), "setup"),
    **dict.fromkeys(("check", "seal"), "gate"),
    **dict.fromkeys(("start", "next", "stop"), "spike"),
    "log": "ledger",
    "hook": "hooks",
}
_SECONDS_TO_UNWIND = 3
_EXIT_CODES = "exit codes: 0 ship, accepted or skipped; 2 kill or another verdict; 3 review; 1 could not do the job"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse's own exit code, 2, would read as a kill.
        raise SpikeError(f"{message}; see `{self.prog} --help`")


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Left to find the width itself, argparse imports shutil on every run.
    return argparse.HelpFormatter(prog, width=100)


def _choose_command(arguments: Sequence[str]) -> str:
    parser = _Parser(prog="spike-hooks", epilog=_EXIT_CODES, formatter_class=_formatter)
    parser.description = "Gate every commit, then prove that its tests fail without its fix."
    parser.add_argument("--version", action="version", version=f"spike-hooks {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return str(parser.parse_args(arguments[:1]).command)


def _run(arguments: Sequence[str]) -> int:
    name = arguments[0] if arguments and arguments[0] in _COMMANDS else _choose_command(arguments)
    command = import_module(f"spike_hooks.commands.{_SHARED_MODULES.get(name, name)}")
    suffix = f"_{name}" if name in _SHARED_MODULES else ""
    parser = _Parser(prog=f"spike-hooks {name}", description=_COMMANDS[name], formatter_class=_formatter)
    if configure := getattr(command, f"configure{suffix}", None):
        configure(parser)
    if name != "hook":
        parser.add_argument("--json", action="store_true", help="print JSON on stdout, and all else on stderr")
    status: int = getattr(command, f"run{suffix}")(parser.parse_args(arguments[1:]))
    sys.stdout.flush()
    return status


def _terminate(number: int, _frame: object) -> NoReturn:
    import threading

    # Unwinding removes disposable checkouts and ends running suites, but would wait for any thread that computes.
    last_resort = threading.Timer(_SECONDS_TO_UNWIND, os._exit, [128 + number])
    last_resort.daemon = True
    last_resort.start()
    raise SystemExit(128 + number)


def _report_bug(error: Exception) -> None:
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="spike-hooks-", suffix=".log", errors="replace", delete=False) as log:
        traceback.print_exception(error, file=log)
    warn(f"{describe(error)}; please report it with {log.name}")


def dispatch(arguments: Sequence[str]) -> int:
    # Parsing makes many objects and few cycles, so collecting as often as usual only costs time.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, _terminate)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        warn("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SpikeError, OSError) as error:
        warn(describe(error))
    except Exception as error:
        _report_bug(error)
    return EXIT_ERROR
