"""Runs inside the project's Python: follows each test's calls into the project, and forks to try an edge of one.

The fork makes the call with the other argument, reports what came of it, and ends. The test itself goes on unchanged.
"""

# This is copied beside a checkout, and the project's Python may be as old as 3.8.
from __future__ import annotations

import dis
import inspect
import os
import re
import signal
import sys
import traceback
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from spike_hooks.trials.edges.spike_outside import Outside
    from spike_hooks.trials.edges.spike_values import Arguments, text_of
    from spike_hooks.trials.runners.python.spike_run import Run
else:
    from spike_outside import Outside
    from spike_values import Arguments, text_of

_MOST_CALLS = 200  # of one test
_SECONDS = 1.0  # for one edge
_LONGEST_ERROR = 1000
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_CONSTRUCTORS = ("__init__", "__new__")
# Python chooses the arguments of the other special methods.
_IMPLICIT = r"__(?!(init|new|call|contains|[gs]etitem)__)\w+__"
_ACCIDENTS = (TypeError, AttributeError, LookupError, ZeroDivisionError, NameError, StopIteration)
_ACCIDENTAL_VALUES = r"to unpack|empty sequence|is empty|not be zero|not in list|not found|math domain|positive input"


class _Call:
    def __init__(self, frame: FrameType, path: str, name: str, number: int) -> None:
        self.path = path
        self.key: list[Any] = [name, number]
        self.arguments = Arguments(frame)
        # A generator that goes on has its first frame again, and no new arguments.
        self.takes_edges = frame.f_trace is None and not re.fullmatch(_IMPLICIT, frame.f_code.co_name)
        self.edges = [edge for edge, _ in self.arguments.edges()] if self.takes_edges else []
        self.given = list(self.arguments.given()) if self.takes_edges else []
        self.ran: dict[tuple[str, int], None] = {}
        self.error: BaseException | None = None
        self.text = ""

    def uses(self, made: object) -> bool:
        return any(value is made for value in (self.arguments.receiver, *self.arguments.values.values()))


