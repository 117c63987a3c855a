"""Runs inside the project's Python: writes a run's events, and sees which changed lines each test runs.

A watched module is compiled with a probe in front of each changed statement. Unlike a tracer, that slows no other
code, and neither disturbs coverage.py nor can be switched off by a test.
"""

# This is copied beside a checkout, and the project's Python may be as old as 3.8.
from __future__ import annotations

import atexit
import json
import linecache
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from types import CodeType, FrameType
    from typing import Any

# Names the run's settings. A runner hides it from its tests: what they start is their own business.
VARIABLE = "SPIKE_RUN"
TEXT_LIMIT = 8000
_CHAIN_LIMIT = 10
_RAN = "__spike_ran__"
_STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
_UNHEARD = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")  # start one without an event
_AUDITED = {"open", "exec", *_STARTS_A_PROCESS}
# These read a file on their caller's behalf.
_READERS = ("pathlib", "codecs", "tokenize", "linecache", "inspect", "fileinput", "pkgutil", "importlib.resources")
_SHOW_SOURCE = ("_pytest", "doctest", "inspect", "hypothesis")  # and never compile it


class Run:
    """One process's part in a run."""

    def __init__(self, settings_file: str) -> None:
        with open(settings_file, "rb") as file:
            settings = json.load(file)
        self.checkout: str = settings["checkout"]
        self.scratch = os.path.dirname(settings_file)
        self.only: dict[str, Any] | None = settings["only"]
        self.edges: dict[str, Any] | None = settings["edges"]
        self.only_lists: bool = settings["only_lists"]
        self.option: str = settings["option"]
        # A warm run pauses here, and may come back with another selection. It is told whether forks would be sound.
        self.when_collected: Callable[[bool], None] | None = None
        # Tests may replace `open`, `os.write` or the whole file system, so take what is needed now.
        self._results = os.open(settings["results"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._progress = os.open(settings["progress"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._write, self._dumps, self._realpath = os.write, json.dumps, os.path.realpath
        self._probes: dict[str, list[list[int]]] = settings["probes"]  # by path: line, column and number
        self._endings = tuple(path.rpartition("/")[2] for path in self._probes)
        self._files = {os.path.join(self.checkout, path) for path in self._probes}
        self._probed: set[CodeType] = set()
        self._ran: dict[int, None] = {}
        self._reads: list[tuple[str, str]] = []
        self._commands: list[str] = []
        self._has_child = False
        self._audit()
        if self._probes:
            self._watch()

    def write(self, event: str, **fields: object) -> None:
        self._write(self._results, self._dumps({"event": event, **fields}).encode() + b"\n")

    def progress(self, test: str, is_running: bool) -> None:
        self._write(self._progress, self._dumps([test, is_running]).encode() + b"\n")

    def begin_edges(self) -> None:
        if self.edges:
            __import__("spike_edges").EdgeTrial(self, **self.edges)

    def leaves_out_suite(self) -> bool:
        """Whether every selected test is another language's. If so, this reports a suite that ran none."""
        if not self.only or self.only["tests"] or self.only["files"]:
            return False
        self.write("start", root="")
        self.write("end", status=0)
        return True

    def relative(self, file: str) -> str:
        """A file's path in the repository; "" for one that is not the project's."""
        is_ours = file.startswith(self.checkout + os.sep) and "site-packages" not in file
        return file[len(self.checkout) + 1 :] if is_ours else ""

    def ranks(self, tests: Collection[str]) -> dict[str, int]:
        """Those of `tests` that are selected, each with its place in the selection."""
        wanted = {test: rank for rank, test in enumerate(self.only["tests"] if self.only else ())}
        # An id that is no test here is a file, a class, or a case whose parameters differ in this tree.
        parts = (test.partition("::") for test in wanted.keys() - tests)
        stems = (file + separator + name.partition("[")[0] for file, separator, name in parts)
        groups = tuple(stem + separator for stem in stems for separator in ("[", "::", "/", "."))
        return {test: wanted.get(test, len(wanted)) for test in tests if test in wanted or test.startswith(groups)}

    def credit(self, test: str) -> dict[str, Any]:
        """Report what has happened since the last call as the work of `test`, or of no test if that is ""."""
        is_unseen = self._has_child or any(module in sys.modules for module in _UNHEARD)
        effects = {"reads": self._reads[:1] if test else self._reads[:], "unseen": is_unseen}
        ran = list(self._ran)
        self._ran.clear()
        if self._probes and (ran or self._reads or is_unseen):
            self.write("ran", id=test, probes=ran, **effects)
        del self._reads[:], self._commands[:]
        self._has_child = False
        # Or only the first test to ask `inspect` for a source would open its file.
        for file in linecache.cache.keys() & self._files:
            linecache.cache.pop(file, None)
        return effects

    def errors(self, error: BaseException) -> list[list[str]]:
        """An exception and its causes, then the last commands that the test started: text, path and statement."""
        chain = [error]
        for link in chain:
            members = getattr(link, "exceptions", ()) if type(link).__name__.endswith("ExceptionGroup") else ()
            causes = [link.__cause__ or link.__context__, *members]
            chain += [cause for cause in causes if cause is not None][: _CHAIN_LIMIT - len(chain)]
        return [self._describe(link) for link in chain] + [[text, "", ""] for text in self._commands[-_CHAIN_LIMIT:]]

    def _describe(self, error: BaseException) -> list[str]:
        import traceback

        text = "".join(traceback.format_exception_only(type(error), error))[:TEXT_LIMIT]
        if type(error).__name__ == "FixtureLookupError":
            text = f"fixture {getattr(error, 'argname', '')!r} not found"
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if path := self.relative(frame.f_code.co_filename):
                return [text, path, linecache.getline(frame.f_code.co_filename, line).strip()]
        return [text, "", ""]

    def _audit(self) -> None:
        # Python calls this on every `id()` and frame lookup, and takes several times longer to call a bound method.
        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _AUDITED:
                self._hear(event, arguments)

        sys.addaudithook(audit)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if path := self._watched(arguments[0]):
                self._note_read(path, sys._getframe(1).f_back)
        elif event == "exec":
            if (path := self._watched(getattr(arguments[0], "co_filename", ""))) and arguments[0] not in self._probed:
                self.write("unprobed", path=path)
        else:
            self._has_child = True
            if event == "subprocess.Popen":
                self._commands.append(f"Command {arguments[1]!r}"[:TEXT_LIMIT])

    def _note_read(self, path: str, frame: FrameType | None) -> None:
        *helpers, (module, file) = _callers(frame)
        if reader := self.relative(file):
            self._reads.append((path, reader))
        if "inspect" in dict(helpers) and not module.startswith(_SHOW_SOURCE):
            self.write("source", path=path, reader=reader)

    def _watched(self, file: object) -> str:
        name = os.fsdecode(file) if isinstance(file, (str, bytes, os.PathLike)) else ""
        path = self.relative(self._realpath(name)) if name.endswith(self._endings) and "\0" not in name else ""
        return path if path in self._probes else ""

    def _watch(self) -> None:
        setattr(sys.modules["builtins"], _RAN, self._ran)
        for module in list(sys.modules.values()):
            if type(module) is type(sys) and (path := self._watched(vars(module).get("__file__"))):
                self.write("unprobed", path=path)
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            # A subclass may rewrite the source in its own way.
            path = self._watched(loader.path) if type(loader) is SourceFileLoader else ""
            code = _compile(loader.get_data(loader.path), loader.path, self._probes[path]) if path else None
            if code:
                self._probed.add(code)
            return code or usual(loader, fullname)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
        atexit.register(self.credit, "")


def _callers(frame: FrameType | None) -> Iterator[tuple[str, str]]:
    """Modules and their files, up to the one whose own code asked for a file to be opened."""
    while frame:
        yield (module := str(frame.f_globals.get("__name__"))), frame.f_code.co_filename
        # `inspect.stack` reads source too, but only for context.
        if not f"{module}.".startswith(tuple(f"{it}." for it in _READERS)) or frame.f_code.co_name == "getframeinfo":
            return
        frame = frame.f_back
    yield "", ""


def _compile(source: bytes, file: str, probes: list[list[int]]) -> CodeType | None:
    """None if some probe has no statement, as when the file was rewritten after we had read it."""
    import ast

    waiting = {(line, column): number for line, column, number in probes}
    try:
        blocks: list[Any] = [tree := ast.parse(source, file)]
    except SyntaxError:
        return None
    for block in blocks:
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            children = getattr(block, field, [])
            blocks += children
            for index, child in reversed(list(enumerate(children))):
                if isinstance(child, ast.stmt) and (child.lineno, child.col_offset) in waiting:
                    probe = ast.parse(f"{_RAN}[{waiting.pop((child.lineno, child.col_offset))}] = None").body[0]
                    line = min(node.lineno for node in (child, *getattr(child, "decorator_list", ())))
                    children.insert(index, ast.increment_lineno(probe, line - 1))
    return None if waiting or not probes else compile(tree, file, "exec", dont_inherit=True)


def child_output(error: BaseException) -> str:
    """The error output of the processes that a failed test holds on to."""
    import traceback

    held = (value for frame, _ in traceback.walk_tb(error.__traceback__) for value in frame.f_locals.values())
    results = [value for value in (error, *held) if type(value).__name__ in ("CompletedProcess", "CalledProcessError")]
    return "\n".join(os.fsdecode(getattr(result, "stderr", None) or "")[-TEXT_LIMIT:] for result in results)


_runs: list[Run] = []


def start(settings_file: str) -> Run:
    if not _runs:
        _runs.append(Run(settings_file))
        __import__("spike_unittest").install(_runs[0])
        _runs[0].begin_edges()
    return _runs[0]


if os.path.isfile(os.environ.get(VARIABLE, "")):
    start(os.environ[VARIABLE])
    if "SPIKE_WARM" in os.environ:
        __import__("spike_warm").install(_runs[0])
