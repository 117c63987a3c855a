"""Migration graphs that `migrate` newly refuses: an app with two latest migrations, or a parent that is gone."""

import ast
from collections.abc import Iterator
from posixpath import basename, dirname, join
from typing import Any, NamedTuple

from spike_hooks.model import Finding
from spike_hooks.names.python import paths
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.tree import Tree
from spike_hooks.syntax.python.nodes import assigned_name, last_name, text_of
from spike_hooks.syntax.python.parsing import parse

_Key = tuple[str, str]  # an app's label, and a migration's name


class _Migration(NamedTuple):
    dependencies: list[_Key]
    replaces: list[_Key]
    run_before: list[_Key]
    line: int


def _read(source: bytes) -> tuple[Any, ...] | None:
    """None unless the file is a migration whose links are all written out."""
    module = parse(source)
    classes = [
        one for one in (module.body if module else ()) if isinstance(one, ast.ClassDef) and one.name == "Migration"
    ]
    if len(classes) != 1:
        return None
    links: dict[str, list[_Key]] = {"dependencies": [], "replaces": [], "run_before": []}
    line = classes[0].lineno
    for node in classes[0].body:
        name = assigned_name(node)
        value = getattr(node, "value", None)
        if name in links and isinstance(value, ast.List | ast.Tuple) and not isinstance(node, ast.AugAssign):
            keys = [
                tuple(map(text_of, getattr(one, "elts", ()))) for one in value.elts if not isinstance(one, ast.Call)
            ]
            if any(len(key) != 2 or None in key for key in keys):
                return None
            links[name] = [(str(key[0]), str(key[1])) for key in keys]
            line = node.lineno if name == "dependencies" else line
        elif name in links or isinstance(node, ast.If | ast.Try):
            return None
    return *links.values(), line


def _read_label(source: bytes) -> str | None:
    nodes = ast.walk(parse(source) or ast.Pass())
    return next(
        (text_of(one.value) for one in nodes if isinstance(one, ast.Assign) and last_name(one.targets[0]) == "label"),
        None,
    )


class _App:
    def __init__(self, tree: Tree, folder: str) -> None:
        self.label = tree.derived(join(dirname(folder), "apps.py"), _read_label) or basename(dirname(folder))
        files = (name for name in tree.folder(folder) if name.endswith(".py") and name[0] not in "_~")
        read = {name.removesuffix(".py"): tree.derived(join(folder, name), _read) for name in files}
        self.is_readable = None not in read.values()
        self.migrations = {name: _Migration._make(one) for name, one in read.items() if one}
        self.squashed = {old: name for name, one in self.migrations.items() for old in self._own(one.replaces)}

    def _own(self, keys: list[_Key]) -> list[str]:
        return [name for label, name in keys if label == self.label]

    def has(self, name: str) -> bool:
        return name in self.migrations or name in self.squashed or name in ("__first__", "__latest__")

    def _current(self, name: str) -> str:
        """The squashed migration that stands for this one, which may itself have been squashed."""
        for _ in self.squashed:
            name = self.squashed.get(name, name)
        return name

    def leaves(self) -> list[str]:
        """The migrations that no other of this app follows. None, unless they all start from one first migration."""
        edges = [(parent, name) for name, one in self.migrations.items() for parent in self._own(one.dependencies)]
        edges += [(name, child) for name, one in self.migrations.items() for child in self._own(one.run_before)]
        links = {(self._current(parent), self._current(child)) for parent, child in edges}
        links = {(parent, child) for parent, child in links if parent != child}
        nodes = self.migrations.keys() - self.squashed.keys()
        is_whole = len(nodes - {child for _, child in links}) == 1 and all(parent in nodes for parent, _ in links)
        return sorted(nodes - {parent for parent, _ in links}) if is_whole else []


def _orphans(pair: TreePair, folder: str, old: _App, new: _App) -> Iterator[Finding]:
    """The migrations, of any app, that follow one which the patch deleted, or which never existed."""
    gone = (name for name in old.migrations if not new.has(name))
    users = {path for name in gone for path in pair.words.spelling(name)} | {
        one for one in pair.changed if dirname(one) == folder
    }
    for path in sorted(one for one in users if basename(dirname(one)) == "migrations" and one.endswith(".py")):
        now, before = pair.new.tree.derived(path, _read), pair.old.tree.derived(pair.old_path(path), _read)
        is_replaced = dirname(path) == folder and paths.stem(path) in new.squashed
        for label, name in now[0] if now and not is_replaced else ():
            if (
                label == new.label
                and not new.has(name)
                and (old.has(name) or not before or (label, name) not in before[0])
            ):
                message = f"the migration {label}.{name} {'no longer exists' if old.has(name) else 'does not exist'}"
                yield Finding("names", "django-migration", path, now[3], name, message)


def broken_migrations(pair: TreePair, changed: list[str]) -> Iterator[Finding]:
    for folder in sorted(set(map(dirname, changed))):
        old, new = _App(pair.old.tree, folder), _App(pair.new.tree, folder)
        # Django's own tests, and those of its tools, keep broken graphs on purpose.
        if not (new.is_readable and old.is_readable and new.migrations) or pair.is_test(join(folder, "__init__.py")):
            continue
        yield from _orphans(pair, folder, old, new)
        if len(leaves := new.leaves()) > max(len(old.leaves()), 1) and (old.leaves() or not old.migrations):
            message = (
                f"{new.label} now has conflicting latest migrations: {', '.join(leaves)};"
                " make one depend on the other, or run `manage.py makemigrations --merge`"
            )
            # The same place against either parent of a merge, which is how a conflict usually comes about.
            path, line = join(folder, f"{leaves[-1]}.py"), new.migrations[leaves[-1]].line
            yield Finding("names", "django-migration", path, line, leaves[-1], message)
