"""What to say when no test proves a patch, and when the runs cannot be taken at their word."""

import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from spike_hooks.change.split import SplitPatch
from spike_hooks.checkout.ignored import Ignored
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.proof import Proof
from spike_hooks.project.paths import is_test_module, names_pattern
from spike_hooks.record.outcome import Outcome
from spike_hooks.syntax.languages import language_of

_NATIVE_SOURCE = r".*\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90)"
_BUILT_FROM = {r".*\.(so|dylib)": _NATIVE_SOURCE, r".*(_pb2\.py|\.pb\.go)": r".*\.proto"}
_BUILD_FOLDERS = ("dist", "build", "lib", "out", "esm", "cjs")

# Languages that we cannot read, and whose test commands also fail when the tests do not compile.
_COMPILED = rf"{_NATIVE_SOURCE}|.*\.(java|kt|scala|groovy|cs|fs|swift|mm?|zig|d|nim|cr|dart|hs|ml|elm|ex|erl)"
_INLINE_TEST = rb"#\[(\w+::)?test\b|(?m:^\s*(test \"|unittest\b))"
# How their runners say that a test ran and failed: cargo, Maven, Gradle, CTest, GoogleTest, dotnet, XCTest, mix, C.
_TEST_FAILED = (
    r"test result: FAILED|Tests run: \d+, Failures: [1-9]|\d+ tests? completed, \d+ failed"
    r"|[1-9]\d* tests failed out of|\[  FAILED  \]|Failed! +- Failed: +[1-9]|\d+ tests?,( with)? [1-9]\d* failures?"
    r"|Assertion .*failed|AssertionError"
)
_UNDEFINED = (
    r"(?i)undefined (?:local variable or )?(?:method|function|subroutine)\W+([\w:]+)|uninitialized constant (\S+)"
)
_RECENT_COMMITS = 50


def why_unguarded(experiment: Experiment, patched: Outcome, commit: str | None) -> str:
    """Most patches that no test proves need no test. Asking for one anyway would only get a worthless one."""
    split = experiment.split
    changes = [change for change in split.source if split.depth_of(change) == "code"]
    same = "the tests also pass without the patch"
    if _is_revert(split, commit):
        return f"{same}, which is a revert; it needs no new test"
    if all(names_pattern("MANIFEST").search(change.path) or "lock" in change.path.lower()[-10:] for change in changes):
        return f"{same}, which changes only manifests; that needs no test, and the tests ran on what is installed"
    if all(_only_removes(split.content(change.old), split.content(change.new)) for change in changes):
        return f"{same}, which only removes code; if that code was unused, nothing more is needed"
    if place := _never_run(experiment, patched):
        return f"{same}, and none runs {place}; new behaviour needs a test that gets there, and a refactor needs none"
    if any(change.new and is_test_module(change.path) for change in split.tests):
        return f"{same}, its own too; if it changes behaviour, make one assert that; a refactor needs nothing more"
    return f"{same}, as they should for a refactor, which needs nothing more; only new behaviour needs a test"


def _is_revert(split: SplitPatch, commit: str | None) -> bool:
    repo, start = split.patch.repo, f"{commit}^" if commit else "HEAD"
    trees = repo.attempt("rev-list", f"-n{_RECENT_COMMITS}", "--no-commit-header", "--format=%T", start, "--").stdout
    message = repo.attempt("cat-file", "commit", commit).stdout if commit else b""
    return split.patch.tree.encode() in trees or b"\nThis reverts commit " in message


def _only_removes(old: bytes, new: bytes) -> bool:
    lines = iter(old.splitlines())
    return len(new) < len(old) and all(line in lines for line in new.splitlines())


def _never_run(experiment: Experiment, patched: Outcome) -> str | None:
    if not patched.coverage or patched.coverage.unseen:
        return None
    watched = patched.coverage.tests
    changed = ((path, line) for path in watched for line in sorted(experiment.changed_lines.get(path, ())))
    return next((f"{path}:{line}" for path, line in changed if watched[path].get(line) == frozenset()), None)


def stale_build(experiment: Experiment) -> str | None:
    """A build that was copied from the user's tree is the same for every run. Ask right after the first."""
    split, suite = experiment.split, experiment.suite
    for change in split.source:
        products = [item for item in suite.checkout.ignored if _is_built_from(item.path, change.path)]
        if products and split.depth_of(change) == "code" and all(_is_copy(item, suite.root) for item in products):
            cause = f"{change.path} changed, but the tests use a copy of your own {products[0].path}"
            return f"{cause}; set `setup` in .spike.toml to the command that builds it"
    return None


def _is_copy(product: Ignored, checkout: Path) -> bool:
    """A copy keeps its date, so another date means that the command has built it."""
    with suppress(OSError):
        return (product.home / product.path).stat().st_mtime_ns == (checkout / product.path).lstat().st_mtime_ns
    return False


def _is_built_from(product: str, source: str) -> bool:
    if any(re.fullmatch(built, product) and re.fullmatch(origin, source) for built, origin in _BUILT_FROM.items()):
        return True
    packages = (folder.parent for folder in PurePosixPath(product).parents if folder.name in _BUILD_FOLDERS)
    is_inside = any(package in PurePosixPath(source).parents for package in packages)
    return is_inside and language_of(source) is not None and language_of(source) is language_of(product)


def in_other_languages(proof: Proof, split: SplitPatch, patched: Outcome) -> Proof:
    """Corrects a verdict for source that we cannot read."""
    foreign = [change for change in split.source if not language_of(change.path)]
    compiled = [change for change in foreign if re.fullmatch(_COMPILED, change.path)]
    mixed = [change.path for change in compiled if re.search(_INLINE_TEST, split.content(change.new))]
    if proof.verdict == "unguarded" and mixed:
        cause = f"{mixed[0]} holds both source and tests, so undoing the patch also undoes its tests"
        return proof._replace(verdict="inconclusive", reason=f"{cause}; only a test in a file of its own can prove it")
    if proof.verdict != "accepted" or patched.results or not proof.run or not foreign:
        return proof
    output = "\n".join(error.text for failure in proof.run.failures.values() for error in failure.errors)
    if compiled and not proof.fail_to_pass and not re.search(_TEST_FAILED, output):
        cause = "the command fails without the patch, but we cannot tell whether a test failed or did not compile"
        return proof._replace(verdict="inconclusive", reason=f"{cause}; see the log")
    names = (re.split(r"\W+", "".join(groups))[-1] for groups in re.findall(_UNDEFINED, output))
    if name := next(filter(split.additions.has_name, names), None):
        cause = f"the suite fails without the patch for want of {name}, which is new"
        return proof._replace(verdict="weak", reason=f"{cause}; test through code that existed before")
    return proof
