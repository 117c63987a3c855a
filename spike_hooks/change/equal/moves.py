"""Top-level definitions go to the file in which the patch has them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from spike_hooks.change.equal.doubts import FOR_RUNNER, doubt, fragments, is_replaced, references
from spike_hooks.change.equal.guesses import Candidate, gone_and_come, matches
from spike_hooks.change.equal.imports import spelled
from spike_hooks.change.equal.module import Definition, Import, Meaning, Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.placement import as_in_patch, before, below_imports
from spike_hooks.change.equal.rewrite import Impossible, Replacement, Rewrite, Status, Text
from spike_hooks.project.paths import is_test_module


class _Move(NamedTuple):
    old: Candidate
    new: Candidate
    before: Definition
    after: Definition
    target: Module  # the base's version of the file that it goes to

    @property
    def status(self) -> Status:
        return "equal", f"moved from {self.old.module.path} to {self.new.module.path}, unchanged"


@dataclass
class _Plan:
    """All that one move takes."""

    doubt: str = ""
    imports: list[tuple[Module, Import, Module, Node | None]] = field(default_factory=list)  # from where, to where
    dropped: list[tuple[Module, Import]] = field(default_factory=list)
    respelled: list[tuple[Module, Node, bytes]] = field(default_factory=list)


def move_definitions(rewrite: Rewrite) -> None:
    moves = {Meaning(move.old.module.path, move.old.name.text): move for move in _guesses(rewrite)}
    rewrite.base.search(word for _, name in moves for word in (name, *fragments(name)))
    plans: dict[Meaning, _Plan] = {}
    # A move that is called off may be one that another counted on.
    while len(plans) < len(moves):
        planner, plans = _Planner(rewrite, {**moves}), {}
        for key, move in [*moves.items()]:
            try:
                plans[key] = planner.plan(move)
            except Impossible as error:
                plans.clear()
                del moves[key]
                if why := str(error):
                    rewrite.must_read(move.new.module, move.new.name, f"moved from {key.path}, but {why}")
    ordered = sorted(moves, key=lambda key: moves[key].new.name.start)
    rewrite.apply(_replacements(rewrite, [(moves[key], plans[key]) for key in ordered]))


def _guesses(rewrite: Rewrite) -> Iterator[_Move]:
    old_path = {new: old for old, new in rewrite.new_path.items()}
    by_name: defaultdict[str, tuple[list[Candidate], list[Candidate]]] = defaultdict(lambda: ([], []))
    for sides in gone_and_come(rewrite):
        for side, candidates in enumerate(sides):
            for candidate in candidates:
                by_name[candidate.name.text][side].append(candidate)
    for old, new in (guess for gone, come in by_name.values() for guess in matches(gone, come)):
        was, now = (it.module.sole_definition(it.module.top[it.name.text]) for it in (old, new))
        if not was or not now or was.is_default_export or now.is_default_export:
            continue
        is_plain = was.statement.parent is old.module.root and not now.statement.indent
        path = old_path[new.module.path]
        is_helper = rewrite.base.class_of(old.module.path) != "test" or len(old.occurrences) > 1
        if is_plain and (is_helper or _is_test(old, new)) and (target := rewrite.module_or_empty(path)):
            yield _Move(old, new, was, now, target)


def _is_test(old: Candidate, new: Candidate) -> bool:
    """One that its runner finds in both places. A fixture is none: where it stands decides what it applies to."""
    return old.name.text.lower().startswith("test") and all(is_test_module(it.module.path) for it in (old, new))


def _set_up_differs(move: _Move) -> bool:
    """Whether other fixtures or marks may apply to a test in its new place."""
    modules = (move.old.module, move.new.module)
    parameters = {
        it.text for it in move.before.statement.walk() if it.parent.type.endswith(("parameter", "parameters"))
    }
    defined = (name for module in modules for name, it in module.top.items() if module.sole_definition(it))
    is_set_up = any(name in parameters or re.match(FOR_RUNNER, name) for name in defined)
    is_marked = any(word in module.spelled for module in modules for word in ("autouse", "usefixtures"))
    return is_set_up or is_marked or len({posixpath.dirname(module.path) for module in modules}) > 1


class _Planner:
    def __init__(self, rewrite: Rewrite, moves: Mapping[Meaning, _Move]) -> None:
        self._rewrite = rewrite
        self._moves = moves
        self._leaving = {move.before.statement for move in moves.values()}
        self._arriving = {(it.new.module.path, name) for it in moves.values() for name in ("", it.new.name.text)}

    def _later(self, meaning: Meaning | None) -> Meaning | None:
        """What the patch must call something of the base."""
        if move := meaning and self._moves.get(meaning):
            return Meaning(move.new.module.path, move.new.name.text)
        return meaning and meaning._replace(path=self._rewrite.new_path.get(meaning.path, meaning.path))

    def plan(self, move: _Move) -> _Plan:
        source, name, plan = move.old.module, move.old.name.text, _Plan()
        taken = move.target.top.get(name)
        if taken and move.target.meaning(taken.occurrences[0]) != (source.path, name):
            raise Impossible("its name is taken here")
        for variable in dict.fromkeys(self._free_variables(move)):
            self._supply(move, variable, plan)
        counterpart = self._rewrite.counterpart(source.path)
        kept = counterpart and counterpart.top.get(name)
        old_path_works = bool(kept and kept.bindings and counterpart and counterpart.can_be_imported(kept.bindings[0]))
        uses = [use for use in move.old.occurrences if [*use.ancestors()][-1] not in self._leaving]
        self._redirect(move, source, uses, None, plan, is_needed=bool(uses))
        for module, token in references(source, name) if source.can_be_imported(move.old.name) else ():
            item = module.import_of.get(token)
            nodes = module.variable_of[item.bound].uses if item and item.bound else [] if item else [token.parent]
            self._redirect(move, module, nodes, item, plan, is_needed=not old_path_works)
        if _is_test(move.old, move.new):
            plan.doubt = plan.doubt or ("other fixtures may apply to it here" if _set_up_differs(move) else "")
            return plan
        unseen = source.reflection(move.old.name) if old_path_works else doubt(source, move.old.name)
        plan.doubt = (
            plan.doubt or self._depends_on_place(move) or unseen or source.introspection(move.old.name, is_moved=True)
        )
        return plan

    def _depends_on_place(self, move: _Move) -> str:
        source, statement = move.old.module, move.before.statement
        is_relative = any(it.source.startswith(".") and statement.holds(it.node) for it in source.imports)
        if is_relative and posixpath.dirname(source.path) != posixpath.dirname(move.new.module.path):
            return "its relative import means something else here"
        if is_replaced(source, move.old.name.text):
            return "other code assigns to it"
        return "" if source.is_quiet(statement) else "its definition runs code, now at another time"

    def _free_variables(self, move: _Move) -> Iterator[Variable]:
        source = move.old.module
        for node in move.before.statement.walk(None if move.new.module.evaluates_types else source.is_unread):
            variable = source.variable_of.get(node)
            if variable and variable.scope is source.root and variable.name != move.old.name.text:
                yield variable

    def _supply(self, move: _Move, variable: Variable, plan: _Plan) -> None:
        """See to it that a name which the definition uses means the same in its new place."""
        source, patched = move.old.module, move.new.module
        meaning = source.meaning(variable.occurrences[0])
        there, present = patched.top.get(variable.name), move.target.top.get(variable.name)
        if there is None:
            raise Impossible
        is_own = meaning == (source.path, variable.name) and variable.bindings
        is_rebound = source.is_rebound(variable) or (is_own and is_replaced(source, variable.name))
        if (is_rebound and not patched.has_live_imports) or patched.meaning(there.occurrences[0]) != self._later(
            meaning
        ):
            plan.doubt = f"`{variable.name}` means something else here"
        is_coming = meaning and meaning in self._moves and self._moves[meaning].new.module is patched
        if present and present.bindings and move.target.meaning(present.bindings[0]) != meaning and not plan.doubt:
            raise Impossible
        if there.bindings and not is_coming and not (present and present.bindings):
            item = patched.import_of.get(there.bindings[0])
            if not item or plan.doubt or item.statement.parent is not patched.root or not self._exists(patched, item):
                raise Impossible(plan.doubt)
            plan.imports.append((patched, item, move.target, None))

    def _exists(self, patched: Module, item: Import) -> bool:
        """Whether an import of the patch will work in the base."""
        path, name = patched.target(item, patched.tree)
        if not path or (path, name) in self._arriving:
            return True
        module = self._rewrite.base.module(path)
        variable = module and module.top.get(name)
        if module and variable and variable.bindings:
            return module.can_be_imported(variable.bindings[0])
        return bool(module) and not name

    def _redirect(
        self, move: _Move, module: Module, uses: list[Node], item: Import | None, plan: _Plan, is_needed: bool
    ) -> None:
        """Have a file of the base get at the definition as the patch's version of it does."""
        patched = self._rewrite.counterpart(module.path)
        found = patched and _spelling(patched, Meaning(move.new.module.path, move.new.name.text), item)
        if not patched or not found:
            if is_needed:
                raise Impossible
            return
        expression, link = found
        taken = module.top.get(link.bound.text) if link and link.bound else None
        if link and (not taken or taken.bindings == [item.bound if item else move.old.name]):
            self._add_import(move, module, patched, link, plan, item)
        elif (
            link
            and taken
            and self._later(module.meaning(taken.occurrences[0])) != patched.meaning(link.bound or link.node)
        ):
            raise Impossible
        plan.dropped += [(module, item)] if item else []
        plan.respelled += [(module, use, expression.source) for use in uses if use.source != expression.source]
        self._rewrite.explain(patched, [expression.range], move.status)

    def _add_import(
        self, move: _Move, module: Module, patched: Module, link: Import, plan: _Plan, old: Import | None
    ) -> None:
        if not self._exists(patched, link):
            raise Impossible
        plan.imports.append((patched, link, module, old and old.statement))
        was_loaded = any(module.target(it, module.tree).path == move.target.path for it in module.imports)
        if not was_loaded and patched.import_acts(link):
            plan.doubt = f"{patched.path} now loads this file, which does something as it loads"