class EdgeTrial:
    def __init__(self, run: Run, test_files: list[str], changed_lines: list[list[Any]], tried: list[list[Any]]) -> None:
        self._run, self._write = run, run.write
        self._test_files = set(test_files)
        self._changed = {(path, line) for path, line in changed_lines}
        self._changed_files = {path for path, _ in changed_lines}
        self._tried = tried
        self._path_of = lru_cache(maxsize=None)(lambda file: run.relative(os.path.normpath(file)))
        self._edge: list[Any] | None = None  # in a fork
        self._type_name = ""
        self._begin("")
        self._outside = Outside(os.path.dirname(os.path.dirname(run.checkout)), run.scratch, self._on_reach)
        self._progress, run.progress = run.progress, self._on_progress  # type: ignore[method-assign]

    def _begin(self, test: str) -> None:
        self._test = test
        self._calls: list[_Call] = []
        self._current: _Call | None = None
        self._numbers: Counter[str] = Counter()
        self._made: dict[int, Arguments] = {}
        self._has_reached_out = False

    def _on_reach(self) -> None:
        if self._edge:
            os._exit(0)
        self._has_reached_out = True

    def _on_progress(self, test: str, is_running: bool) -> None:
        sys.settrace(None)
        self._progress(test, is_running)
        if is_running:
            self._begin(test)
            sys.settrace(self._on_call)
        elif not self._tried:
            is_safe = not self._has_reached_out and not self._outside.is_held()
            given = {(call.key[0], *edge) for call in self._calls for edge in call.given}
            self._write("edges", possible=self._possible() if is_safe else [], given=list(given))

    def _possible(self) -> list[list[Any]]:
        """For each edge of a function, the call that runs the most changed lines."""
        reaching = [call for call in self._calls if call.ran]
        pairs = [(call, call) for call in reaching]
        for call in self._calls:
            if call.arguments.code.co_name in _CONSTRUCTORS:
                users = (later for later in reaching if later is not call and later.uses(call.arguments.receiver))
                pairs += [(call, user) for user in users]
        best: dict[object, list[Any]] = {}
        for call, until in sorted(pairs, key=lambda pair: -len(pair[1].ran)):
            for edge in call.edges:
                fields = [self._test, call.path, [call.key[0], *edge], call.key, until.key]
                best.setdefault((call.key[0], until.key[0], edge), fields)
        return list(best.values())

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        # Not by `f_code`, which is an audited event, and which has no file for the `__init__` of a dataclass.
        path = self._path_of(str(frame.f_globals.get("__file__")))
        if self._current or not path:
            return self._on_line if path in self._changed_files else None
        if path in self._test_files or len(self._calls) >= _MOST_CALLS or not self._is_called_by_a_test(frame):
            return None
        name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
        if frame.f_code.co_filename.startswith("<"):
            name = f"{type(frame.f_locals.get('self')).__qualname__}.{frame.f_code.co_name}"
        self._enter(_Call(frame, path, name, self._numbers[name]), frame)
        return self._on_outermost

    def _is_called_by_a_test(self, frame: FrameType) -> bool:
        caller = frame.f_back
        # A test hands a coroutine to `asyncio.run`, and the loop makes the call.
        is_handed_over = False
        while caller and str(caller.f_globals.get("__name__")).startswith("asyncio."):
            task = caller.f_locals.get("future") if caller.f_code.co_name == "run_until_complete" else None
            is_handed_over |= getattr(getattr(task, "_coro", None), "cr_frame", None) is frame
            caller = caller.f_back
        is_direct = is_handed_over or caller is frame.f_back
        return bool(caller and is_direct and self._path_of(caller.f_code.co_filename) in self._test_files)

    def _enter(self, call: _Call, frame: FrameType) -> None:
        self._numbers[call.key[0]] += 1
        self._calls.append(call)
        substitute = None if self._edge else self._fork_for_each_edge(call)
        call.arguments.values.update(substitute or {})
        if self._edge and call.key == self._edge[-1]:
            try:
                call.text = call.arguments.as_call(self._made)
            except Exception:
                os._exit(0)
        if frame.f_code.co_name == "__init__":
            self._made.setdefault(id(call.arguments.receiver), call.arguments)
        self._current = call
        frame.f_locals.update(substitute or {})  # which takes effect as the tracer returns

    def _fork_for_each_edge(self, call: _Call) -> dict[str, Any] | None:
        """Returns in each fork, with the argument to replace, and then here."""
        for edge in self._tried:
            test, _, (_, *wanted), key, _ = edge
            if test != self._test or key != call.key or self._outside.is_held():
                continue
            for value in (value for found, value in call.arguments.edges() if list(found) == wanted):
                if child := os.fork():
                    with suppress(ChildProcessError):
                        os.waitpid(child, 0)
                    continue
                self._edge, self._type_name = edge, type(value).__name__
                # If the test ends before the call that we wait for, its runner must not go on.
                self._run.write = self._run.progress = lambda *_, **__: os._exit(0)  # type: ignore[method-assign,assignment]
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, _SECONDS)
                return {wanted[0]: value}
        return None

    def _on_line(self, frame: FrameType, event: str, _argument: object) -> Any:
        place = (self._path_of(frame.f_code.co_filename), frame.f_lineno)
        if event == "line" and place in self._changed and self._current:
            self._current.ran[place] = None
        return self._on_line

    def _on_outermost(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._on_line(frame, event, argument)
        call = self._current
        if call and event == "exception":
            call.error = argument[1].with_traceback(argument[2])
        elif call and event == "return":
            instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
            if self._edge and frame.f_code.co_flags & _ASYNC and instruction.startswith(("YIELD", "RESUME")):
                os._exit(0)  # It waits for the event loop, which a fork shares with the test.
            if self._edge and call.key == self._edge[-1]:
                has_returned = argument is not None or instruction.startswith(("RETURN", "YIELD", "RESUME"))
                self._report(call, None if has_returned else call.error, argument)
            self._current = call.error = None
        return self._on_outermost

    def _report(self, call: _Call, error: BaseException | None, value: object) -> NoReturn:
        try:
            ending, ran, places = "returned", list(call.ran), []
            text = f"{type(error).__name__}: {error}".rstrip(": ")[:_LONGEST_ERROR] if error else text_of(value)
            if error and error.__traceback__:
                ending = "crashed" if _is_accident(error, error.__traceback__) else "refused"
                steps = traceback.walk_tb(error.__traceback__)
                places = [(path, line) for frame, line in steps if (path := self._path_of(frame.f_code.co_filename))]
                ran += [place for place in places if place in self._changed][-1:]
            own = rf"{re.escape(self._run.checkout)}|{re.escape(os.environ['TMPDIR'])}(/pytest-of-[^/]+/[^/]+)?"
            call_text, text = (re.sub(own, ".", each) for each in (call.text, text))
            effect = [call_text, ending, text, self._type_name, bool(self._changed.intersection(places[-1:]))]
            self._write("effect", edge=self._edge, effect=effect, ran=ran)
        finally:
            os._exit(0)


def _is_accident(error: BaseException, step: TracebackType) -> bool:
    """As opposed to a `raise` or `assert`, and to a conversion's refusal such as that of `int("")`."""
    while step.tb_next:
        step = step.tb_next
    if dis.opname[step.tb_frame.f_code.co_code[step.tb_lasti]] in ("RAISE_VARARGS", "RERAISE"):
        return False
    return isinstance(error, _ACCIDENTS) or (
        type(error) is ValueError and bool(re.search(_ACCIDENTAL_VALUES, str(error)))
    )
