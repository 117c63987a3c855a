"""Test ids: which tests an id stands for, and how to mention some."""

from collections.abc import Iterable, Mapping, Sequence

from spike_hooks.languages.roles.runner import EVERY_TEST, THE_COMMAND


def without_parameters(test: str) -> str:
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0]


def is_within(test: str, group: str) -> bool:
    """Whether `group` is this test, or the class, file, folder or suite that holds it."""
    return group in (test, EVERY_TEST, THE_COMMAND) or test.startswith((f"{group}::", f"{group}/", f"{group}["))


def tests_behind(failure: str, tests: Mapping[str, object]) -> list[str]:
    """Those of `tests` that the id of a failure in another run stands for."""
    if failure in tests:
        return [failure]
    # A test whose parameters come from the source need not have the same cases in both trees.
    return [test for test in tests if is_within(test, without_parameters(failure))]


def renamed(test: str, new_paths: Mapping[str, str]) -> str:
    file, separator, name = test.partition("::")
    return new_paths.get(file, file) + separator + name


def named(tests: Iterable[str]) -> list[str]:
    return [test for test in tests if test not in (EVERY_TEST, THE_COMMAND)]


def mention(tests: Sequence[str], verb: str) -> str:
    """For the verb "fail": "a::b fails", "a::b and 2 more fail" or "the suite fails"."""
    first, *others = named(tests) or ["the suite"]
    return f"{first} and {len(others)} more {verb}" if others else f"{first} {verb}{'es' if verb[-1] == 's' else 's'}"
