"""Walks branches and loops, keeping track of the names that *some* path has bound.

A use is faulted only when no path binds it, so every doubt here is settled by adding names.
"""

import ast

from spike_hooks.names.python.facts import (
    CALL,
    CONDITIONAL,
    MAY_LACK_ATTRIBUTE,
    MAY_LACK_GLOBAL,
    RUNS_AS_SCRIPT,
    TYPING,
)
from spike_hooks.names.python.reading import guards, values
from spike_hooks.names.python.reading.expressions import ExpressionWalker

# The names that are live at the end of a branch; None if nothing gets there.
_Exit = set[str] | None


class FlowWalker(ExpressionWalker):
    """A statement goes to the method named after its node, and any other is a bundle of expressions."""

    def run(self, block: list[ast.stmt], flags: int = 0) -> None:
        outer = self.flags
        self.flags |= flags
        for statement in block:
            getattr(self, f"_on_{type(statement).__name__}", self.walk)(statement)
        self.flags = outer

    def _start(self, live: set[str]) -> None:
        self.scope.live, self.scope.is_reachable = set(live), True

    def _exit(self) -> _Exit:
        return self.scope.live if self.scope.is_reachable else None

    def _branch(self, live: set[str], block: list[ast.stmt], flags: int = 0) -> _Exit:
        self._start(live)
        self.run(block, flags)
        return self._exit()

    def _join(self, exits: list[_Exit]) -> None:
        reached = [live for live in exits if live is not None]
        self.scope.is_reachable = bool(reached)
        if reached:
            self.scope.live = set().union(*reached)

    def _on_Return(self, node: ast.stmt) -> None:
        self.walk(node)
        self.scope.is_reachable = False

    _on_Raise = _on_Break = _on_Continue = _on_Return

    def _branch_flags(self, test: ast.expr) -> tuple[int, int]:
        """For the body of an `if`, and for what follows its `else`."""
        is_negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
        subject = test.operand if isinstance(test, ast.UnaryOp) else test
        if self.origin(subject).rpartition(".")[2] == "TYPE_CHECKING":
            return (0, TYPING) if is_negated else (TYPING, 0)
        return (CONDITIONAL, CONDITIONAL) if guards.depends_on_environment(test) else (0, 0)

    def _on_If(self, node: ast.If) -> None:
        before, outer, was_in_main = self.scope.live, self.flags, self.is_in_main_block
        exits = []
        rest: list[ast.stmt] = [node]
        while len(rest) == 1 and isinstance(clause := rest[0], ast.If):  # a loop, since `elif` chains run long
            self._start(before)
            self.walk(clause.test)
            taken, skipped = self._branch_flags(clause.test)
            self.is_in_main_block = was_in_main or guards.is_main_test(clause.test)
            self.dynamics |= RUNS_AS_SCRIPT if self.is_in_main_block else 0
            exits.append(self._branch(before, clause.body, taken))
            self.is_in_main_block = was_in_main
            self.flags |= skipped
            rest = clause.orelse
        exits.append(self._branch(before, rest))
        # After `if sys.platform != "win32": return`, the rest of the block is a branch too.
        self.flags = outer | (self.flags & CONDITIONAL if None in exits else 0)
        self._join(exits)

    def _on_Assert(self, node: ast.Assert) -> None:
        self.walk(node)
        if guards.depends_on_environment(node.test):
            self.flags |= CONDITIONAL

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        scope = self.scope
        before, bindings, uses = set(scope.live), len(scope.history), len(scope.early_uses)
        if isinstance(node, ast.While):
            self.walk(node.test)
        else:
            self.assign(node.target)
        self.run(node.body)
        bound = set(scope.history[bindings:])
        for use in scope.early_uses[uses:]:
            if use.name in bound:
                use.live_in.append(scope)
        live = before | bound
        self._join([live, self._branch(live, node.orelse)])

    _on_While = _loop

    def _on_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.walk(node.iter, node)
        self._loop(node)

    _on_AsyncFor = _on_For

    def _on_With(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            self.walk(item.context_expr)
            if item.optional_vars:
                manager = values.chain(self, item.context_expr)
                enter = "__enter__" if isinstance(node, ast.With) else "__aenter__"
                self.assign(item.optional_vars, manager and manager.then(enter, CALL))
        before, bindings = set(self.scope.live), len(self.scope.history)
        self.run(node.body, guards.with_flags(node))
        # A context manager can swallow an exception from anywhere in its block.
        self._start(before.union(self.scope.history[bindings:]))

    _on_AsyncWith = _on_With

    def _on_Try(self, node: ast.Try | ast.TryStar) -> None:
        scope = self.scope
        before, bindings = set(scope.live), len(scope.history)
        flags = guards.try_flags(node)
        if flags & (MAY_LACK_GLOBAL | MAY_LACK_ATTRIBUTE) and isinstance(node.body[0], ast.Expr):
            self._note_look_up(node.body[0].value)
        self.run(node.body, flags)
        interrupted = before.union(scope.history[bindings:])
        self.run(node.orelse, CONDITIONAL if flags else 0)
        exits = [self._exit()]
        exits += [self._handle(handler, interrupted, CONDITIONAL if flags else 0) for handler in node.handlers]
        if node.finalbody:
            anywhere = before.union(scope.history[bindings:])
            after = self._branch(anywhere, node.finalbody)
            added, deleted = scope.live - anywhere, anywhere - scope.live
            exits = [(live | added) - deleted for live in exits if live is not None and after is not None]
        self._join(exits)

    _on_TryStar = _on_Try

    def _note_look_up(self, node: ast.expr) -> None:
        """`try: name` tests for a name as hasattr does."""
        if isinstance(node, ast.Name):
            self.scope.frame.looked_for.add(node.id)
        elif isinstance(node, ast.Attribute):
            self.look_for(node.value, node.attr)

    def _handle(self, handler: ast.ExceptHandler, live: set[str], flags: int) -> _Exit:
        self._start(live)
        self.walk(handler.type)
        if handler.name:
            self.bind(handler.name, None)
        self.run(handler.body, flags)
        if handler.name:
            self.scope.live.discard(handler.name)
        return self._exit()

    def _on_Match(self, node: ast.Match) -> None:
        self.walk(node.subject)
        self.look_for(node.subject, "*")
        live = self.scope.live
        flags = CONDITIONAL if guards.depends_on_environment(node.subject) else 0
        exits: list[_Exit] = []
        for case in node.cases:
            self._start(live)
            self.walk_all((case.pattern, case.guard))
            live = self.scope.live  # a pattern's captures outlast a guard that fails
            exits.append(self._branch(live, case.body, flags))
        self._join([live, *exits])
