"""The joint answer of the languages' name checkers. One is imported only when a patch touches its language."""

import re
from collections.abc import Iterable, Iterator

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.names import NameReport, checker_of
from spike_hooks.policy import Policy, path_matcher
from spike_hooks.store.cache import Cache
from spike_hooks.syntax.languages import LANGUAGES, Language

# Programs in these languages have names that can dangle, and we have no checker for them.
_UNCOVERED = (
    r"\.(rs|java|kts?|scala|groovy|clj[cs]?|cs|fs|vb|[ch](pp|xx)?|cc|hh|mm?|swift|zig|nim|dart|rb|php|p[lm]|lua|exs?|erl"
    r"|hs|mli?|jl|[rR]|sol|elm|coffee|vue|svelte|astro)$"
)


def _enabled(policy: Policy) -> list[Language]:
    chosen = policy.names.checkers
    return [language for language in LANGUAGES if chosen is None or {language.CHECKER, language.name} & set(chosen)]


def _compare(patch: Patch, policy: Policy) -> NameReport:
    def is_test(path: str) -> bool:
        from spike_hooks.project.paths import classify

        return classify(path, policy) == "test"

    reports = [
        checker_of(language).compare(patch, policy, is_test)
        for language in _enabled(policy)
        if any(re.search(checker_of(language).PATHS, change.path) for change in patch.changes)
    ]
    findings = [finding for report in reports for finding in report.findings]
    if findings:
        is_excluded = path_matcher(policy.names.exclude)
        findings = [
            found
            for found in findings
            if found.name not in policy.names.ignore
            and found.rule not in policy.names.disable
            and not is_excluded(found.path)
        ]
    return NameReport(
        tuple(findings),
        tuple(removed for report in reports for removed in report.removed),
        tuple(notice for report in reports for notice in report.notices),
        (*(path for report in reports for path in report.uncovered), *_in_other_languages(patch)),
    )


def _in_other_languages(patch: Patch) -> list[str]:
    return [change.path for change in patch.changes if change.new and re.search(_UNCOVERED, change.path)]


def _uncovered_notices(patch: Patch, paths: Iterable[str], policy: Policy) -> Iterator[str]:
    """A clone is told once for each suffix. One commit is judged several times, so "once" is for one tree."""
    told = Cache(patch.repo, "told-uncovered", version=1)
    examples = {
        path.rpartition(".")[2]: path
        for path in sorted(paths, reverse=True)
        if not path_matcher(policy.names.exclude)(path)
    }
    for suffix, path in examples.items():
        if told.get(suffix) in (None, patch.tree.encode()):
            told.put(suffix, patch.tree.encode())
            yield (
                f"no checker covers {path}, so a dangling name in a .{suffix} file passes the gate;"
                " have the test command build these files (this is said only once)"
            )


def check_names(patches: Iterable[Patch], policy: Policy) -> NameReport:
    """What is new against every base. A merge has one patch per parent, all to the same tree."""
    # What is new against every base is new against the nearest, which costs least to ask.
    remaining = iter(sorted(patches, key=lambda patch: len(patch.changes)))
    first = next(remaining)
    report = _compare(first, policy)
    while report.findings and (patch := next(remaining, None)):
        also_new = {(found.path, found.line, found.name) for found in _compare(patch, policy).findings}
        kept = tuple(found for found in report.findings if (found.path, found.line, found.name) in also_new)
        report = report._replace(findings=kept)
    return report._replace(notices=(*report.notices, *_uncovered_notices(first, report.uncovered, policy)))


def prepare_names(repo: Repo, tree: str, policy: Policy) -> None:
    # The compilers take seconds, which a checkout should not wait for; their answers are cached on first use.
    for language in _enabled(policy):
        if prepare := getattr(checker_of(language), "prepare", None):
            prepare(repo, tree, policy)
