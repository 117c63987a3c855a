"""Starts jest, vitest or `node --test` with one more reporter, which writes a file of results."""

import json
import os
import re
import sys
from pathlib import Path

_TAKES_A_VALUE = r"-[rC]|--(require|import|(experimental-)?loader|conditions|env-file|test-reporter(-destination)?)"
_RUNS_NO_TESTS = r"--(help|version|listTests|showConfig|clearCache|init|merge-reports.*)|bench|list"


def main(results: str, only_file: str, node: str, *arguments: str) -> None:
    report = Path(results, f"{os.getpid()}.json")
    added = _with_reporter(list(arguments), report, json.loads(Path(only_file).read_bytes()))
    if added:
        report.touch()
    else:
        # This may be npm on its way to the runner.
        del os.environ["SPIKE_REPORTING"]
    os.execv(node, [node, *(added or arguments)])


def _with_reporter(arguments: list[str], report: Path, only: list[str]) -> list[str] | None:
    for position, word in enumerate(arguments):
        if word == "--test":
            return [*arguments[: position + 1], *_node_options(arguments, report), *arguments[position + 1 :]]
        is_option = word.startswith("-") or (position > 0 and re.fullmatch(_TAKES_A_VALUE, arguments[position - 1]))
        if not is_option and not re.search(r"/tsx(/dist/cli\.mjs)?$", word):
            added = _runner_options(word, arguments[position + 1 :], report, only)
            end = arguments.index("--", position) if "--" in arguments[position:] else len(arguments)
            return [*arguments[:end], *added, *arguments[end:]] if added else None
    return None


def _node_options(arguments: list[str], report: Path) -> list[str]:
    """Reporters pair up with destinations in order, and only a lone one may do without."""
    given = [word.partition("=")[0] for word in (*os.environ.get("NODE_OPTIONS", "").split(), *arguments)]
    reporter = Path(__file__).with_name("node_reporter.mjs").as_uri()
    options = [f"--test-reporter={reporter}", f"--test-reporter-destination={report}"]
    if "--test-reporter" not in given:
        options.append("--test-reporter=spec")
    if "--test-reporter-destination" in given:
        return options
    # A lone reporter of the command's own comes either before or after ours.
    is_earlier = "--test-reporter" in given[: given.index("--test")]
    options.insert(0 if is_earlier else len(options), "--test-reporter-destination=stdout")
    return options


def _runner_options(script: str, given: list[str], report: Path, only: list[str]) -> list[str]:
    if any(re.fullmatch(rf"{_RUNS_NO_TESTS}|--json|--output-?[fF]ile(=.*|\.json.*)?", word) for word in given):
        return []
    if re.search(r"(^|/)jest(\.js)?$", script):
        options = ["--json", f"--outputFile={report}"]
        files = only if "--runTestsByPath" in given else [re.sub(r"[^\w/-]", ".", file) for file in only]
    elif re.search(r"(^|/)vitest(\.mjs)?$", script):
        visible = [] if any(word.startswith("--reporter") for word in given) else ["--reporter=default"]
        options = [*visible, "--reporter=json", f"--outputFile.json={report}"]
        files = only
    else:
        return []
    # In a workspace, most packages have none of the chosen files.
    lenient = ["--passWithNoTests=true"] if files and "--passWithNoTests" not in given else []
    return [*options, *lenient, *files]


if __name__ == "__main__":
    main(*sys.argv[1:])
