"""The shortcuts change nothing: suspects found through the word index give the report of a full analysis."""

import random
import shutil

import pytest

from spike_hooks.names.python import tree
from spike_hooks.store.files import shared_dir

MODULES = {
    "app/__init__.py": "app",
    "app/one.py": "app.one",
    "app/two.py": "app.two",
    "app/sub/__init__.py": "app.sub",
    "app/sub/three.py": "app.sub.three",
    "four.py": "four",
    "tools/five.py": "five",
    "tools/four.py": "four",
}
STATEMENTS = (
    *["{value} = 1", "def {value}(): ...", "class {cls}:\n    def {member}(self): ..."] * 4,
    *["from {module} import {value}", "from {module} import {cls}", "from {module} import *"] * 2,
    "from {module} import {cls} as {cls2}",
    "from {module} import {cls}\nclass {cls2}({cls}):\n    def run(self): return self.{member}, super().{member2}",
    "class {cls}:\n    def __init__(self): self.{member} = self.{member2}",
    "from {module} import {cls}\nprint({cls}.{member})",
    "from . import {value}",
    "from .{last} import {value}",
    "import {module} as alias",
    "import {module}\nprint({module}.{value}, {module}.{last}.{value})",
    "from {module} import alias\nprint(alias.{value}, alias.{cls}.{member})",
    "def use(): return {value}, {cls}.{member}",
    "{cls} = {cls2}",
    "__all__ = ['{value}', '{cls}']",
    "TARGET = '{module}.{cls}.{member}'",
    "def __getattr__(name): return name",
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from {module} import {value}",
)


def statement(rng):
    module = rng.choice(list(MODULES.values()))
    cls, cls2 = rng.sample(("Red", "Green", "Blue"), 2)
    member, member2 = rng.sample(("open", "shut"), 2)
    last = rng.choice(("one", "two", "sub", "three"))
    words = {"cls": cls, "cls2": cls2, "member": member, "member2": member2, "last": last}
    return rng.choice(STATEMENTS).format(module=module, value=rng.choice(("apple", "pear", "_fig")), **words)


def edited(rng, project):
    project = {path: list(lines) for path, lines in project.items()}
    for path in rng.sample(list(MODULES), rng.randint(1, 2)):
        lines, roll = project.get(path), rng.random()
        if lines is None:
            project[path] = [statement(rng)]
        elif roll < 0.15:
            del project[path]
        else:
            lines[:] = [line for line in lines if rng.random() < 0.6] + [statement(rng)] * (roll < 0.5)
    return project


def random_patch(trees, rng):
    before = {path: [statement(rng) for _ in range(rng.randint(3, 8))] for path in MODULES if rng.random() < 0.9}
    sides = ({path: "\n".join(lines) + "\n" for path, lines in side.items()} for side in (before, edited(rng, before)))
    return trees.patch(*sides)


def in_a_new_process(trees, patch):
    tree._remembered.clear()
    return trees.compare(patch)


def damage(folder, rng):
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        cut = rng.randrange(len(content))
        flipped = content[:cut] + bytes([content[cut] ^ 0x41]) + content[cut + 1 :]
        path.write_bytes(rng.choice((b"", content[:cut], flipped, rng.randbytes(len(content)))))


@pytest.mark.parametrize("seed", range(6))
def test_incremental_equals_full_with_a_cold_warm_or_damaged_cache(trees, seed):
    rng, cache = random.Random(seed), shared_dir(trees.repo) / "cache"
    damage_rng = random.Random(seed)  # Its draws depend on the cache's size, which must not decide the patches.
    untouched_files_killed = 0
    for _ in range(20):
        patch = random_patch(trees, rng)
        left_by_other_trees = in_a_new_process(trees, patch)
        shutil.rmtree(cache, ignore_errors=True)
        cold = in_a_new_process(trees, patch)
        warm = in_a_new_process(trees, patch)
        damage(cache, damage_rng)
        damaged = in_a_new_process(trees, patch)
        assert trees.full_report(patch) == left_by_other_trees == cold == warm == damaged
        changed = {change.path for change in patch.changes}
        untouched_files_killed += any(finding.path not in changed for finding in cold.findings)
    assert untouched_files_killed >= 2
