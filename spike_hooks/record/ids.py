"""Test ids: which tests an id stands for, which id is the same test in another run, and how to mention some."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache

# A test's id is `<file or package>::<name>`. A file or package that fails to load or compile is a failure under its
# own id, which stands for every test in it. Two more ids name no test:
EVERY_TEST = "*"  # the runner failed before it could load any
THE_COMMAND = ""  # the command failed, and its output does not say where

_SEPARATORS = ("::", "/", ".", "[")


def without_parameters(test: str) -> str:
    file, separator, name = test.partition("::")
    return file + separator + (name.partition("[")[0] if name.endswith("]") else name)


@lru_cache(maxsize=100_000)
def name_of(test: str) -> str:
    """What its source calls a test, without its file, its class or suite, and its parameters."""
    return re.split(r"::| > " if "::" in test else r"\.", without_parameters(test))[-1]


def names_of(test: str) -> list[str]:
    """All that its source may call it, since a title can itself hold ` > `, or end in brackets."""
    titles = test.partition("::")[2].split(" > ")
    return [name_of(test), *(" > ".join(titles[start:]) for start in range(len(titles)))]


def groups_of(test: str) -> Iterator[str]:
    """The ids that could stand for its function, class, file, folder or suite, the narrowest first."""
    starts = [found.start() for found in re.finditer("|".join(map(re.escape, _SEPARATORS)), test)]
    yield from (test[:start] for start in reversed(starts))
    yield EVERY_TEST


def tests_behind(failure: str, tests: Collection[str]) -> list[str]:
    """Those of `tests` that the id of a failure in another run stands for."""
    if failure in tests:
        return [failure]
    if failure in (EVERY_TEST, THE_COMMAND):
        return list(tests)
    # A test whose parameters come from the source need not have the same cases in both trees.
    prefixes = tuple(without_parameters(failure) + separator for separator in _SEPARATORS)
    return [test for test in tests if test.startswith(prefixes)]


def moved(test: str, new_paths: Mapping[str, str]) -> str:
    file, separator, name = test.partition("::")
    return new_paths.get(file, file) + separator + name


def pair(old: Collection[str], new: Collection[str], new_paths: Mapping[str, str] | None = None) -> dict[str, str]:
    """The id in `new` of each test that `old` knows by another, as when a parameter differs from run to run.

    With `new_paths`, the two runs are of different test files, and a test may also have moved.
    """
    keys: list[Callable[[str], object]] = [lambda test: without_parameters(moved(test, new_paths or {}))]
    if new_paths is not None:
        keys.insert(0, lambda test: moved(test, new_paths))
        keys += [lambda test: (name_of(test), test[len(without_parameters(test)) :]), name_of]
    pairs: dict[str, str] = {}
    both = set(old).intersection(new)
    gone, fresh = ([test for test in tests if test not in both] for tests in (old, new))
    for key in keys if gone else ():
        waiting = defaultdict(list)
        for test in reversed(fresh):
            waiting[key(test)].append(test)
        pairs |= {test: waiting[key(test)].pop() for test in gone if test not in pairs and waiting[key(test)]}
        taken = set(pairs.values())
        fresh = [test for test in fresh if test not in taken]
    return pairs


def named(tests: Iterable[str]) -> list[str]:
    return [test for test in tests if test not in (EVERY_TEST, THE_COMMAND)]


def mention(tests: Iterable[str], verb: str) -> str:
    """For the verb "fail": "a::b fails", "a::b and 2 more fail" or "the suite fails"."""
    first, *others = named(tests) or ["the suite"]
    return f"{first} and {len(others)} more {verb}" if others else f"{first} {verb}{'es' if verb[-1] == 's' else 's'}"
