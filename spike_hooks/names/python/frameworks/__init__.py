"""Names that a framework resolves. Each module is loaded only for a patch that may take one of its names away."""

from collections.abc import Callable, Iterator
from importlib import import_module
from posixpath import basename, dirname

from spike_hooks.model import Finding
from spike_hooks.names.python.pair import TreePair


def _may_lose_fixture(pair: TreePair, path: str) -> bool:
    before, after = pair.old.tree.facts(path), pair.new.tree.facts(path)
    if not (basename(path) == "conftest.py" or any("fixture" in "".join(ref.attrs[-1:]) for ref in before.refs)):
        # A test module can move away from its conftest, or drop the import of a name that it takes as a parameter.
        gone = before.names.keys() - after.names.keys()
        is_still_taken = bool(gone) and not gone.isdisjoint(" ".join(after.local_names.values()).split())
        has_moved = bool(gone) and not pair.new.tree.entry(path)
        return "test" in basename(path) and (is_still_taken or has_moved or before.stars != after.stars)
    dropped = set(pair.old.tree.text(path).split("\n")).difference(pair.new.tree.text(path).split("\n"))
    return any(word in line for line in dropped for word in ("def ", "class ", "fixture", "import ", "plugins", '",'))


def _may_lose_route(pair: TreePair, path: str) -> bool:
    return any(
        ref.module in ("django.urls", "django.conf.urls") and ref.attrs[-1:] in _ROUTES
        for ref in pair.old.tree.facts(path).refs
    )


def _may_lose_setting(pair: TreePair, path: str) -> bool:
    before, after = pair.old.tree.facts(path), pair.new.tree.facts(path)
    is_settings = "settings" in path or "INSTALLED_APPS" in before.names
    return is_settings and any(name.isupper() and name not in after.names for name in before.names)


def _may_lose_template(pair: TreePair, path: str) -> bool:
    return "templates/" in path and not pair.new.tree.entry(path)


def _may_lose_static_file(pair: TreePair, path: str) -> bool:
    return not {"static", "assets"}.isdisjoint(path.split("/")) and not pair.new.tree.entry(path)


def _is_revision(_pair: TreePair, path: str) -> bool:
    return "/versions/" in f"/{path}" and path.endswith(".py")


def _is_migration(_pair: TreePair, path: str) -> bool:
    return basename(dirname(path)) == "migrations" and path.endswith(".py")


_ROUTES = (("path",), ("re_path",), ("url",))
# A module here, its function, and the changed paths that the function is given.
_CHECKS: tuple[tuple[str, str, Callable[[TreePair, str], bool]], ...] = (
    ("pytest", "lost_fixtures", _may_lose_fixture),
    ("django", "lost_routes", _may_lose_route),
    ("django", "lost_templates", _may_lose_template),
    ("django", "lost_static_files", _may_lose_static_file),
    ("django_settings", "lost_settings", _may_lose_setting),
    ("django_migrations", "broken_migrations", _is_migration),
    ("alembic", "broken_revisions", _is_revision),
)


def framework_findings(pair: TreePair) -> Iterator[Finding]:
    for module, function, applies in _CHECKS:
        if changed := [change.path for change in pair.patch.changes if applies(pair, change.path)]:
            yield from getattr(import_module(f"{__name__}.{module}"), function)(pair, changed)
