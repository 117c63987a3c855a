"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from math import inf

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo

_LARGEST = 10**6


def positive_number(text: str) -> float:
    try:
        if 0 < float(text) <= _LARGEST:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"'{text}' is not a number above 0 and at most {_LARGEST}")


def positive_count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 8 and 0 < int(text) <= _LARGEST):
        raise ArgumentTypeError(f"'{text}' is not a whole number from 1 to {_LARGEST}")
    return int(text)


def some_words(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("must not be empty")
    return text.strip()


def add_format(parser: ArgumentParser, *formats: str) -> None:
    parser.add_argument("--format", choices=("text", "json", *formats), default="text", help="default: text")


def chosen_format(options: Namespace) -> str:
    if options.json and options.format not in ("text", "json"):
        raise SpikeError(f"--json and --format {options.format} exclude each other")
    return "json" if options.json else str(options.format)


def add_guard_options(parser: ArgumentParser, default_budget: float) -> None:
    parser.add_argument("--test", metavar="CMD", help="the test command, in place of the configured one")
    parser.add_argument("--deep", action="store_true", help="try every variant, however long that takes")
    budget_help = f"the time for variants, which find the lines that no test pins (default: {default_budget:g})"
    parser.add_argument("--budget", type=positive_number, metavar="SECONDS", help=budget_help)


def chosen_budget(options: Namespace) -> float | None:
    return options.budget or (inf if options.deep else None)


def open_worktree() -> Repo:
    repo = Repo.discover()
    if not repo.has_worktree:
        raise SpikeError("this needs a working tree; run it inside one")
    return repo
