"""Who else refers to a name: the uses that we can see, and the reasons to think that there are more."""

import re
from collections.abc import Collection, Iterator

from spike_hooks.change.equal.module import SELVES, Meaning, Module
from spike_hooks.change.equal.nodes import Node

FOR_RUNNER = (
    r"(?i)set_?up|tear_?down|pytest|load_tests|__test__"  # how the names begin that apply to all tests of a file
)


def fragments(word: str) -> set[str]:
    """The beginnings and endings from which a program might build a name, as in `"_on_" + event`."""
    cuts = [found.start() for found in re.finditer(r"(?<=[^_])_|(?<=[a-z])[A-Z]", word)]
    return {piece for cut in cuts for piece in (word[:cut], word[: cut + (word[cut] == "_")], word[cut:])}


def references(module: Module, name: str) -> Iterator[tuple[Module, Node]]:
    """The tokens with which files import a top-level name of `module`, or take it from the module as an attribute."""
    meaning = module.followed(Meaning(module.path, name))
    for other in module.tree.modules_using(name):
        for token in other.spelled.get(name, ()):
            item = other.import_of.get(token)
            if item and item.name is token:
                target: Meaning | None = other.followed(other.target(item, module.tree))
            else:
                target = other.meaning(token.parent) if other.attribute_of(token) else None
            if target == meaning:
                yield other, token


def is_replaced(module: Module, name: str) -> bool:
    """Whether another file assigns to a top-level name of `module`."""
    attributes = ((other, other.attribute_of(token)) for other, token in references(module, name))
    return any(attribute and other.is_assigned(attribute) for other, attribute in attributes)


def can_follow(module: Module, string: Node) -> bool:
    """Whether a string is sure to stand for the name in it: in `__slots__`, or in `mock.patch("shop.core._clean")`."""
    is_listed = module.statement_of(string).text.startswith(("__slots__", "__all__"))
    return bool(re.fullmatch(r"[\w.]+", string.text)) and (is_listed or module.tree.class_of(module.path) == "test")


def loader_of(module: Module) -> str:
    """A file that names this one other than in an import, as a list of plugins does."""
    for path in module.tree.mentioning(module.stem):
        other = module.tree.module(path)
        if not other or not all(map(other.is_in_import, other.strings_with(module.stem))):
            return path
    return ""


def doubt(module: Module, name: Node, followed: Collection[Node] = ()) -> str:
    """Why what is bound at `name` may have users that we cannot see; "" if it has none.

    The strings in `followed` are known to stand for it.
    """
    variable = module.variable_of.get(name)
    if (variable and variable.scope is not module.root and not module.is_member(name)) or name.text.startswith("#"):
        return module.reflection(name)
    if not module.is_private(name) and not (module.tree.class_of(module.path) == "test" and variable and variable.uses):
        return "it is public"
    is_plain = variable and not variable.uses and not name.text.startswith("_") and module.can_be_imported(name)
    if is_plain and (path := loader_of(module)):
        return f"{path} may load its file and look for it"
    return unseen_use(module, name, followed)


def unseen_use(module: Module, name: Node, followed: Collection[Node] = ()) -> str:
    """Like `doubt`, but only of users inside the project."""
    tree, word = module.tree, name.text
    is_sealed = not module.is_member(name) and not module.can_be_imported(name)
    for path in [] if is_sealed else tree.mentioning(word):
        other = tree.module(path)
        strings = (it for it in other.strings_with(word) if not _is_type_variable(it)) if other else ()
        if not other or any(string not in followed for string in strings):
            return f"{path} may name it"
        if not module.is_member(name) and _may_hold(other, module, word):
            return f"{path} may use it"
    for piece in () if is_sealed else fragments(word):
        for other in tree.sources_using(piece):
            if any(_is_joined(string, piece) for string in other.strings_with(piece)):
                return f"{other.path} may build its name"
    return module.reflection(name) or ("we could not search all of the project" if tree.has_gaps else "")


def _is_type_variable(string: Node) -> bool:
    """`T = TypeVar("T")` spells its own name."""
    return any(it.type == "assignment" and it.children[0].text == string.text for it in string.ancestors())


def _may_hold(other: Module, module: Module, word: str) -> bool:
    """Whether a file gets at a top-level name in a way that we cannot follow."""
    variable = other.top.get(word)
    stars = (item for item in other.imports if item.name and item.name.text == "*")
    if variable and not word.startswith("_") and any(other.target(it, other.tree).path == module.path for it in stars):
        return True
    if other is not module and variable and not variable.bindings and "__all__" in module.top:
        return True
    attributes = filter(None, map(other.attribute_of, other.members(word)))
    return any(it.named[0].text not in SELVES and not other.meaning(it) for it in attributes)


def _is_joined(string: Node, piece: str) -> bool:
    """Whether a string that holds a piece of a name is put together with something, or compared with part of one."""
    literal, holder = string.parent, string.parent.parent
    is_affix = re.search(r"(?i)(starts|ends)with$", holder.parent.children[0].text) or piece.endswith("_")
    is_built = literal.has("interpolation", "template_substitution") or holder.type.startswith("binary")
    return bool(re.fullmatch(r"[\w.%{}]+", string.text) and (is_affix or is_built or "{" in string.text))