def _spelling(module: Module, meaning: Meaning, like: Import | None) -> tuple[Node, Import | None] | None:
    """An expression with this meaning, and the import that it rests on."""
    for token in module.spelled.get(meaning.name, ()):
        item = module.import_of.get(token)
        if item and module.followed(module.target(item, module.tree)) == meaning:
            if bool(item.bound) == bool(not like or like.bound):
                return item.bound or item.node, item
        elif module.meaning(node := module.attribute_of(token) or token) == meaning:
            root = module.variable_of[next(inner for inner in node.walk() if not inner.children)]
            return node, module.import_of.get(root.bindings[-1])
    return None


def _replacements(rewrite: Rewrite, moves: list[tuple[_Move, _Plan]]) -> Iterator[Replacement]:
    leaving = {move.before.statement for move, _ in moves}
    imported: set[tuple[str, Import]] = set()
    dropped: defaultdict[Module, dict[Import, Status]] = defaultdict(dict)
    for move, plan in moves:
        for patched, item, module, beside in plan.imports:
            if (module.path, item) not in imported:
                imported.add((module.path, item))
                text = spelled(patched, [item])
                placed = before(beside, text) if beside else (below_imports(module), Text(b"\n%s\n" % text))
                yield Replacement(module.path, *placed, move.status)
                rewrite.explain(patched, [item.statement.range], move.status)
        for module, item in plan.dropped:
            dropped[module][item] = move.status
        for module, node, spelling in plan.respelled:
            if [*node.ancestors()][-1] not in leaving:
                yield Replacement(module.path, node.range, Text(spelling), move.status)
    for module, items in dropped.items():
        status = next(iter(items.values()))
        yield from (Replacement(module.path, place, Text(b""), status) for place in module.without_imports(items))
    for move, plan in moves:
        yield from _carried(rewrite, move)
        if plan.doubt:
            rewrite.must_read(move.new.module, move.new.name, f"moved from {move.old.module.path}, and {plan.doubt}")


def _carried(rewrite: Rewrite, move: _Move) -> Iterator[Replacement]:
    source, statement = move.old.module, move.before.statement
    place = as_in_patch(move.target, move.new.module, move.after.statement)
    is_exported = move.after.statement.type == "export_statement" and statement.type != "export_statement"
    for text in (Text(b"\nexport " if is_exported else b"\n"), rewrite.text(source, *statement.range), Text(b"\n")):
        yield Replacement(move.target.path, place, text, move.status)
    yield Replacement(source.path, statement.range, Text(b""), move.status)
    rewrite.explain(move.new.module, [move.after.statement.range], move.status)
