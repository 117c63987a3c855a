"""Stands in for `node`. It gives a test runner one more reporter and narrows its run; anything else it just starts."""

import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NoReturn

_SCRIPTS = Path(__file__).with_name("node")
_PROGRAM = r"(?:^|/)_?(jest|vitest|mocha|yarn|pnpm|lerna)(?:pkg|/lib/cli|-\d[\w.-]*)?(?:\.[cm]?js)?$"
_TAKES_A_VALUE = (
    r"-[rCct]|--(require|import|(experimental-)?loader|conditions|env-file|config|project|root|rootDir|dir|reporters?"
    r"|test-(reporter(-destination)?|(name|skip)-pattern|concurrency|timeout|shard|isolation|coverage-\w+))"
)
_TAKES_NO_VALUE = r"--.*=.*|-i|--(test.*|run|runInBand|ci|verbose|silent|globals|typecheck|passWithNoTests|no-.*)"
_RUNS_NO_TESTS = r"--(help|version|listTests|showConfig|clearCache|init|merge-reports.*)|bench|list|init"
_RECURSIVE = {"workspaces", "-r", "--recursive", "recursive", "--filter", "-F", "lerna"}
_FAILURE_MARK = "SPIKE_FAILURE_MARK"


def main(results: str, request_file: str, node: str, *given: str) -> NoReturn:
    request = json.loads(Path(request_file).read_bytes())
    report = Path(results, f"{os.getpid()}.json")
    program, position = _program(given)
    head, arguments = [node, *given[:position]], list(given[position:])
    if program not in ("jest", "vitest", "mocha", "node") or any(re.fullmatch(_RUNS_NO_TESTS, it) for it in arguments):
        del os.environ["SPIKE_REPORTING"]  # this may be on its way to a runner
        _start_other(program, head, arguments, report, Path(request_file).with_name("node"))
    os.environ |= {"SPIKE_REQUEST": request_file, "SPIKE_RESULTS": str(report), "SPIKE_GIVEN": json.dumps(arguments)}
    if request["files"] == {}:
        _leave_out()
    if request["watch"]:
        probe = json.dumps(str(_SCRIPTS / "coverage.cjs"), ensure_ascii=False)
        os.environ["NODE_OPTIONS"] = f"{os.environ.get('NODE_OPTIONS', '')} --require {probe}"
    if program == "node":
        command = [*head, *_node_reporters([*head, *arguments]), *_narrowed(program, arguments, request)]
    else:
        end = arguments.index("--") if "--" in arguments else len(arguments)
        command = [*head, *_runner_arguments(program, arguments[:end], request), *arguments[end:]]
    report.touch()
    if _FAILURE_MARK not in os.environ or request["stop_at_failure"]:
        os.execv(node, command)
    code = _exit_code(command)
    if code and b'"outcome":"failed"' in report.read_bytes():
        Path(os.environ[_FAILURE_MARK]).touch()
        code = 0
    sys.exit(code)


def _leave_out() -> NoReturn:
    """This suite has none of the selected tests."""
    Path(os.environ["SPIKE_RESULTS"]).write_text("[]", encoding="ascii")
    sys.exit(0)


def _program(given: tuple[str, ...]) -> tuple[str, int]:
    """What `node` is asked to run, and where the arguments of that start. `node --test` is called "node"."""
    for position, word in enumerate(given):
        if word == "--test":
            return "node", position + 1
        is_option = word.startswith("-") or (position > 0 and re.fullmatch(_TAKES_A_VALUE, given[position - 1]))
        if not is_option and not re.search(r"/tsx(/dist/cli\.mjs)?$", word):
            found = re.search(_PROGRAM, word)
            return found[1] if found else "", position + 1
    return "", 0


def _start_other(program: str, head: list[str], arguments: list[str], report: Path, shim: Path) -> NoReturn:
    if program == "yarn":
        # Yarn puts a `node` of its own first on PATH, which starts process.execPath.
        preload = report.with_suffix(".cjs")
        preload.write_text(f"process.execPath = {json.dumps(str(shim))};\n", encoding="utf-8")
        head = [head[0], "--require", str(preload), *head[1:]]
    is_recursive = program and _RECURSIVE & {program, *(word.partition("=")[0] for word in arguments)}
    if not is_recursive or _FAILURE_MARK in os.environ:
        os.execv(head[0], [*head, *arguments])
    # A recursive run stops at the first package that fails, so one known failure would hide every later test.
    # The runners therefore leave a mark and succeed, and the run as a whole fails here.
    mark = report.with_suffix(".failed")
    os.environ[_FAILURE_MARK] = str(mark)
    sys.exit(_exit_code([*head, *arguments]) or int(mark.exists()))


