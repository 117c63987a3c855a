"""`go test`, wherever in the command it is started. A test's id is `<import path>::<name>`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from spike_hooks.checkout.process import Finished
from spike_hooks.model import Json
from spike_hooks.record.outcome import Error, Failure, Outcome, Result
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.runners.shims import install_shim, results_folder

_OUTCOMES: dict[str, Result] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_NOT_BUILT = r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]"
_BUILD_ERROR = r"(?m)^(?:vet: )?\S.*?\.go:\d+:\d+: .*"
_CUT_SHORT = r"(?m)^(panic: test timed out|\*\*\* Test killed|signal: (?:killed|terminated))"
_STARTS_PROGRAMS = rb'"os/exec"|StartProcess|/(testscript|icmd|gexec|cmdtest)"'
_MOST_NAMES = 1000


def prepare(launch: Launch) -> Launch:
    folders = {str((launch.checkout / path).parent) for path in launch.watch or () if path.endswith(".go")}
    request = {
        "names": _chosen(launch),
        "stop_at_failure": bool(launch.only and launch.only.stop_at_failure),
        "watch": sorted(folders) if folders and not _starts_programs(launch) else [],
    }
    return install_shim(launch, "go", Path(__file__).with_name("go_shim.py"), '*" test "*', request)


def _chosen(launch: Launch) -> list[str] | None:
    """The names of the top-level tests to run. None means all."""
    only = launch.share_of("go")
    if not only:
        return None
    names = {test.partition("::")[2].partition("/")[0] for test in only.tests}
    for path in only.files:
        if path.endswith("_test.go"):
            from spike_hooks.trials.runners.go.source import test_names

            # A file of helpers, or of a suite's methods, may serve any test.
            names.update(test_names(launch, path) or [""])
    return sorted(names) if all(map(str.isidentifier, names)) and len(names) <= _MOST_NAMES else None


def _starts_programs(launch: Launch) -> bool:
    """What a child process runs is not in the profile, and an instrumented one prints warnings of its own."""
    files = (file for file in launch.checkout.rglob("*.go") if "vendor" not in file.relative_to(launch.checkout).parts)
    return any(file.is_file() and re.search(_STARTS_PROGRAMS, file.read_bytes()) for file in files)


def read(launch: Launch, finished: Finished) -> Outcome | None:
    events = list(_events(launch))
    outcomes: dict[str, Result] = {}
    seconds: dict[str, float] = {}
    printed: dict[str, list[str]] = {}
    for event in events:
        subject = "::".join(filter(None, (event.get("Package"), event.get("Test"))))
        printed.setdefault(subject, []).append(event.get("Output", ""))
        if event.get("Action") in _OUTCOMES and outcomes.get(subject) != "failed":
            outcomes[subject] = _OUTCOMES[event["Action"]]
            seconds[subject] = event.get("Elapsed", 0.0)
    output = {subject: "".join(parts) for subject, parts in printed.items()}
    everything = "".join(output.values())
    # A test that ends the process is the one that fails, although go has no last word on it.
    unfinished = [test for test in output if "::" in test and test not in outcomes]
    outcomes |= {test: "failed" for test in unfinished if outcomes.get(test.partition("::")[0]) == "failed"}
    failed = [subject for subject, outcome in outcomes.items() if outcome == "failed"]
    failures = {
        subject: Failure(_errors(subject, failed, output), seconds.get(subject, 0.0))
        for subject in failed
        if not any(other.startswith(f"{subject}::") for other in failed)
    }
    for package in re.findall(_NOT_BUILT, everything):
        failures[package] = Failure((Error(_build_errors(package, f"{output.get('', '')}\n{finished.output}")),))
    tests = {subject: outcome for subject, outcome in outcomes.items() if "::" in subject}
    cut_short = re.search(_CUT_SHORT, everything)
    problem = cut_short and f"go test was cut short ({cut_short[1]}); look for a hang, or raise its -timeout"
    suites = len(list(results_folder(launch, "go").glob("*.jsonl")))
    if not outcomes and not failures:
        return Outcome({}, {}, suites=suites) if suites and _chosen(launch) == [] else None
    durations = {test: seconds.get(test, 0.0) for test in tests}
    report = Outcome(tests, failures, problem, durations=durations, suites=suites)
    # A package that crashed, or was not built, is missing from the profile.
    is_whole = not unfinished and all("::" in test for test in failures) and not re.search("(?m)^panic: ", everything)
    return _with_source(report, launch, is_whole)


def _with_source(report: Outcome, launch: Launch, is_whole: bool) -> Outcome:
    from spike_hooks.trials.runners.go import source
    from spike_hooks.trials.runners.watched import text_readers

    runs = list(results_folder(launch, "go").glob("*.modules"))
    modules = {name: folder for run in runs for name, folder in json.loads(run.read_bytes()).items()}
    paths = source.test_paths(launch, report.results, modules)
    profiles = [run.with_suffix(".profile") for run in runs]
    if is_whole and all(map(Path.exists, profiles)):
        texts = (profile.read_text("utf-8", "replace") for profile in profiles)
        report = report._replace(coverage=source.coverage(launch, texts, modules))
    return report._replace(paths=paths, reads=text_readers(launch, paths) if launch.watch else {})


def _events(launch: Launch) -> Iterator[Json]:
    for file in sorted(results_folder(launch, "go").glob("*.jsonl")):
        for line in file.read_bytes().splitlines():
            try:
                yield dict(json.loads(line))
            except (ValueError, TypeError):
                # Before Go 1.24, a failed build is reported in plain text.
                yield {"Output": line.decode(errors="replace") + "\n"}


def _errors(subject: str, failed: list[str], output: dict[str, str]) -> tuple[Error, ...]:
    """What a test and its failed subtests printed, each closed by the line that marks a test which did run."""
    subtests = [other for other in failed if "::" in subject and other.startswith(f"{subject}/")]
    texts = (re.sub(r"(?m)^\s*(===|---) [A-Z]+.*\n", "", output[test]).strip() for test in (*subtests, subject))
    return tuple(Error(f"{text}\n--- FAIL: {subject}") for text in texts)


def _build_errors(package: str, output: str) -> str:
    own = re.search(rf"(?m)^# {re.escape(package)}(?:_test)?(?: .*)?\n((?:[^#\n].*\n)+)", output)
    lines = re.findall(_BUILD_ERROR, own[1] if own else "") or re.findall(_BUILD_ERROR, output)
    return "\n".join([*lines, f"FAIL {package} [build failed]"])
