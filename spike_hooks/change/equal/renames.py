"""Names follow the patch: top-level ones, then members, then locals."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spike_hooks.change.equal.doubts import can_follow, doubt, fragments, references, unseen_use
from spike_hooks.change.equal.guesses import Candidate, gone_and_come, matches
from spike_hooks.change.equal.module import SELVES, Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Replacement, Rewrite, Status, Text

_Edit = tuple[Module, Node, str]

_MOVED_AND_RENAMED = 0.7  # how alike two definitions in different files must be


class _Batch:
    """Renames that are checked against one state of the base, and made together."""

    def __init__(self, rewrite: Rewrite, guesses: Sequence[tuple[Candidate, Candidate]]) -> None:
        self._rewrite = rewrite
        self._replacements: dict[Node, Replacement] = {}
        self._taken: defaultdict[tuple[Module, str], list[Variable]] = defaultdict(list)
        self.guesses = guesses

    def search(self) -> None:
        words = [
            {candidate.name.text, *fragments(candidate.name.text)} for guess in self.guesses for candidate in guess
        ]
        self._rewrite.base.search(set().union(*words))
        self._rewrite.patch.search(set().union(*words))

    def variable(self, module: Module, variable: Variable, name: str) -> list[_Edit] | None:
        """None if it cannot have that name."""
        rivals = self._taken[module, name]
        is_claimed = any(
            it is not variable and (it.scope.holds(variable.scope) or variable.scope.holds(it.scope)) for it in rivals
        )
        rivals.append(variable)
        edits = [module.respelled(token, name) for token in variable.occurrences]
        is_hidden = variable.scope is module.root and any(
            it in module.variable_of for it in module.members(variable.name)
        )
        if not module.is_free(name, variable.scope) or is_claimed or is_hidden or not all(edits):
            return None
        return [(module, *edit) for edit in edits if edit]

    def add(self, edits: Iterable[_Edit], old: Candidate, new: Candidate, why_listed: str) -> None:
        name = new.name.text
        sentence = f"`{old.name.text}` renamed to `{name}`"
        status: Status = ("equal", sentence)
        paths = set()
        for module, node, text in edits:
            self._replacements[node] = Replacement(module.path, node.range, Text(text.encode()), status)
            paths.add(module.path)
        is_local = new.name in new.module.variable_of and new.module.variable_of[new.name].scope is not new.module.root
        for module in filter(None, map(self._rewrite.counterpart, paths)):
            tokens = (
                new.occurrences if is_local and not new.module.is_member(new.name) else module.spelled.get(name, ())
            )
            self._rewrite.explain(module, [token.range for token in tokens], status)
        if why_listed:
            self._rewrite.must_read(new.module, new.name, f"{sentence}, and {why_listed}")

    def refuse(self, old: Candidate, new: Candidate, why: str) -> None:
        self._rewrite.must_read(new.module, new.name, f"`{old.name.text}` renamed to `{new.name.text}`, and {why}")

    def strings(self, old: str, new: str) -> Iterator[_Edit]:
        """Those that the patch has with the new name."""
        for path in self._rewrite.base.mentioning(old):
            module, counterpart = self._rewrite.base.module(path), self._rewrite.counterpart(path)
            if module and counterpart:
                wanted = {string.text for string in counterpart.strings_with(new)}
                for string in module.strings_with(old):
                    text = re.sub(rf"\b{re.escape(old)}\b", new, string.text)
                    if text in wanted and can_follow(module, string):
                        yield module, string, text

    def apply(self) -> None:
        self._rewrite.apply(self._replacements.values())


def rename_top_level(rewrite: Rewrite) -> None:
    files = gone_and_come(rewrite)
    gone_names, new_names = ({it.name.text for file in files for it in file[side]} for side in (0, 1))
    guesses, left_over = [], (list[Candidate](), list[Candidate]())
    for gone, come in files:
        # What has its name elsewhere has moved.
        gone = [it for it in gone if it.name.text not in new_names and _is_renamable(rewrite, it)]
        come = [it for it in come if it.name.text not in gone_names]
        found = matches(gone, come)
        guesses += found
        for side, candidates in enumerate((gone, come)):
            taken = {guess[side].name for guess in found}
            left_over[side].extend(it for it in candidates if it.name not in taken and it.name.field == "name")
    guesses += matches(*left_over, least=_MOVED_AND_RENAMED)
    batch = _Batch(rewrite, guesses)
    batch.search()
    for gone_name, new_name in guesses:
        edits = _top_level_edits(rewrite, batch, gone_name, new_name.name.text)
        if edits is None:
            batch.refuse(gone_name, new_name, "the new name is taken, or not every use follows")
        else:
            edits += batch.strings(gone_name.name.text, new_name.name.text)
            batch.add(edits, gone_name, new_name, _doubt(gone_name, new_name, edits))
    batch.apply()


def _is_renamable(rewrite: Rewrite, gone: Candidate) -> bool:
    """A runner finds tests and fixtures by name, and other rules speak for those."""
    is_found = rewrite.base.class_of(gone.module.path) == "test" and len(gone.occurrences) == 1
    counterpart = rewrite.counterpart(gone.module.path)
    variable = counterpart.top.get(gone.name.text) if counterpart and not gone.module.is_member(gone.name) else None
    return not is_found and not (variable and variable.bindings)


def _doubt(old: Candidate, new: Candidate, edits: Sequence[_Edit]) -> str:
    if any(module.re_exports(node) for module, node, _ in edits):
        return "it is public"
    return doubt(old.module, old.name, strings_follow=True) or unseen_use(new.module, new.name, strings_follow=True)


def _top_level_edits(rewrite: Rewrite, batch: _Batch, old: Candidate, name: str) -> list[_Edit] | None:
    edits = batch.variable(old.module, old.module.top[old.name.text], name)
    for module, token in references(old.module, old.name.text) if old.module.can_be_imported(old.name) else ():
        variable = module.variable_of.get(token)
        more = batch.variable(module, variable, name) if variable else [(module, token, name)]
        if edits is None or more is None or module.path not in rewrite.new_path:
            return None
        edits += more
    return edits


def _class_of(module: Module, token: Node) -> Node | None:
    """The class whose member a token names, if we can tell."""
    attribute = module.attribute_of(token)
    is_own = attribute.named[0].text in SELVES if attribute else module.declares_member(token)
    return module.around(token, module.CLASSES) if is_own else None


def _members(module: Module) -> dict[Node, dict[str, Candidate]]:
    """Of each class, those that it defines."""
    found: dict[Node, dict[str, Candidate]] = defaultdict(dict)
    for name in module.spelled:
        tokens = module.members(name)
        for token in filter(module.declares_member, tokens):
            if (owner := _class_of(module, token)) and name not in found[owner]:
                found[owner][name] = Candidate(module, token, list(filter(owner.holds, tokens)))
    return found


def rename_members(rewrite: Rewrite) -> None:
    guesses = []
    for old, new in rewrite.pairs():
        classes = {new.owner(owner): members for owner, members in _members(new).items()}
        for owner, before in _members(old).items():
            after = classes.get(old.owner(owner), {})
            gone = [it for name, it in before.items() if name not in after and _is_renamable(rewrite, it)]
            guesses += matches(gone, [it for name, it in after.items() if name not in before])
    batch = _Batch(rewrite, guesses)
    batch.search()
    for gone_name, new_name in guesses:
        tokens = member_tokens(gone_name, gone_name.name.text)
        if member_tokens(gone_name, new_name.name.text) != []:
            batch.refuse(gone_name, new_name, "the new name may be taken")
        elif tokens and all(module.path in rewrite.new_path for module, _ in tokens):
            edits = [(module, token, new_name.name.text) for module, token in tokens]
            edits += batch.strings(gone_name.name.text, new_name.name.text)
            batch.add(edits, gone_name, new_name, _doubt(gone_name, new_name, edits) or _mangling(edits, gone_name))
        else:
            batch.refuse(gone_name, new_name, "we cannot tell whether every use follows")
    batch.apply()


def _mangling(edits: Sequence[_Edit], old: Candidate) -> str:
    """Python gives each class its own `__name`."""
    is_mangled = old.name.text.startswith("__") or edits[0][2].startswith("__")
    classes = {module.around(node, module.CLASSES) for module, node, _ in edits}
    return "it means something else in each class" if is_mangled and len(classes) > 1 else ""


def member_tokens(member: Candidate, name: str) -> list[tuple[Module, Node]] | None:
    """Where `name` may mean a member of the same objects as `member`; None if we cannot tell that from other uses."""
    home, tree = member.module, member.module.tree
    family = {*home.lineage(_class_of(home, member.name) or home.root)}
    tokens, has_strangers, has_unknown = [], False, False
    for module in [home] if name.startswith("#") else tree.modules_using(name):
        for token in module.members(name):
            owner = _class_of(module, token)
            holder = module.meaning(token.parent.named[0]) if module.attribute_of(token) else None
            if holder and not (holder.path and holder.name):  # a module, or something of a library's
                continue
            is_stranger = owner and _is_stranger(module, owner, family, name)
            has_strangers |= bool(is_stranger)
            has_unknown |= not owner
            tokens += [] if is_stranger else [(module, token)]
    return None if has_strangers and has_unknown else tokens


def _is_stranger(module: Module, owner: Node, family: set[Node], name: str) -> bool:
    """Whether a class has a member of this name of its own, and no object is of both it and the family."""
    lineage = module.lineage(owner)
    tokens = (
        token
        for node, it in lineage.items()
        for token in it.members(name)
        if node.holds(token) and it.declares_member(token)
    )
    if family & lineage.keys() or not any(tokens):
        return False
    heirs = module.tree.modules_using(module.title(owner))
    classes = ((it, token.parent) for it in heirs for token in it.tokens if token.type == "class")
    return not any(owner in it.lineage(node) and family & it.lineage(node).keys() for it, node in classes)


def _locals(module: Module) -> dict[tuple[str, ...], list[Variable]]:
    found = defaultdict(list)
    for variable in module.variables:
        if variable.scope is not module.root and not module.is_member(variable.bindings[0]):
            found[module.owner(variable.scope)].append(variable)
    return found


def _candidates(module: Module, variables: Iterable[Variable]) -> list[Candidate]:
    return [Candidate(module, variable.bindings[0], variable.occurrences) for variable in variables]


def rename_locals(rewrite: Rewrite) -> None:
    batch = _Batch(rewrite, [])
    for old, new in rewrite.pairs():
        new_locals = _locals(new)
        for owner, before in _locals(old).items():
            after = new_locals.get(owner, [])
            if [variable.name for variable in before] == [variable.name for variable in after]:
                continue
            for gone, come in matches(_candidates(old, before), _candidates(new, after)):
                variable = old.variable_of[gone.name]
                if (
                    variable.name == come.name.text
                    or not old.is_local(variable)
                    or not new.is_local(new.variable_of[come.name])
                ):
                    continue
                if edits := batch.variable(old, variable, come.name.text):
                    batch.add(edits, gone, come, old.reflection(gone.name) or new.reflection(come.name))
    batch.apply()
