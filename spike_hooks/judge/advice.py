"""What to say when no test proves a patch, and when its language is one that we cannot read."""

import re

from spike_hooks.change.change import Change
from spike_hooks.judge.proof import Proof
from spike_hooks.project.paths import is_test_module, names_pattern
from spike_hooks.record.outcome import Outcome
from spike_hooks.syntax.languages import language_of

# Languages that we cannot read, and whose test commands also fail when the tests do not compile.
_COMPILED = (
    r".*\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90|java|kt|scala|groovy|cs|fs|swift|mm?|zig|d|nim|cr|dart|hs|ml|elm|ex|erl)"
)
_INLINE_TEST = rb"#\[(\w+::)?test\b|(?m:^\s*(test \"|unittest\b))"
# How their runners say that a test ran and failed: cargo, Maven, Gradle, CTest, GoogleTest, dotnet, XCTest, mix, C.
_TEST_FAILED = (
    r"test result: FAILED|Tests run: \d+, Failures: [1-9]|\d+ tests? completed, \d+ failed"
    r"|[1-9]\d* tests failed out of|\[  FAILED  \]|Failed! +- Failed: +[1-9]|\d+ tests?,( with)? [1-9]\d* failures?"
    r"|Assertion .*failed|AssertionError"
)


def why_unguarded(change: Change, patched: Outcome) -> str:
    """A refactor that is shown to be equal never gets here, so all that does is untested."""
    files, same = change.code_files, "the tests also pass without the patch"
    if change.is_revert:
        return f"{same}, which is a revert; it needs no new test"
    if all(names_pattern("MANIFEST", "LOCK_FILE").search(file.path) for file in files):
        return f"{same}, which changes only manifests; that needs no test, and the tests ran on what is installed"
    if all(file.changed and not any(changed.added for changed in file.changed) for file in files):
        return f"{same}, which only removes code; no test shows whether anything still needs it"
    if place := _never_run(change, patched):
        return f"{same}, and none runs {place}; add a test that gets there"
    if any(file.new and is_test_module(file.path) for file in change.tests):
        return f"{same}, its own too; if it changes behaviour, make one assert that"
    return f"{same}, so it is untested; if it changes behaviour, add a test that shows how"


def _never_run(change: Change, patched: Outcome) -> str | None:
    if not patched.coverage or patched.coverage.unseen:
        return None
    watched = patched.coverage.tests
    lines = ((file.path, line) for file in change.code_files for it in file.changed for line in sorted(it.added))
    return next((f"{path}:{line}" for path, line in lines if watched.get(path, {}).get(line) == frozenset()), None)


def may_not_have_compiled(path: str, outcome: Outcome) -> bool:
    """For a command that failed, and gives no result for each test."""
    output = "\n".join(error.text for failure in outcome.failures.values() for error in failure.errors)
    return bool(re.fullmatch(_COMPILED, path)) and not re.search(_TEST_FAILED, output)


def in_other_languages(proof: Proof, change: Change, patched: Outcome) -> Proof:
    """Corrects a verdict for source that we cannot read."""
    foreign = [file for file in change.code_files if not language_of(file.path)]
    mixed = [it.path for it in foreign if re.fullmatch(_COMPILED, it.path) and re.search(_INLINE_TEST, it.contents[1])]
    if proof.verdict == "unguarded" and mixed:
        cause = f"{mixed[0]} holds both source and tests, so undoing the patch also undoes its tests"
        return proof._replace(verdict="inconclusive", reason=f"{cause}; only a test in a file of its own can prove it")
    if proof.verdict != "accepted" or patched.results or not proof.outcome or not foreign:
        return proof
    if not proof.fail_to_pass and any(may_not_have_compiled(file.path, proof.outcome) for file in foreign):
        cause = "the command fails without the patch, but we cannot tell whether a test failed or did not compile"
        return proof._replace(verdict="inconclusive", reason=f"{cause}; set `results` in .spike.toml, or see the log")
    return proof
