"""The edits of JavaScript runners' settings that can neither hide a test nor turn its failure into a pass."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from spike_hooks.project.javascript.harness.packages import MEMBERS, members, script_task
from spike_hooks.project.javascript.harness.paths import CONFIGS, RUNNERS
from spike_hooks.project.steps import Version, differs_only_by
from spike_hooks.syntax.javascript import SOURCE

# Keys are compared in lower case and without dashes, as mocha takes either spelling.
_STRICT_VALUES = {
    **dict.fromkeys(("forbidonly", "forbidpending", "checkleaks", "failzero", "errorondeprecated"), True),
    **dict.fromkeys(("requireassertions", "failwithoutassertions"), True),
    **dict.fromkeys(("allowonly", "passwithnotests", "dangerouslyignoreunhandlederrors"), False),
}
_SELECTING = ("include", "testmatch", "roots", "spec", "projects", "files", "extension")
_IGNORING = ("exclude", "ignore", "testpathignorepatterns", "coveragepathignorepatterns")
_THRESHOLDS = ("coveragethreshold", "thresholds")


def tightened(path: str, before: Version, after: Version) -> Iterator[str]:
    labels = {*before.settings, *after.settings}
    is_ours = re.fullmatch(rf"{SOURCE}|.*\.jsonc?|.*/\.mocharc\..*", path) and "" not in after.settings
    if (is_ours or not after.settings) and _comes_or_goes_with_its_package(path, before, after):
        yield from labels
        return
    for label in labels:
        old, new = before.settings.get(label), after.settings.get(label)
        kind, _, key = label.partition(".")
        if label == MEMBERS:
            root = posixpath.dirname(path)
            dropped = set(members(before.files, root, old)) - set(members(before.files, root, new))
            is_stricter = bool(new) and not any(script_task(after.files, folder, "test").lines for folder in dropped)
        elif label == "scripts.posttest":
            is_stricter = old is None  # it runs only once the tests have passed
        elif old is None and label in ("settings", "setup code") and posixpath.basename(path) not in CONFIGS:
            # If nothing named it before, it comes in through another edit, which answers for it.
            stem = posixpath.splitext(posixpath.basename(re.sub(r"/index\.\w+$", "", path)))[0]
            is_stricter = not before.files.containing(stem, ())
        elif kind in RUNNERS:
            # A first table in package.json would take over from a config file.
            is_stricter = any(x.startswith(f"{kind}.") for x in before.settings) and _is_stricter(key, old, new)
        else:
            key = "projects" if "vitest.workspace." in path else ""
            is_stricter = label in ("settings", "test") and None not in (old, new) and _is_stricter(key, old, new)
        if is_stricter:
            yield label


def _comes_or_goes_with_its_package(path: str, before: Version, after: Version) -> bool:
    """A new package has no old tests to hide. The tests of one that is deleted are the guard's to flag."""
    folders = [path[: end + 1] for end, character in enumerate(path) if character == "/"]
    return any(
        one.files.find([f"{folder}package.json"]) and not any(x.startswith(folder) for x in other.files.all())
        for one, other in ((before, after), (after, before))
        for folder in folders
    )


def _is_stricter(key: str, old: Any, new: Any) -> bool:
    name = key.replace("-", "").lower()
    if old == new or (name == "verbose" and isinstance(new, bool | None)):
        return True
    if name in _STRICT_VALUES:
        return new is _STRICT_VALUES[name] or (new is None and old is (not _STRICT_VALUES[name]))
    if name in ("retry", "retries"):
        return new in (None, 0) or (type(old) is type(new) is int and new < old)
    if name in _THRESHOLDS and not isinstance(old or new, dict):
        return type(new) in (int, float) and (old is None or (type(old) in (int, float) and 0 <= old < new))
    if name in _SELECTING and isinstance(old, list) and isinstance(new, list):
        return differs_only_by(old, new, added="[^!]", removed="!")
    if name.endswith(_IGNORING) and isinstance(old, list) and isinstance(new, list | None):
        return differs_only_by(old, new or [], removed="[^!]")
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = old or {}, new or {}
        return all(_is_stricter(key if name in _THRESHOLDS else str(x), old.get(x), new.get(x)) for x in {*old, *new})
    is_alike = type(old) is type(new) and isinstance(old, list | tuple) and len(old) == len(new)
    return is_alike and all(_is_stricter(key, *pair) for pair in zip(old, new, strict=True))
