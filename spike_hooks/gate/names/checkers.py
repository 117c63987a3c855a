"""The table of name checkers, and their joint answer. A checker is imported only when a patch touches its language."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from spike_hooks.gate.names.protocol import NameChecker, NameReport
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.policy import Policy, path_matcher


class _Language(NamedTuple):
    paths: str  # a pattern for the paths whose change can leave one of its names unresolved
    load: Callable[[], NameChecker]


def _python() -> NameChecker:
    from spike_hooks.gate.names.python import checker

    return checker


def _tsc() -> NameChecker:
    from spike_hooks.gate.names.tsc import checker

    return checker


def _go() -> NameChecker:
    from spike_hooks.gate.names.go import checker

    return checker


_LANGUAGES = {
    "python": _Language(r"\.(py[iwx]?|proto)$|(^|/)(pyproject\.toml|setup\.cfg|(bin|scripts)/[^./]+)$", _python),
    "tsc": _Language(r"\.[cm]?[jt]sx?$|(^|/)(tsconfig[^/]*|package)\.json$", _tsc),
    "go": _Language(r"\.go$|(^|/)go\.(mod|work)$", _go),
}


def _enabled(policy: Policy) -> Iterable[str]:
    return _LANGUAGES if policy.names.checkers is None else dict.fromkeys(policy.names.checkers)


def _compare(patch: Patch, policy: Policy) -> NameReport:
    reports = [
        language.load().compare(patch, policy)
        for language in map(_LANGUAGES.__getitem__, _enabled(policy))
        if any(re.search(language.paths, change.path) for change in patch.changes)
    ]
    findings = [finding for report in reports for finding in report.findings]
    if findings:
        is_excluded = path_matcher(policy.names.exclude)
        findings = [
            found for found in findings if found.name not in policy.names.ignore and not is_excluded(found.path)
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
    if "python" in _enabled(policy):
        from spike_hooks.gate.names.python import checker

        checker.prepare(repo, tree, policy)
