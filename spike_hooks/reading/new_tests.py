"""The status of each changed part of the tests. New ones need no reader if they pass, and leave the old ones alone."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from spike_hooks.change.depth import syntax_of
from spike_hooks.git.repo import split_nul
from spike_hooks.guard.guard import Guarded
from spike_hooks.project.paths import is_test_module
from spike_hooks.reading.changes import ChangedFile, Part, Status, added_lines
from spike_hooks.record import ids
from spike_hooks.syntax.source import Statement, TestRole

_NEW: Status = ("new-test", "")
_EDITED: Status = ("test-changed", "an old test, or what it uses, is edited")
_REMOVED: Status = ("test-changed", "old test code is removed")
_REACHES_OLD: Status = ("test-changed", "this new test code can affect other tests")
_UNUSED: Status = ("other", "no new test uses this")


class TestAccount:
    def __init__(self, guarded: Guarded, files: Sequence[ChangedFile]) -> None:
        self._guarded = guarded
        self._files = files
        self._statuses: dict[Part, Status] = {}

    def status(self, part: Part) -> Status:
        if part not in self._statuses:
            status = self._of_statement(part) if part.statement else self.of_data(part.file)
            is_unseen = status == _NEW and self._guarded.patched is None
            self._statuses[part] = ("unknown", "no tests were run") if is_unseen else status
        return self._statuses[part]

    @cached_property
    def _new_code(self) -> str:
        code = (file for file in self._files if file.sources)
        lines = (file.new_lines[line - 1] for file in code for hunk in file.hunks for line in added_lines(hunk))
        return b"".join(lines).decode(errors="replace")

    @cached_property
    def _new_words(self) -> Counter[str]:
        return Counter(re.findall(r"[\w$]+", self._new_code))

    def of_data(self, file: ChangedFile) -> Status:
        if file.old:
            return ("test-changed", "the data or settings of old tests are changed") if file.new else _REMOVED
        assert file.new
        if is_test_module(file.path) or syntax_of(file.path, file.contents[1]) or file.new.mode.endswith("755"):
            return "other", "we cannot tell what this new test code does"
        path = PurePosixPath(file.path)
        if self._old_tests_mention(path.name, ""):
            return _REACHES_OLD
        names = [
            path.name,
            path.name.partition(".")[0],
            *([] if self._is_old_folder(path.parent) else [path.parent.name]),
        ]
        is_named = any(re.search(rf"[\"'`/]{re.escape(name)}[\"'`/]", self._new_code) for name in names if name)
        return _NEW if is_named or self._is_new_case(path.stem) else _UNUSED

    def _is_old_folder(self, folder: PurePosixPath) -> bool:
        patch = self._guarded.split.patch
        return patch.repo.lookup(f"{patch.base}:{folder}") is not None

    def _is_new_case(self, stem: str) -> bool:
        """As when a test runs once for each file of a folder."""
        patched, base = self._guarded.patched, self._guarded.base
        tests = (test for test in patched.passing if test not in base.results) if patched and base else ()
        return any(stem in test for test in tests)

    def _old_tests_mention(self, word: str, folder: str) -> bool:
        split = self._guarded.split
        query = ("grep", "-lzwF", "--no-color", "-e", word, split.patch.base, "--", f":(top,literal){folder}")
        paths = (found.partition(":")[2] for found in split_nul(split.patch.repo.attempt(*query).stdout))
        return any(split.class_of(path) == "test" for path in paths)

    def _role(self, file: ChangedFile, statement: Statement) -> TestRole:
        syntax = syntax_of(file.path, file.contents[1])
        assert syntax and file.sources
        return syntax.role_in_tests(statement, file.sources[1])

    def _of_statement(self, part: Part) -> Status:
        old, new = part.pair.old, part.pair.new
        if new is None:
            return _REMOVED
        if old:
            return _NEW if self._only_gains(part, old, new) else _EDITED
        if part.pair.kept_block is not None:
            return _EDITED
        if part.parent and part.parent.pair.new:
            outer = self.status(part.parent)
            if outer != _NEW or self._role(part.file, part.parent.pair.new) != "suite":
                return outer
        elif part.definition and (outer_role := self._role(part.file, part.definition)) != "suite":
            is_harmless = part.is_last or self._role(part.file, new) in ("assertion", "test")
            return self._of_test(part, part.definition) if outer_role == "test" and is_harmless else _EDITED
        return self._of_declaration(part, new)

    def _only_gains(self, part: Part, old: Statement, new: Statement) -> bool:
        syntax = syntax_of(part.file.path, part.file.contents[1])
        assert syntax and part.file.sources
        if old.is_import and new.is_import:
            keeps_all = Counter(re.findall(r"\w+", old.key)) <= Counter(re.findall(r"\w+", new.key))
            return keeps_all and old.binds <= new.binds and not self._takes_old_name(part, new)
        return syntax.only_adds_cases(old, new, part.file.sources[1])

    def _of_declaration(self, part: Part, new: Statement) -> Status:
        role = self._role(part.file, new)
        has_old_tests = not part.parent and (part.file.old or self._governs_old_tests(part.file))
        if role in ("effect", "assertion") or (role == "shared" and has_old_tests):
            return _REACHES_OLD
        if not part.parent and self._takes_old_name(part, new, ask_other_files=role == "definition"):
            return _REACHES_OLD
        if role == "test":
            return self._of_test(part, new)
        is_helper = role == "definition" and new.name and not part.parent
        return _UNUSED if is_helper and self._new_words[new.name] < 2 else _NEW

    def _governs_old_tests(self, file: ChangedFile) -> bool:
        """A new file that holds no tests may apply to all in its folder, as a conftest does."""
        patch = self._guarded.split.patch
        folder = file.path.rpartition("/")[0]
        paths = (path for path in patch.repo.files(patch.base) if f"/{path}".startswith(f"/{folder}".rstrip("/") + "/"))
        return not is_test_module(file.path) and any(map(is_test_module, paths))

    def _takes_old_name(self, part: Part, new: Statement, ask_other_files: bool = False) -> bool:
        """Whether it replaces or overrides something that old tests use."""
        assert part.file.sources
        old = list(part.file.sources[0].walk())
        bound = {binding for statement in old for binding in statement.binds}
        gained = {it for it in new.binds - (part.pair.old.binds if part.pair.old else set()) if it.scope == new.scope}
        if new.is_import:
            # `import a.c` binds the same `a` as `import a.b` did.
            gained = {binding for binding in gained if f"{binding.name}." not in new.key}
            free = {name for statement in old for name in statement.uses} - {binding.name for binding in bound}
            return any(binding in bound or (binding.name in free and not new.in_function) for binding in gained)
        used = {name for statement in old for name in statement.uses}
        used |= {binding.name for binding in bound if not binding.is_local and binding.scope != new.scope}
        if not gained.isdisjoint(bound) or (ask_other_files and any(binding.name in used for binding in gained)):
            return True
        # A method can override one that inherited tests call, and a fixture one that other files ask for.
        is_seen_elsewhere = ask_other_files and (new.scope or not is_test_module(part.file.path))
        folder = part.file.path.rpartition("/")[0]
        return bool(is_seen_elsewhere) and any(self._old_tests_mention(binding.name, folder) for binding in gained)

    def _of_test(self, part: Part, test: Statement) -> Status:
        patched = self._guarded.patched
        if patched is None:
            return _NEW
        if not patched.results:
            # The command's failure without the patch shows that the one changed test file ran.
            is_alone = sum(is_test_module(file.path) for file in self._files) == 1
            ran = is_alone and self._guarded.result.verdict == "accepted"
            return _NEW if ran else ("unknown", "the test command does not say which tests passed")
        outcomes = {patched.results[found] for found in self._ids_of(part.file.path, test)}
        return (
            _NEW if "passed" in outcomes and "failed" not in outcomes else ("not-run", "this test did not run and pass")
        )

    def _ids_of(self, path: str, test: Statement) -> list[str]:
        patched = self._guarded.patched
        assert patched
        # A title may have placeholders for the values of each case.
        name = re.compile(".*".join(map(re.escape, re.split(r"%\w|\$\{[^}]*\}|\$\w+|\\", test.name))) + r"(/.*)?")
        found = [it for it in patched.results if name.fullmatch(ids.name_of(it)) or it.endswith(f"/{test.name}")]
        # A test may also run under another file or class, which inherits it.
        found = [it for it in found if f"/{path}".endswith(f"/{patched.path_of(it)}")] or found
        owner = test.scope.rstrip(".").rpartition(".")[2]
        return [it for it in found if owner in it] or found
