"""What a Python program can find out about itself: annotations, docstrings and names."""

import re
from collections.abc import Iterator
from itertools import chain

from spike_hooks.change.equal.module import SELVES, Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.parsed import Inert
from spike_hooks.change.equal.python.effects import Effects

_READERS = {
    "docstring": ("__doc__", "getdoc"),
    "types": ("__annotations__", "get_type_hints", "get_annotations", "signature", "getfullargspec"),
}
_FIND_VARIABLES = ("globals", "locals", "eval", "exec", "_getframe", "currentframe")
_LIST_MEMBERS = ("vars", "dir", "__dict__", "getmembers")
_TAKE_NAME = ("getattr", "setattr", "hasattr", "delattr", "attrgetter", "methodcaller")
_LOOKUPS = ("globals", "getattr", *_LIST_MEMBERS)
_STORE_OBJECTS = ("pickle", "shelve", "dill", "cloudpickle", "jsonpickle", "joblib")
_ONLY_CALL = ("pytest.", "dataclasses.", "threading.", "concurrent.", "atexit.", "signal.", "asyncio.", "os.", "json.")


class PythonModule(Effects):
    def is_read(self, inert: Inert) -> bool:
        owner = inert.owner or self.root
        readers = _READERS[inert.kind]
        if owner.type == "future_import_statement":
            others = {it.owner: it for it in self.inert if it.kind == "types" and it.owner is not owner}
            return any(map(self.is_read, others.values()))
        if owner is self.root:
            return any(word in self.top for word in readers) or self._is_inspected(readers)
        holder = owner if owner.type == "class_definition" else self.around(owner, self.CLASSES)
        if holder and inert.kind == "types" and self._class_reads_types(holder, owner):
            return True
        is_found = (holder and self._class_spells(holder, readers)) or self._is_come_upon(owner, holder, readers)
        return is_found or self._is_handed_out(owner, readers)

    def _is_come_upon(self, owner: Node, holder: Node | None, readers: tuple[str, ...]) -> bool:
        """Whether code that reads such things may get there by way of an instance, or of a list of names."""
        words = [self.title(it) for it in self.lineage(holder)] if holder else [self.stem]
        near = {self.path, *self.tree.mentioning(*words)} & {*self.tree.mentioning(*readers)}
        for module in filter(None, (self.tree.module(path) for path in near if self.tree.class_of(path) == "source")):
            lookups = [
                token
                for word in _LOOKUPS
                for token in module.spelled.get(word, ())
                if token.field == "function" or module.attribute_of(token)
            ]
            for reading in _readings(module, readers):
                function = module.around(reading, module.FUNCTIONS) or module.root
                is_named = module.attribute_of(reading) and module.defined(module.meaning(reading.parent.named[0]))
                is_caught = module.around(reading, ["except_clause"])
                is_of_class = is_caught or re.search(r"\btype\(|\b(cls|__class__)\b", reading.parent.text)
                if not is_named and ((owner is holder and is_of_class) or any(map(function.holds, lookups))):
                    return True
        return False

    def _class_reads_types(self, holder: Node, owner: Node) -> bool:
        if holder is owner:  # its fields
            is_plain = not self.has_foreign_base(holder) and all(map(self.is_blind, _decorators(holder)))
            return not is_plain or self._source_spells(("__annotations__", "get_type_hints", "get_annotations"))
        return not all(map(self.is_quiet, _decorators(holder)))

    def _class_spells(self, owner: Node, words: tuple[str, ...]) -> bool:
        return any(node.holds(it) for node, module in self.lineage(owner).items() for it in _readings(module, words))

    def _is_handed_out(self, owner: Node, readers: tuple[str, ...]) -> bool:
        """Whether a function or class gets to code that may look at it."""
        is_function = owner.type == "function_definition"
        receivers = [(self, decorator) for decorator in _decorators(owner) if not self.is_blind(decorator)]
        if readers in _READERS.values():
            receivers = [it for it in receivers if self.outside(it[1]) != "pytest.fixture"]
        is_kept = False
        for module, value in self._values(owner):
            if value.place == "attribute.object" and value.parent.named[-1].text in readers:
                return True
            argument = value.parent if value.place == "keyword_argument.value" else value
            call = argument.parent.parent if argument.parent.place == "call.arguments" else None
            if call and not module.is_blind(call) and (is_function or module._callee_spells(call, readers)):
                receivers.append((module, call))
            is_kept |= is_function and not call and value.place != "attribute.object"
        if any(module._is_library(it) for module, it in receivers if is_function or it.type == "decorator"):
            return True
        return bool(receivers or is_kept) and self._source_spells(readers)

    def _callee_spells(self, call: Node, words: tuple[str, ...]) -> bool:
        """Classes are passed around so much that only the file of the callee counts."""
        found = self.defined(self.meaning(call.named[0]))
        return any(_readings(found[0], words)) if found else bool(self.outside(call))

    def _source_spells(self, words: tuple[str, ...]) -> bool:
        modules = chain([self], self.tree.sources_using(*words))
        return any(module and any(_readings(module, words)) for module in modules)

    def _is_library(self, receiver: Node) -> bool:
        """Whether a call or decorator is code that we cannot see, or passes things on to such code."""
        if name := self.outside(receiver):
            return not name.startswith(_ONLY_CALL)
        callee = next(node for node in receiver.walk() if node.is_named and node.type not in ("decorator", "call"))
        meaning = self.meaning(callee)
        found = self.defined(meaning)
        if not found or found[1].kind == "value":
            return receiver.type == "decorator" or meaning is not None
        module, definition = found
        used = (module.meaning(variable.occurrences[0]) for variable in module.reach(definition.statement.walk()))
        return any(meaning and not meaning.path and not self.is_standard(meaning) for meaning in used)

    def _values(self, owner: Node) -> Iterator[tuple["PythonModule", Node]]:
        """Where source uses a function or class, other than by calling it."""
        variable = self.variable_of[owner.get("name") or owner]
        is_property = any("property" in decorator.text for decorator in _decorators(owner))
        is_method = variable.scope.type == "class_definition" and not is_property
        holders = (*SELVES, self.title(variable.scope)) if is_method else ()
        others = self.tree.sources_using(variable.name) if variable.scope is self.root else []
        for module in {self, *others}:
            for token in module.spelled.get(variable.name, ()):
                node = token.parent if token.field == "attribute" else token
                if node.field in ("function", "name") or token in module.import_of or module.is_inert(node):
                    continue
                is_it = module.variable_of.get(token) is variable or (
                    node is not token and node.named[0].text in holders
                )
                if isinstance(module, PythonModule) and (is_it or module.meaning(node) == (self.path, variable.name)):
                    yield module, node

    def _is_inspected(self, words: tuple[str, ...]) -> bool:
        """Whether a source that uses one of these words holds this module as a value."""
        stem = self.stem
        paths = {*self.tree.mentioning(stem)} & {*self.tree.mentioning(*words)}
        for module in filter(None, (self.tree.module(path) for path in paths if self.tree.class_of(path) == "source")):
            aliases = [item.bound.text for item in module.imports if item.bound and stem in item.node.text]
            for token in (token for word in {stem, *aliases} for token in module.spelled.get(word, ())):
                node = token.parent if token.field == "attribute" else token
                is_held = node.place != "attribute.object" or node.parent.named[-1].text in words
                if is_held and token not in module.import_of and module.meaning(node) == (self.path, ""):
                    return True
        return False

    def reflection(self, name: Node) -> str:
        variable = self.variable_of.get(name)
        if not variable or variable.scope.type == "class_definition":
            return self._member_reflection(name)
        outermost = [variable.scope, *(it for it in variable.scope.ancestors() if it.type in self.FUNCTIONS)][-1]
        if word := self._lookup(outermost, (*_FIND_VARIABLES, *_LIST_MEMBERS, *_TAKE_NAME), is_of_variables=True):
            return f"`{word}` may find it by name"
        if variable.scope is not self.root and self._is_in_query(variable):
            return "a string may name it"
        if variable.scope is self.root and self._is_inspected((*_LIST_MEMBERS, *_TAKE_NAME)):
            return "its module's names are looked up at run time"
        return ""

    def lists_names(self, name: Node) -> bool:
        is_member = self.is_member(name)
        word = self._lookup(self.root, (*_FIND_VARIABLES, *_LIST_MEMBERS), is_of_variables=not is_member)
        return bool(word) or (not is_member and self._is_inspected(_LIST_MEMBERS))

    def introspection(self, name: Node, is_moved: bool) -> str:
        owner, readers = name.parent, ("__module__",) if is_moved else ("__name__", "__qualname__")
        if name.field != "name" or not owner.get("body"):
            return ""
        is_class = owner.type == "class_definition"
        if is_class and self._stores_objects():
            return "stored objects may hold the name"
        if is_class and any(word.startswith(f"_{name.text.lstrip('_')}__") for word in self.spelled):
            return "code spells out a member's name that holds it"
        # Any instance leads to its class.
        is_shown = is_class and (self.has_foreign_base(owner) or self._source_spells(readers))
        return "other code may read its name" if is_shown or self._is_handed_out(owner, readers) else ""

    def _stores_objects(self) -> bool:
        imports = (item for module in self.tree.sources_using(*_STORE_OBJECTS) for item in module.imports)
        return any(item.source in _STORE_OBJECTS for item in imports)

    def _member_reflection(self, name: Node) -> str:
        owner = self.around(name, self.CLASSES)
        is_method = name.place == "function_definition.name"
        is_field = name in self.variable_of and not is_method
        if not owner or self.has_foreign_base(owner) or (is_field and _decorators(owner)):
            return "a base class or decorator may use it"
        if not is_method and self._stores_objects():
            return "stored objects may hold the name"
        near = {*self.lineage(owner).values(), *self.tree.sources_using(self.title(owner))}
        # Code that has never heard of a class can still list the fields of any object, to save or show them.
        for module in (*near, *(() if is_method else self.tree.sources_using(*_LIST_MEMBERS))):
            words = (*_LIST_MEMBERS, *(_TAKE_NAME if module in near else ()))
            if word := isinstance(module, PythonModule) and module._lookup(module.root, words, is_of_variables=False):
                return f"`{word}` may find it by name"
        return ""

    def _lookup(self, scope: Node, words: tuple[str, ...], is_of_variables: bool) -> str:
        """A word with which code in `scope` lists names, or looks up one that it computes."""
        for word in words:
            for token in filter(scope.holds, self.spelled.get(word, ())):
                node = token.parent if token.field == "attribute" else token
                arguments = node.parent.named[1].named if node.place == "call.function" else None
                if word == "__dict__" and node is not token:
                    arguments = node.named[:1]
                if arguments is None or (word != "__dict__" and not self.outside(node)):
                    continue
                is_constant = any(it.type == "string" and not it.has("interpolation") for it in arguments[:2])
                finds_variables = word in _FIND_VARIABLES or not arguments or "modules" in arguments[0].text
                if finds_variables == is_of_variables and not (word in _TAKE_NAME and is_constant):
                    return word
        return ""

    def _is_in_query(self, local: Variable) -> bool:
        """As in `frame.query("cents > @floor")`, which reads the local from its caller's frame."""
        function = self.around(local.bindings[0], self.FUNCTIONS) or self.root
        strings = [string for string in self.strings_with(local.name) if function.holds(string)]
        if strings and any(self.tree.sources_using("f_locals")):
            return True
        passed = (string.text for string in strings if self.around(string, ("argument_list",)))
        return any(
            re.search(rf"[@$:{{]{local.name}\b|(?i:\bselect\b)|\w ?([<>*+~]|[=!]=) ?\w", text) for text in passed
        )


def _decorators(owner: Node) -> list[Node]:
    return owner.parent.children[:-1] if owner.place == "decorated_definition.definition" else []


def _readings(module: Module, words: tuple[str, ...]) -> Iterator[Node]:
    """Where a file uses one of these words on an object. A variable such as `__name__` or `signature` is its own."""
    for token in (token for word in words for token in module.spelled.get(word, ()) if token.text == word):
        variable = module.variable_of.get(token)
        is_imported = variable and any(name in module.import_of for name in variable.bindings)
        if is_imported or (not variable and (token.text.startswith("__") or module.outside(token.parent))):
            yield token
