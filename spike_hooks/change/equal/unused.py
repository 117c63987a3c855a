"""Dead code that the patch deletes, and what either side has only for its types, are left out of the comparison."""

import re

from spike_hooks.change.equal.doubts import doubt, fragments, references, unseen_use
from spike_hooks.change.equal.inert import is_skipped
from spike_hooks.change.equal.module import Import, Module
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Rewrite, Status

_TYPING = ("typing", "typing_extensions", "collections.abc")
_DEAD: Status = ("equal", "private code that nothing used")
_IMPORT: Status = ("inert", "an import that does nothing, and that no code uses")
_TYPE: Status = ("inert", "only types use it")


def hide_unused(rewrite: Rewrite) -> None:
    files = [(module, other) for old, new in rewrite.files() for module, other in ((old, new), (new, old)) if module]
    sides = [(module, _only_here(module, other), other) for module, other in files]
    for tree in (rewrite.base, rewrite.patch):
        tree.search(
            it for module, own, _ in sides if module.tree is tree for name in own for it in _words(module, name)
        )
    for module, own, other in sides:
        _hide(rewrite, module, own, other)


def _only_here(module: Module, other: Module | None) -> dict[Node, Node]:
    """The names whose binding the other side lacks, each with all that binds it."""
    theirs = {_label(other, name) for name in _bound(other)} if other else set()
    found = {}
    for name in _bound(module):
        item = module.import_of.get(name)
        definition = None if item else module.definition(name)
        may_be_unused = item or (definition and not definition.is_default_export)
        if may_be_unused and not module.is_inert(name) and _label(module, name) not in theirs:
            found[name] = item.node if item else definition.statement if definition else name
    return found


def _bound(module: Module) -> list[Node]:
    names = [name for variable in module.variables for name in variable.bindings]
    methods = [token for token in module.tokens if token.place == "method_definition.name"]
    return names + methods


def _label(module: Module, name: Node) -> tuple[object, ...]:
    item = module.import_of.get(name)
    origin = (item.source, item.node.text) if item and not module.is_inert(name) else module.is_inert(name)
    return module.owner(name), name.text, origin


def _uses(module: Module, name: Node) -> list[Node]:
    variable = module.variable_of.get(name)
    tokens = module.members(name.text) if module.is_member(name) or not variable else variable.occurrences
    return [token for token in tokens if token is not name]


def _words(module: Module, name: Node) -> list[str]:
    """Those that other files will likely be searched for."""
    if item := module.import_of.get(name):
        return [module.stem, *re.findall(r"\w+", f"{item.source} {item.node.text}")]
    return [name.text, *fragments(name.text)] if name.text.startswith("_") else []


def _hide(rewrite: Rewrite, module: Module, candidates: dict[Node, Node], other: Module | None) -> None:
    is_new = module.tree is rewrite.patch
    # New code that nothing uses at all is not for us to excuse.
    wanted = {it: node for it, node in candidates.items() if not is_new or it in module.import_of or _uses(module, it)}
    unused = _unused(rewrite, module, wanted)
    harmless = {name: node for name, node in unused.items() if _can_go(module, name, node, other, is_new)}
    unused = _unused(rewrite, module, harmless)
    imports = [module.import_of[name] for name in unused if name in module.import_of]
    rewrite.hide(module, module.without_imports(imports), _IMPORT)
    definitions = [node.range for name, node in unused.items() if name not in module.import_of]
    rewrite.hide(module, definitions, _TYPE if is_new else _DEAD)


def _unused(rewrite: Rewrite, module: Module, candidates: dict[Node, Node]) -> dict[Node, Node]:
    """Those that are used only by each other, or in inert text."""
    owners = {node: name for name, node in candidates.items()}
    needs: dict[Node | None, list[Node]] = {None: [], **{name: [] for name in candidates}}
    for name in candidates:
        # An annotation that stays as it is changes all the same if a name in it comes to mean something else.
        is_typing = name in module.import_of and module.import_of[name].source in _TYPING
        for use in _uses(module, name):
            if not is_skipped(rewrite, module, module.inert_at(use)) or not (is_typing or module.is_unread(use)):
                users = [owners[outer] for outer in use.ancestors() if outer in owners and use not in module.import_of]
                needs[users[0] if users else None].append(name)
    used = {*needs[None]}
    pending = [*used]
    for name in pending:
        pending += {*needs[name]} - used
        used.update(needs[name])
    return {name: node for name, node in candidates.items() if name not in used}


def _can_go(module: Module, name: Node, statement: Node, other: Module | None, is_new: bool) -> bool:
    if item := module.import_of.get(name):
        return _import_can_go(module, item, name, other)
    is_local = not module.is_member(name) and module.variable_of[name].scope is not module.root
    if not module.is_quiet(statement) or name.text.endswith("__"):
        return False
    # A new alias takes nothing from users whom we cannot see.
    if is_new and name.field == "left" and not module.is_member(name):
        return not unseen_use(module, name) and not any(references(module, name.text))
    if (not is_local and not module.is_private(name)) or doubt(module, name):
        return False
    if module.is_member(name):
        others = module.tree.modules_using(name.text)
        return not any(it.members(name.text) for it in others if it is not module) and statement.parent.type != "object"
    return is_local or not any(references(module, name.text))


def _import_can_go(module: Module, item: Import, name: Node, other: Module | None) -> bool:
    holder = item.statement.parent
    is_conditional = holder is not module.root and holder.parent.type not in module.FUNCTIONS
    if is_conditional or item.source == "__future__" or module.re_exports(name) or _is_asked_for(module, name):
        return False
    target = module.target(item, module.tree)
    if module.is_standard(target):
        return not module.import_acts(item) and not module.loads_submodule(item)
    is_still_loaded = other and any(other.loaded_by(it) == module.loaded_by(item) for it in _at_top(other))
    return bool(is_still_loaded or (target.path and not module.import_acts(item))) and not module.loads_submodule(item)


def _at_top(module: Module) -> list[Import]:
    return [it for it in module.imports if it.statement.parent is module.root and not module.is_inert(it.node)]


def _is_asked_for(module: Module, name: Node) -> bool:
    """Whether the program gets an imported name from this file, or may look for it here."""
    tree, word = module.tree, name.text
    for path in tree.mentioning(module.stem) if module.can_be_imported(name) else ():
        content = tree.content(path)
        if re.search(rf"\b{re.escape(module.stem)}[.:]{word}\b".encode(), content):
            return True
        other = tree.module(path) if word.encode() in content or b"*" in content else None
        if other and other is not module and _takes(other, module, word):
            return True
    return bool(module.reflection(name)) or tree.has_gaps


def _takes(other: Module, module: Module, word: str) -> bool:
    targets = {other.target(item, other.tree) for item in other.imports}
    is_starred = (module.path, "*") in targets and word in other.top and not other.top[word].bindings
    holders = (other.meaning(token.parent.named[0]) for token in other.members(word) if other.attribute_of(token))
    return (module.path, word) in targets or is_starred or (module.path, "") in {*holders}
