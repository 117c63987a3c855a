"""Any other runner, through the JUnit XML files that `results` names. A test's id is `<class>::<name>`."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from junitparser import Attr, TestCase

from spike_hooks.checkout.process import Finished, plain_text
from spike_hooks.record.ids import name_of, without_parameters
from spike_hooks.record.outcome import NOT_BUILT, Error, Failure, Outcome, Result
from spike_hooks.trials.runners.launch import Launch

MOST_BYTES = 50_000_000
_TEXT_LIMIT = 8000
_NOT_RUN = ("disabled", "notrun", "skipped")  # CTest and GoogleTest say so only in an attribute
_GENERATED = ("node_modules", "vendor", "target", "build")


class _Case(TestCase):
    file = Attr()
    status = Attr()


class _Unusable(Exception):
    """Says why, as "cause; remedy"."""


def prepare(launch: Launch) -> Launch:
    found = (_matches(launch, pattern) for pattern in launch.results)
    return launch._replace(old_results={file: date for files in found for file, date in files.items()})


def _matches(launch: Launch, pattern: str) -> dict[Path, int]:
    """Each with the time of its last change, which no copy can keep."""
    files = (file for file in sorted(launch.checkout.glob(pattern)) if os.path.isfile(file))
    return {file: file.stat().st_ctime_ns for file in files if file.resolve().is_relative_to(launch.checkout)}


def read(launch: Launch, finished: Finished, others: Sequence[Outcome]) -> Outcome:
    """`others` are the reports of the runners that we know."""
    try:
        return _read(launch, finished, others)
    except _Unusable as error:
        return Outcome({}, {}, str(error))


def _read(launch: Launch, finished: Finished, others: Sequence[Outcome]) -> Outcome:
    written = {
        pattern: [file for file, date in _matches(launch, pattern).items() if launch.old_results.get(file) != date]
        for pattern in launch.results
    }
    files = list(dict.fromkeys(file for found in written.values() for file in found))
    if sum(file.stat().st_size for file in files) > MOST_BYTES:
        raise _Unusable(f"the `results` files hold over {MOST_BYTES // 10**6} MB; keep the tests' output out of them")
    known = {name_of(test).split()[-1] for other in others for test in other.results if name_of(test).strip()}
    reports = (list(_cases(_parse(file, launch.checkout))) for file in files)
    outcome = _outcome([case for cases in reports if not _is_repeated(cases, known) for case in cases], launch.checkout)
    missing = next((pattern for pattern in written if not written[pattern]), None)
    # A failure may have kept a later suite from starting, and a narrowed run may have left one out.
    if not any(report.failures for report in (outcome, *others)):
        if missing and (finished.rc or not (launch.only and others)):
            raise _Unusable(_why_missing(launch, missing, finished))
        if finished.rc:
            raise _Unusable(f"the test command failed, but `results` names no test that did, {NOT_BUILT}")
    return outcome._replace(suites=sum(map(bool, written.values())), is_cut_short=bool(missing))


def _why_missing(launch: Launch, pattern: str, finished: Finished) -> str:
    if finished.rc:
        return f"the test command failed before it wrote its `results` to {pattern}, {NOT_BUILT}"
    state = "is stale, from before the run" if _matches(launch, pattern) else "is missing"
    return f"the `results` file {pattern} {state}; make `test` write JUnit XML there, or correct .spike.toml"


def _parse(file: Path, checkout: Path) -> Element:
    subject = f"the `results` file {file.relative_to(checkout)}"

    def refuse(*_: object) -> None:
        raise _Unusable(f"{subject} declares XML entities, which we do not expand; have the runner write plain XML")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    try:
        parser.Parse(file.read_bytes(), True)
    except (expat.ExpatError, OSError, LookupError, ValueError) as error:
        raise _Unusable(f"{subject} is cut off or is not XML ({error}); see the log for what ended the run") from None
    root = builder.close()
    if root.tag not in ("testsuite", "testsuites"):
        raise _Unusable(f"{subject} is not JUnit XML; make `results` in .spike.toml match only the runner's reports")
    return root


def _cases(root: Element) -> Iterator[tuple[str, _Case]]:
    """Each after its class, or else its suite. Node's stand outside any suite."""
    for parent in root.iter():
        for case in map(_Case.fromelem, parent.findall("testcase")):
            yield case.classname or parent.get("name", ""), case


def _is_repeated(cases: list[tuple[str, _Case]], known: set[str]) -> bool:
    """Whether a runner that we know wrote it, as `pytest --junitxml` does. Its titles end as ours do."""
    names = [without_parameters(f"::{case.name}")[2:].rpartition(" ")[2] for _, case in cases]
    return 2 * sum(name in known for name in names) > len(names)


def _outcome(cases: list[tuple[str, _Case]], checkout: Path) -> Outcome:
    results: dict[str, Result] = {}
    failures, paths = {}, {}
    seen: Counter[str] = Counter()
    by_stem = cache(lambda: _files_by_stem(checkout))
    path_of = cache(lambda hint: _path(hint, by_stem()))
    for owner, case in cases:
        name = re.sub(r" with data set (.+)", r"[\1]", case.name or "?")  # PHPUnit's parameters
        test = "::".join(dict.fromkeys(filter(None, (owner, name)))).replace(str(checkout), ".")
        seen[test] += 1
        test += f"[{seen[test]}]" if seen[test] > 1 else ""
        if case.is_failure or case.is_error:
            results[test], failures[test] = "failed", Failure(_errors(case))
        else:
            results[test] = "skipped" if case.is_skipped or case.status in _NOT_RUN else "passed"
        class_path = owner.partition("$")[0].replace("::", "/").replace(".", "/").replace("\\", "/")
        if path := path_of(os.path.splitext(case.file)[0] if case.file else class_path):
            paths[test] = path
    # Without durations, since a few tests take as long as all of them here.
    return Outcome(results, failures, paths=paths)


def _errors(case: _Case) -> tuple[Error, ...]:
    texts = (f"{': '.join(filter(None, (it.type, it.message)))}\n{it.text or ''}".strip() for it in case.result)
    return tuple(Error(plain_text((text or case.system_out or "")[:_TEXT_LIMIT])) for text in texts)


def _files_by_stem(checkout: Path) -> Mapping[str, list[str]]:
    files = defaultdict(list)
    for folder, folders, names in os.walk(checkout):
        folders[:] = [name for name in folders if name not in _GENERATED and not name.startswith(".")]
        for name in names:
            files[os.path.splitext(name)[0]].append(os.path.relpath(os.path.join(folder, name), checkout))
    return files


def _path(hint: str, by_stem: Mapping[str, list[str]]) -> str | None:
    """The one file whose path, without its suffix, ends most like `hint`."""
    parts = hint.split("/")
    found = by_stem.get(parts[-1], [])
    for count in range(2, len(parts) + 1):
        found = [path for path in found if path.split("/")[-count:-1] == parts[-count:-1]] or found
    return found[0] if len(found) == 1 else None
