"""The joint answer of the languages' name checkers. One is imported only when a patch touches its language."""

import re
from collections.abc import Iterable

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.languages.roles.names import NameReport
from spike_hooks.languages.table import LANGUAGES, Language
from spike_hooks.policy import Policy, path_matcher


def _enabled(policy: Policy) -> list[Language]:
    chosen = policy.names.checkers
    return [language for language in LANGUAGES if chosen is None or language.CHECKER in chosen]


def _compare(patch: Patch, policy: Policy) -> NameReport:
    def is_test(path: str) -> bool:
        from spike_hooks.project.paths import classify

        return classify(path, policy) == "test"

    reports = [
        language.names.compare(patch, policy, is_test)
        for language in _enabled(policy)
        if any(re.search(language.names.PATHS, change.path) for change in patch.changes)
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
    )


def check_names(patches: Iterable[Patch], policy: Policy) -> NameReport:
    """What is new against every base. A merge has one patch per parent, all to the same tree."""
    remaining = iter(patches)
    report = _compare(next(remaining), policy)
    while report.findings and (patch := next(remaining, None)):
        also_new = {(found.path, found.line, found.name) for found in _compare(patch, policy).findings}
        kept = tuple(found for found in report.findings if (found.path, found.line, found.name) in also_new)
        report = report._replace(findings=kept)
    return report


def prepare_names(repo: Repo, tree: str, policy: Policy) -> None:
    # The compilers take seconds, which a checkout should not wait for; their answers are cached on first use.
    for language in _enabled(policy):
        if prepare := getattr(language.names, "prepare", None):
            prepare(repo, tree, policy)
