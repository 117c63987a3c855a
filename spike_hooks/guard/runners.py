"""The table of test runners, and their joint answer."""

from spike_hooks.checkout.process import Finished
from spike_hooks.guard import exit_code
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.languages.roles.runner import Failure, Launch, Report, Runner
from spike_hooks.languages.table import LANGUAGES

_PER_TEST_RUNNERS: tuple[Runner, ...] = tuple(language.runner for language in LANGUAGES)
_RUNNERS: tuple[Runner, ...] = (*_PER_TEST_RUNNERS, exit_code)


def prepare(launch: Launch) -> Launch:
    for runner in _RUNNERS:
        launch = runner.prepare(launch)
    return launch


def read(launch: Launch, finished: Finished) -> Report:
    reports = [report for runner in _PER_TEST_RUNNERS if (report := runner.read(launch, finished))]
    is_explained = any(report.failures or report.problem for report in reports)
    if reports and not is_explained and not any("passed" in report.outcomes.values() for report in reports):
        return Report({}, {}, exit_code.NO_TESTS)
    if not reports or (finished.rc and not is_explained):
        reports.append(exit_code.read(launch, finished))
    return Report(
        {test: outcome for report in reports for test, outcome in report.outcomes.items()},
        {test: failure for report in reports for test, failure in report.failures.items()},
        next((report.problem for report in reports if report.problem), None),
    )


def missing_name(failure: Failure, additions: Additions) -> str | None:
    """The new name or file for want of which a test failed; None for a real failure."""
    names = (runner.missing_name(error, additions) for error in failure.errors for runner in _RUNNERS)
    return next(filter(None, names), None)
