"""Variables take the names that the patch gives them: top-level ones, and locals."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spike_hooks.change.equal.doubts import FOR_RUNNER, can_follow, doubt, fragments, references, unseen_use
from spike_hooks.change.equal.guesses import Candidate, gone_and_come, matches
from spike_hooks.change.equal.module import Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Replacement, Rewrite, Status, Text

Respelling = tuple[Module, Node, str]

_MOVED_AND_RENAMED = 0.7  # how alike two definitions in different files must be


class Renames:
    """Some that are checked against one state of the base, and made together."""

    def __init__(self, rewrite: Rewrite, guesses: Sequence[tuple[Candidate, Candidate]] = ()) -> None:
        self._rewrite = rewrite
        self._replacements: dict[Node, Replacement] = {}
        self._claims: defaultdict[tuple[Module, str], list[Variable]] = defaultdict(list)
        names = {candidate.name.text for guess in guesses for candidate in guess}
        for tree in (rewrite.base, rewrite.patch):
            tree.search(names.union(*map(fragments, names)))

    def variable(self, module: Module, variable: Variable, name: str) -> list[Respelling] | None:
        """None if it cannot have that name."""
        scope, claims = variable.scope, self._claims[module, name]
        is_claimed = any(it.scope.holds(scope) or scope.holds(it.scope) for it in claims if it is not variable)
        claims.append(variable)
        # In a class, `x = x` reads the global that it goes on to hide.
        is_hidden = scope is module.root and not module.variable_of.keys().isdisjoint(module.members(variable.name))
        edits = [module.respelled(token, name) for token in variable.occurrences]
        if not module.is_free(name, scope) or is_claimed or is_hidden or not all(edits):
            return None
        return [(module, *edit) for edit in edits if edit]

    def add(self, edits: Sequence[Respelling], old: Candidate, new: Candidate, why_listed: str) -> None:
        status: Status = ("equal", _sentence(old, new))
        for module, node, text in edits:
            self._replacements[node] = Replacement(module.path, node.range, Text(text.encode()), status)
        self._rewrite.explain(new.module, [token.range for token in new.occurrences], status)
        if why_listed:
            self.list_once(old, new, why_listed)

    def add_shared(self, edits: Sequence[Respelling], old: Candidate, new: Candidate, why_listed: str = "") -> None:
        """Of a name that other files and strings may hold."""
        strings = [*self._strings(old.name.text, new.name.text)]
        tokens = [it for module in {edit[0] for edit in (*edits, *strings)} for it in self._in_patch(module, new)]
        for module, token in tokens:
            self._rewrite.explain(module, [token.range], ("equal", _sentence(old, new)))
        is_exported = any(module.re_exports(node) for module, node, _ in edits)
        why_listed = (
            why_listed
            or ("it is public" if is_exported else "")
            or doubt(old.module, old.name, {node for _, node, _ in strings})
            or _means_more(new)
            or unseen_use(new.module, new.name, {token for module, token in tokens if can_follow(module, token)})
            or old.module.introspection(old.name, is_moved=False)
        )
        self.add([*edits, *strings], old, new, why_listed)

    def list_once(self, old: Candidate, new: Candidate, why: str) -> None:
        self._rewrite.must_read(new.module, new.name, f"{_sentence(old, new)}, and {why}")

    def _in_patch(self, module: Module, new: Candidate) -> list[tuple[Module, Node]]:
        patched = self._rewrite.counterpart(module.path)
        return [(patched, token) for token in patched.spelled.get(new.name.text, ())] if patched else []

    def _strings(self, old: str, new: str) -> Iterator[Respelling]:
        """Those that the patch has with the new name."""
        for module in self._rewrite.base.modules_using(old):
            patched = self._rewrite.counterpart(module.path)
            wanted = {string.text for string in patched.strings_with(new)} if patched else ()
            for string in module.strings_with(old):
                text = re.sub(rf"\b{re.escape(old)}\b", new, string.text)
                if text in wanted and can_follow(module, string):
                    yield module, string, text

    def apply(self) -> None:
        self._rewrite.apply(self._replacements.values())


def _sentence(old: Candidate, new: Candidate) -> str:
    return f"`{old.name.text}` renamed to `{new.name.text}`"


def _means_more(new: Candidate) -> str:
    """The language, a runner or code that takes any object may call something for its name alone."""
    module, name = new.module, new.name.text
    is_for_runner = module.tree.class_of(module.path) == "test" and re.match(f"{FOR_RUNNER}|test", name)
    is_special = (
        name.endswith("__") or is_for_runner or (module.is_member(new.name) and not module.is_private(new.name))
    )
    return "other code may look for the new name" if is_special else ""


def rename_top_level(rewrite: Rewrite) -> None:
    files = gone_and_come(rewrite)
    gone_names, new_names = ({it.name.text for file in files for it in file[side]} for side in (0, 1))
    guesses, left_over = [], (list[Candidate](), list[Candidate]())
    for gone, come in files:
        # What has its name elsewhere has moved.
        gone = [it for it in gone if it.name.text not in new_names and is_renamable(rewrite, it)]
        come = [it for it in come if it.name.text not in gone_names]
        found = matches(gone, come)
        guesses += found
        for side, candidates in enumerate((gone, come)):
            taken = {guess[side].name for guess in found}
            left_over[side].extend(it for it in candidates if it.name not in taken and it.name.field == "name")
    guesses += matches(*left_over, least=_MOVED_AND_RENAMED)
    renames = Renames(rewrite, guesses)
    for gone_name, new_name in guesses:
        edits = _top_level_edits(rewrite, renames, gone_name, new_name.name.text)
        if edits is None:
            renames.list_once(gone_name, new_name, "the new name is taken, or not every use follows")
        else:
            renames.add_shared(edits, gone_name, new_name)
    renames.apply()


def is_renamable(rewrite: Rewrite, gone: Candidate) -> bool:
    """A runner finds tests and fixtures by name, and other rules speak for those."""
    is_found = rewrite.base.class_of(gone.module.path) == "test" and len(gone.occurrences) == 1
    counterpart = rewrite.counterpart(gone.module.path)
    variable = counterpart.top.get(gone.name.text) if counterpart and not gone.module.is_member(gone.name) else None
    return not is_found and not (variable and variable.bindings)


def _top_level_edits(rewrite: Rewrite, renames: Renames, old: Candidate, name: str) -> list[Respelling] | None:
    edits = renames.variable(old.module, old.module.top[old.name.text], name)
    for module, token in references(old.module, old.name.text) if old.module.can_be_imported(old.name) else ():
        variable = module.variable_of.get(token)
        more = renames.variable(module, variable, name) if variable else [(module, token, name)]
        if edits is None or more is None or module.path not in rewrite.new_path:
            return None
        edits += more
    return edits


def _locals(module: Module) -> dict[tuple[str, ...], list[Variable]]:
    found = defaultdict(list)
    for variable in module.variables:
        if variable.scope is not module.root and not module.is_member(variable.bindings[0]):
            found[module.owner(variable.scope)].append(variable)
    return found


def _candidates(module: Module, variables: Iterable[Variable]) -> list[Candidate]:
    return [Candidate(module, variable.bindings[0], variable.occurrences) for variable in variables]


def rename_locals(rewrite: Rewrite) -> None:
    renames = Renames(rewrite)
    for old, new in rewrite.pairs():
        new_locals = _locals(new)
        for owner, before in _locals(old).items():
            after = new_locals.get(owner, [])
            if [variable.name for variable in before] == [variable.name for variable in after]:
                continue
            for gone, come in matches(_candidates(old, before), _candidates(new, after)):
                _rename_local(renames, gone, come)
    renames.apply()


def _rename_local(renames: Renames, old: Candidate, new: Candidate) -> None:
    if old.name.text == new.name.text or not all(
        it.module.is_local(it.module.variable_of[it.name]) for it in (old, new)
    ):
        return
    if edits := renames.variable(old.module, old.module.variable_of[old.name], new.name.text):
        why = old.module.reflection(old.name) or new.module.reflection(new.name)
        renames.add(edits, old, new, why or old.module.introspection(old.name, is_moved=False))
