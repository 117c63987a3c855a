"""What a patch does to the tests, as read from their source: which are new, and which old ones it may alter."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Literal

from spike_hooks.change.files import Changed, ChangedFile
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import split_nul
from spike_hooks.model import PathClass
from spike_hooks.project.paths import is_test_module
from spike_hooks.syntax.source import Binding, Statement, TestRole

# `new` leaves the old tests alone, and is used by a new one. What `reaches old` tests does so without editing them.
Effect = Literal["new", "unused", "unreadable", "edited", "removed", "reaches old"]


class TestChanges:
    def __init__(self, patch: Patch, class_of: Callable[[str], PathClass], files: Sequence[ChangedFile]) -> None:
        self._patch = patch
        self._class_of = class_of
        self.files = files
        self.effect_of = cache(self._effect_of)
        self._role = cache(_role)
        self._old_names = cache(_old_names)
        self._old_variables = cache(_old_variables)

    def test_of(self, changed: Changed) -> Statement | None:
        """The test that it is, or is in."""
        outer = self.test_of(changed.parent) if changed.parent else changed.definition
        found = (it for it in (outer, changed.statement) if it and it.name)
        return next((it for it in found if self._role(changed.file, it) == "test"), None)

    @cached_property
    def edited(self) -> dict[str, str]:
        """The names of the old tests whose own code changed, each with its file."""
        changes = (changed for file in self.files for changed in file.changed if self._is_in_old_test(changed))
        return {test.name: changed.file.path for changed in changes if (test := self.test_of(changed))}

    @cached_property
    def shared(self) -> list[str]:
        """The files whose change may alter any test that uses them."""
        return [file.path for file in self.files if self._may_alter_any(file)]

    @property
    def namesakes(self) -> list[tuple[str, str]]:
        """The new tests that replace an old one by taking its name, each after its file."""
        new = [(file, it.pair.new) for file in self.files for it in file.changed if it.pair.new and not it.pair.old]
        tests = [(file, test) for file, test in new if test.name and self._role(file, test) == "test"]
        return [(file.path, test.name) for file, test in tests if self._takes_place_of_old(file, test)]

    def _takes_place_of_old(self, file: ChangedFile, test: Statement) -> bool:
        is_old = Binding(test.scope, test.name) in self._old_names(file)[0] & test.binds
        return is_old and sum((it.scope, it.name) == (test.scope, test.name) for it in test.source.walk()) > 1

    @property
    def is_contained(self) -> bool:
        """Whether nothing but tests was added or edited: no helper, and no data."""
        return not self.shared and all(is_test_module(file.path) for file in self.files)

    def _is_in_old_test(self, changed: Changed) -> bool:
        test = self.test_of(changed)
        is_itself = test is changed.statement
        return bool(test) and not changed.parent and (not is_itself or bool(changed.pair.old and changed.pair.new))

    def _may_alter_any(self, file: ChangedFile) -> bool:
        if file.old == file.new or (is_test_module(file.path) and not (file.old and file.new)):
            return False
        if not file.sources or not file.is_text:
            return bool(file.old) and (not file.is_text or bool(file.changed))
        # A title with placeholders does not say which tests are its own.
        outside = (it for it in file.changed if not (test := self.test_of(it)) or re.search(r"[%$\\]", test.name))
        return any(self.effect_of(changed) not in ("new", "unused") for changed in outside)

    def _effect_of(self, changed: Changed) -> Effect:
        return self._of_statement(changed) if changed.statement else self.of_data(changed.file)

    @cached_property
    def _new_code(self) -> str:
        code = (file for file in self.files if file.sources)
        lines = (file.texts[1].line(line) for file in code for line in file.added)
        return b"".join(lines).decode(errors="replace")

    @cached_property
    def _new_words(self) -> Counter[str]:
        return Counter(re.findall(r"[\w$]+", self._new_code))

    def of_data(self, file: ChangedFile) -> Effect:
        if file.old:
            return "edited" if file.new else "removed"
        assert file.new
        if is_test_module(file.path) or file.language or file.new.mode.endswith("755"):
            return "unreadable"
        path = PurePosixPath(file.path)
        if self._old_tests_mention(path.name, ""):
            return "reaches old"
        names = [
            path.name,
            path.name.partition(".")[0],
            *([] if self._is_old_folder(path.parent) else [path.parent.name]),
        ]
        is_named = any(re.search(rf"[\"'`/]{re.escape(name)}[\"'`/]", self._new_code) for name in names if name)
        return "new" if is_named else "unused"

    def _is_old_folder(self, folder: PurePosixPath) -> bool:
        patch = self._patch
        return patch.repo.lookup(f"{patch.base}:{folder}") is not None

    def _old_tests_mention(self, word: str, folder: str) -> bool:
        query = ("grep", "-lzwF", "--no-color", "-e", word, self._patch.base, "--", f":(top,literal){folder}")
        paths = (found.partition(":")[2] for found in split_nul(self._patch.repo.attempt(*query).stdout))
        return any(self._class_of(path) == "test" for path in paths)

    def _of_statement(self, changed: Changed) -> Effect:
        old, new = changed.pair.old, changed.pair.new
        if new is None:
            return "removed"
        if old:
            return "new" if self._only_gains(changed, old, new) else "edited"
        if changed.pair.kept_block is not None:
            return "edited"
        if changed.parent and changed.parent.pair.new:
            outer = self.effect_of(changed.parent)
            if outer != "new" or self._role(changed.file, changed.parent.pair.new) != "suite":
                return outer
        elif changed.definition and (outer_role := self._role(changed.file, changed.definition)) != "suite":
            is_harmless = changed.is_last or self._role(changed.file, new) in ("assertion", "test")
            return "new" if outer_role == "test" and is_harmless else "edited"
        return self._of_declaration(changed, new)

    def _only_gains(self, changed: Changed, old: Statement, new: Statement) -> bool:
        assert changed.file.language
        if _is_import(old) and _is_import(new):
            keeps_all = old.words <= new.words and all(_taken_for(old, it) == _taken_for(new, it) for it in old.binds)
            return keeps_all and old.binds <= new.binds and not self._takes_old_name(changed, new)
        return changed.file.language.dialect.only_adds_cases(old, new)

    def _of_declaration(self, changed: Changed, new: Statement) -> Effect:
        role = self._role(changed.file, new)
        has_old_tests = not changed.parent and (changed.file.old or self._governs_old_tests(changed.file))
        if role in ("effect", "assertion") or (role == "shared" and has_old_tests):
            return "reaches old"
        if not changed.parent and self._takes_old_name(changed, new, ask_other_files=role == "definition"):
            return "reaches old"
        if role == "test":
            return "new"
        is_helper = role == "definition" and new.name and not changed.parent
        return "unused" if is_helper and self._new_words[new.name] < 2 else "new"

    def _governs_old_tests(self, file: ChangedFile) -> bool:
        """A new file that holds no tests may apply to all in its folder, as a conftest does."""
        patch = self._patch
        folder = file.path.rpartition("/")[0]
        paths = (path for path in patch.repo.files(patch.base) if f"/{path}".startswith(f"/{folder}".rstrip("/") + "/"))
        return not is_test_module(file.path) and any(map(is_test_module, paths))

    def _takes_old_name(self, changed: Changed, new: Statement, ask_other_files: bool = False) -> bool:
        """Whether it replaces or overrides something that old tests use."""
        bound, used = self._old_names(changed.file)
        gained = {
            it for it in new.binds - (changed.pair.old.binds if changed.pair.old else set()) if it.scope == new.scope
        }
        if _is_import(new):
            rivals = [it for it in new.source.walk() if it is not new and not it.binds.isdisjoint(gained)]
            if rivals and all(it.code == new.code for it in rivals):
                return False  # It only repeats an import.
            # `import a.c` binds the same `a` as `import a.b` did.
            gained = {binding for binding in gained if f"{binding.name}." not in "".join(new.term.words)}
            free = set() if new.in_function else self._old_variables(changed.file) - {it.name for it in bound}
            return any(binding in bound or binding.name in free for binding in gained)
        used = used | {binding.name for binding in bound if not binding.is_local and binding.scope != new.scope}
        if not gained.isdisjoint(bound) or (ask_other_files and any(binding.name in used for binding in gained)):
            return True
        # A method can override one that inherited tests call, and a fixture one that other files ask for.
        is_seen_elsewhere = ask_other_files and (new.scope or not is_test_module(changed.file.path))
        folder = changed.file.path.rpartition("/")[0]
        return bool(is_seen_elsewhere) and any(self._old_tests_mention(binding.name, folder) for binding in gained)


def _is_import(statement: Statement) -> bool:
    return statement.is_import or (bool(statement.binds) and statement.term.words[-3:-1] == ["=", "require"])


def _taken_for(statement: Statement, binding: Binding) -> str:
    """The name that an import asks for, to bind it to this one."""
    words = statement.term.words
    aliases = zip(words, words[1:], words[2:], strict=False)
    return next((name for name, link, alias in aliases if link in ("as", ":") and alias == binding.name), binding.name)


def _role(file: ChangedFile, statement: Statement) -> TestRole:
    assert file.language
    return file.language.dialect.role_in_tests(statement)


def _old_names(file: ChangedFile) -> tuple[set[Binding], set[str]]:
    """Those that the old file binds, and those that it uses."""
    old = list(file.sources[0].walk()) if file.sources else []
    return {binding for it in old for binding in it.binds}, {name for it in old for name in it.uses}


def _old_variables(file: ChangedFile) -> set[str]:
    """The names that the old file looks up. `get(json=1).json()` has no `json` among them."""
    found: set[str] = set()
    for statement in (it for it in (file.sources[0].walk() if file.sources else ()) if not it.is_import):
        term = statement.term
        labels = {it.children[-1] for it in term.tagged("member")} | {it.children[0] for it in term.tagged("keyword")}
        found.update(it.word for it in term.walk() if it.word in statement.uses and it not in labels)
    return found