def _exit_code(command: list[str]) -> int:
    code = subprocess.call(command, close_fds=False)
    return code if code >= 0 else 128 - code


def _node_reporters(command: list[str]) -> list[str]:
    """Reporters pair up with destinations in order, and only a lone one may do without."""
    given = [word.partition("=")[0] for word in (*os.environ.get("NODE_OPTIONS", "").split(), *command)]
    options = [f"--test-reporter={(_SCRIPTS / 'node_test.mjs').as_uri()}", "--test-reporter-destination=stdout"]
    options.append(f"--require={_SCRIPTS / 'node_entry.cjs'}")
    if "--test-reporter" not in given:
        options.append("--test-reporter=spec")
    if "--test-reporter-destination" in given:
        return options
    # A lone reporter of the command's own comes either before or after ours.
    is_earlier = "--test-reporter" in given[: given.index("--test")]
    options.insert(0 if is_earlier else len(options), "--test-reporter-destination=stdout")
    return options


def _runner_arguments(program: str, given: list[str], request: dict[str, Any]) -> list[str]:
    if program == "mocha":
        return [*given, "--require", str(_SCRIPTS / "mocha.cjs")]
    # The command's own --bail would let a known failure hide later tests.
    given = _without(given, r"--bail(=.*)?|-b", r"\d+|true")
    added = [f"--bail={int(request['stop_at_failure'])}"] if program == "jest" or request["stop_at_failure"] else []
    if files := request["files"]:
        # A threshold of coverage would fail any narrowed run.
        given = _narrowed(
            program, _without(given, r"--(coverage|collectCoverage)(=.*)?|--coverage\..*", "true"), request
        )
        given = _without(given, r"--pass-?[wW]ith-?[nN]o-?[tT]ests(=.*)?", "true")
        added += ["--passWithNoTests=true", "--coverage=false" if program == "jest" else "--coverage.enabled=false"]
        if all(files.values()) and not any(re.match(r"-t\b|--test-?[nN]ame", word) for word in given):
            titles = (re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", title) for chosen in files.values() for title in chosen)
            added.append(f"--testNamePattern=(^| )({'|'.join(titles).replace(' > ', '( | > )')}) *$")
    option, script = ("--reporters", "jest.cjs") if program == "jest" else ("--reporter", "vitest.mjs")
    visible = [] if any(word.startswith(option) for word in given) else [f"{option}=default"]
    return [*given, *added, *visible, f"{option}={_SCRIPTS / script}"]


def _without(words: list[str], option: str, value: str) -> list[str]:
    dropped = {at for at, word in enumerate(words) if re.fullmatch(option, word)}
    dropped |= {at for at, word in enumerate(words) if at - 1 in dropped and re.fullmatch(value, word)}
    return [word for at, word in enumerate(words) if at not in dropped]


def _narrowed(program: str, given: list[str], request: dict[str, Any]) -> list[str]:
    """The chosen files in place of the command's own paths. Where those cannot be told from options, all of them."""
    bare = [at for at, word in enumerate(given) if not word.startswith("-") and word not in ("run", "watch")]
    own = [at for at in bare if not (at and re.fullmatch(_TAKES_A_VALUE, given[at - 1]))]
    paths = [os.path.abspath(given[at]) for at in own]
    may_be_value = any(
        at and given[at - 1][:1] == "-" and not re.fullmatch(_TAKES_NO_VALUE, given[at - 1]) for at in own
    )
    are_paths = all(os.path.exists(path) or (program == "node" and "*" in path and "{" not in path) for path in paths)
    if not request["files"] or may_be_value or not are_paths:
        return given
    paths = paths or ([os.getcwd()] if program == "node" else [""])
    files = [file for file in request["files"] if any(_is_below(file, path, program) for path in paths)]
    if not files:
        _leave_out()
    if program == "node" and re.search(r"[[*?{]", "".join(files)):
        return given  # Node 20 takes such a path as it is, and later versions as a pattern
    if program == "jest" and "--runTestsByPath" not in given:
        files = [re.sub(r"[^\w/-]", ".", file) + "$" for file in files]
    kept = [word for at, word in enumerate(given) if at not in own]
    # An option of jest's can take several values, so nothing may follow one.
    return [*files, *kept] if program == "jest" else [*kept, *files]


def _is_below(file: str, path: str, program: str) -> bool:
    """To jest and vitest a path is a filter, which any part of a file's path can match."""
    if program != "node":
        return not path or os.path.relpath(path).strip(".") in file
    return f"{file}/".startswith(f"{path}/") or fnmatch(file, path.replace("**/", ""))


if __name__ == "__main__":
    main(*sys.argv[1:])
