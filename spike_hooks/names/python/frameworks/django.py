"""The route names, templates and static files that a patch takes from the Django code and templates that use them."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from posixpath import basename
from typing import Any, NamedTuple

from spike_hooks.model import Finding
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import closest, word_set
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import projects
from spike_hooks.names.python.resolving.resolver import Resolver
from spike_hooks.syntax.python.nodes import assigned_name, last_name, text_of
from spike_hooks.syntax.python.parsing import parse

# The functions that take such a name, with its position; and the variables and keywords that hold one.
_TAKE_ROUTE = {"reverse": 0, "reverse_lazy": 0, "redirect": 0, "resolve_url": 0}
_HOLD_ROUTE = word_set("viewname view_name pattern_name LOGIN_URL LOGIN_REDIRECT_URL LOGOUT_REDIRECT_URL")
_TAKE_TEMPLATE = {"render": 1, "TemplateResponse": 1, "render_to_string": 0, "get_template": 0, "inclusion_tag": 0}
# Django's own lexer finds tags with a pattern too.
_COMMENT = re.compile(r"\{#.*?#\}|(?s:\{%\s*(comment|verbatim)\b.*?\{%\s*end\1\b)")
_TAG = re.compile(r"""\{%\s*(url|extends|include|static)\s+(["'])([^"'\n]+)\2(?=[\s%])(.*?)%\}""")
_SETTINGS = ("TEMPLATES", "STATICFILES_DIRS", "STATICFILES_FINDERS")
_DJANGOS_FOLDERS = word_set("admin admin_doc auth django flatpages gis postgres registration")


class _Strings(NamedTuple):
    """What one file defines and uses."""

    routes: list[tuple[str, str]]  # each name, with its pattern
    app_name: str
    namespaces: list[str]
    includes: list[tuple[str, str]]  # the pattern, and the module or ""
    computed: int  # how many routes have names that we cannot read
    route_uses: list[tuple[str, int]]
    template_uses: list[tuple[str, int]]
    static_uses: list[tuple[str, int]]


def _nodes(module: ast.Module) -> Iterator[ast.AST]:
    """All but the code that expects a name not to be found."""
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        guards = [*getattr(node, "handlers", ()), *(node.items if isinstance(node, ast.With) else ())]
        spelt = " ".join(ast.dump(getattr(one, "type", one) or ast.Pass()) for one in guards)
        if not re.search("NoReverseMatch|TemplateDoesNotExist|[rR]aises", spelt):
            yield node
            pending += ast.iter_child_nodes(node)


def _read_code(source: bytes) -> tuple[Any, ...]:
    module = parse(source)
    found = _Strings([], "", [], [], module is None, [], [], [])
    for node in _nodes(module) if module else ():
        named: list[tuple[str, ast.expr | None]] = []
        if isinstance(node, ast.Assign | ast.AnnAssign):
            named = [(assigned_name(node), node.value)]
        elif isinstance(node, ast.Call):
            named = [(keyword.arg or "", keyword.value) for keyword in node.keywords]
            found = _note_call(found, node, dict(named))
        for name, value in named:
            if value and (text := text_of(value)):
                found = found._replace(app_name=text) if name == "app_name" else found
                found.namespaces.extend([text] if name in ("app_name", "namespace") else ())
                found.route_uses.extend([(text, value.lineno)] if name in _HOLD_ROUTE else ())
                found.template_uses.extend(
                    [(text, value.lineno)] if name.endswith(("template_name", "template")) else ()
                )
    return tuple(found)


def _note_call(found: _Strings, call: ast.Call, keywords: dict[str, ast.expr | None]) -> _Strings:
    function, texts = last_name(call), [text_of(one) or "" for one in call.args] + ["", ""]
    for positions, uses in ((_TAKE_ROUTE, found.route_uses), (_TAKE_TEMPLATE, found.template_uses)):
        if function in positions and texts[positions[function]] and "urlconf" not in keywords:
            uses.append((texts[positions[function]], call.args[positions[function]].lineno))
    if function.endswith(("path", "url")) and len(call.args) + len(keywords) > 1:
        name = keywords.get("name") or next(iter(call.args[3:4]), None)
        found.routes.extend([(text_of(name) or "", texts[0])] if text_of(name) else ())
        for included in (one for one in call.args[1:2] if isinstance(one, ast.Call) and last_name(one) == "include"):
            first = included.args[0] if included.args else ast.List([])
            parts = first.elts if isinstance(first, ast.Tuple) else [first]
            found.namespaces.extend(filter(None, map(text_of, (*parts[1:], *included.args[1:]))))
            found.includes.extend([] if isinstance(parts[0], ast.List) else [(texts[0], text_of(parts[0]) or "")])
        return found._replace(computed=found.computed + (name is not None and not text_of(name)))
    return found._replace(
        computed=found.computed + (function == "action" or (function == "register" and len(call.args) > 1))
    )


def _read_template(source: bytes) -> tuple[Any, ...]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.decode(errors="replace"))
    found = _Strings([], "", [], [], 0, [], [], [])
    for tag in _TAG.finditer(text):
        if not re.search(r"\bas \w+\s*$|ignore missing", tag[4]):  # these forms survive an absence
            uses = {"url": found.route_uses, "static": found.static_uses}.get(tag[1], found.template_uses)
            uses.append((tag[3], text.count("\n", 0, tag.start()) + 1))
    return tuple(found)


def _strings(resolver: Resolver, path: str) -> _Strings:
    reader = _read_code if path.endswith(".py") else _read_template
    return _Strings._make(
        resolver.tree.derived(path if path.endswith(".py") or paths.is_template(path) else "", reader)
    )


def _spelling(pair: TreePair, resolver: Resolver, text: str) -> list[str]:
    """The files that hold a text right before a closing quote."""
    quoted = re.compile(rf"""{re.escape(text)}["']""")
    return [path for path in sorted(pair.words.spelling(text)) if quoted.search(resolver.tree.text(path))]


def _users(
    pair: TreePair, text: str, uses: Callable[[_Strings], list[tuple[str, int]]]
) -> Iterator[tuple[str, str, int]]:
    """The first use of each spelling in each file, less those in templates that the patch stopped using."""
    for path in _spelling(pair, pair.new, text):
        name = path.rpartition("templates/")[2]
        if path.endswith(".py") or _spelling(pair, pair.new, name) or not _spelling(pair, pair.old, name):
            first = dict(sorted(uses(_strings(pair.new, path)), key=lambda use: -use[1]))
            yield from ((path, spelt, line) for spelt, line in first.items())


def _reverses(pair: TreePair, resolver: Resolver, spelt: str) -> bool:
    """Whether some route may answer to `namespace:name`."""
    *namespaces, name = spelt.split(":")
    namespace = "".join(namespaces[-1:])
    declaring = [_strings(resolver, path) for path in _spelling(pair, resolver, namespace)] if namespace else []
    if namespace and not any(namespace in one.namespaces for one in declaring):
        return False
    is_instance = any(one.namespaces.count(namespace) > (one.app_name == namespace) for one in declaring)
    for path in _spelling(pair, resolver, name):
        found = _strings(resolver, path)
        if name in dict(found.routes) and (found.app_name in ("", namespace) or is_instance or _is_merged(pair, path)):
            return True
    return False


def _is_merged(pair: TreePair, path: str) -> bool:
    """Whether another file takes a module's `urlpatterns`, which leaves its `app_name` behind."""
    wanted = (paths.module_name(path), "urlpatterns")
    files = pair.words.mentioning("urlpatterns", wanted[:1])
    refs = ((one, ref) for one in files for ref in pair.new.tree.facts(one).refs if ref.parts[-2:] == wanted)
    return any(getattr(pair.new.resolve(one, ref, len(ref.parts) - 1), "source", "") == path for one, ref in refs)


def _unreadable_includes(resolver: Resolver, path: str) -> list[tuple[str, str]]:
    includes = _strings(resolver, path).includes
    return [one for one in includes if not one[1] or not resolver.finder.top(one[1].partition(".")[0], path)]


def lost_routes(pair: TreePair, changed: list[str]) -> Iterator[Finding]:
    for path in (
        one for one in pair.changed if one.endswith(".py") and re.search(rb"urls|@action", pair.new.tree.content(one))
    ):
        old_path = pair.old_path(path)  # the routes may have gone where we cannot follow
        includes = len(_unreadable_includes(pair.new, path)) - len(_unreadable_includes(pair.old, old_path))
        if includes > 0 or _strings(pair.new, path).computed > _strings(pair.old, old_path).computed:
            return
    gone: dict[str, str] = {}
    for path in changed:
        before, after = _strings(pair.old, path), _strings(pair.new, path)
        prefixes = tuple(pattern.lstrip("^") for pattern, _ in _unreadable_includes(pair.new, path))
        for name, pattern in before.routes:
            heir = next((new for new, same in after.routes if same == pattern), None)
            # A route that is dropped from in front of a package's or a router's may have been overriding one of them.
            was_override = heir is None and (after.computed or pattern.lstrip("^").startswith(prefixes))
            if (name not in dict(after.routes) or before.app_name != after.app_name) and not was_override:
                gone[name] = heir or closest(name, dict(after.routes), 0.72) or name
    for name, heir in sorted(gone.items()):
        for path, spelt, line in _users(pair, name, lambda found: found.route_uses):
            if (
                spelt.rpartition(":")[2] == name
                and _reverses(pair, pair.old, spelt)
                and not _reverses(pair, pair.new, spelt)
            ):
                hint = f"; did you mean {heir}?" if heir != name else ""
                yield Finding("names", "django-route", path, line, spelt, f"the route {spelt} no longer exists{hint}")


def _may_be_installed(pair: TreePair, name: str) -> bool:
    """Whether the file only overrode one of Django's, or of an installed app."""
    folder = name.partition("/")[0] if "/" in name else ""
    tree, apps = pair.new.tree, set[str]()
    for path in pair.words.mentioning("INSTALLED_APPS") if folder else ():
        refs = (ref for ref in tree.facts(path).refs if ref.kind == "dotted" and ref.module != "django")
        apps.update(part for ref in refs if not pair.new.finder.top(ref.module, path) for part in ref.parts)
    is_ours = any(
        pair.new.finder.child((one,), folder) and {"templates", "static"}.isdisjoint(one.split("/"))
        for one in pair.words.holding(folder)
    )
    return folder in _DJANGOS_FOLDERS or (not is_ours and any(app in folder or folder in app for app in apps))


class _Files(NamedTuple):
    """A kind of file that Django finds by its path below certain folders."""

    noun: str
    rule: str
    folder: str  # a pattern for those folders' names
    setting: str  # in the name of each setting that says where else to look
    uses: Callable[[_Strings], list[tuple[str, int]]]


_TEMPLATES = _Files("template", "django-template", "templates", "TEMPLATE", attrgetter("template_uses"))
_STATIC_FILES = _Files("static file", "django-static", "static|assets", "STATICFILES", attrgetter("static_uses"))


def _lost_files(kind: _Files, pair: TreePair, deleted: list[str]) -> Iterator[Finding]:
    tree, folder = pair.new.tree, re.compile(f"/(?:{kind.folder})/")
    settings = [path for name in _SETTINGS for path in pair.words.mentioning(name) if path.endswith(".py")]
    places = {path: _places(kind, pair.new, path) for path in settings}
    if not pair.words.mentioning("django") or any(_places(kind, pair.old, one) != places[one] for one in settings):
        return
    renames = {old: new for new, old in pair.patch.renames.items()}
    for old_path in deleted:
        name = "".join(folder.split(f"/{old_path}", maxsplit=1)[1:])
        users = [one for one in _users(pair, name, kind.uses) if one[1] == name] if name else []
        namesakes = (path for path in tree.files() if f"/{path}".endswith(f"/{name}")) if users else ()
        roots = (f"/{path}".removesuffix(f"/{name}") for path in namesakes)
        # A folder further down is searched only if the settings name it.
        if any(not folder.search(root) or basename(root) in "".join(places.values()) for root in roots):
            continue
        hint = f"; now {renames[old_path]}" if old_path in renames else ""
        for path, _, line in (
            users if users and not (_may_be_installed(pair, name) or projects.ignores(tree, old_path)) else ()
        ):
            yield Finding("names", kind.rule, path, line, name, f"the {kind.noun} {name} no longer exists{hint}")


lost_templates = partial(_lost_files, _TEMPLATES)
lost_static_files = partial(_lost_files, _STATIC_FILES)


def _places(kind: _Files, resolver: Resolver, path: str) -> str:
    """The source of the statements that say where such files are looked for."""
    module = parse(resolver.tree.content(path))
    statements = (ast.unparse(one) for one in (module.body if module else ()))
    return "\n".join(one for one in statements if re.match(rf"\w*{kind.setting}", one))
