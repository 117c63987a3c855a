"""Methods and fields take the names that the patch gives them."""

from collections import defaultdict
from collections.abc import Sequence

from spike_hooks.change.equal.guesses import Candidate, matches
from spike_hooks.change.equal.module import SELVES, Module
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.renames import Renames, Respelling, is_renamable
from spike_hooks.change.equal.rewrite import Rewrite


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
            gone = [it for name, it in before.items() if name not in after and is_renamable(rewrite, it)]
            guesses += matches(gone, [it for name, it in after.items() if name not in before])
    renames = Renames(rewrite, guesses)
    for gone_name, new_name in guesses:
        tokens = _tokens(gone_name, gone_name.name.text)
        if _tokens(gone_name, new_name.name.text) != []:
            renames.list_once(gone_name, new_name, "the new name may be taken")
        elif tokens and all(module.path in rewrite.new_path for module, _ in tokens):
            edits = [(module, token, new_name.name.text) for module, token in tokens]
            renames.add_shared(edits, gone_name, new_name, _mangling(edits, gone_name))
        else:
            renames.list_once(gone_name, new_name, "we cannot tell whether every use follows")
    renames.apply()


def _mangling(edits: Sequence[Respelling], old: Candidate) -> str:
    """Python gives each class its own `__name`."""
    is_mangled = old.name.text.startswith("__") or edits[0][2].startswith("__")
    classes = {module.around(node, module.CLASSES) for module, node, _ in edits}
    return "it means something else in each class" if is_mangled and len(classes) > 1 else ""


def _tokens(member: Candidate, name: str) -> list[tuple[Module, Node]] | None:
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
