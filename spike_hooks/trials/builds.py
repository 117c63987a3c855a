"""A build that was copied from the user's tree is the same for every variant, so the tests would prove nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from spike_hooks.change.change import Change
from spike_hooks.checkout.ignored import Ignored
from spike_hooks.syntax.languages import language_of

_NATIVE_SOURCE = r".*\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90)"
_BUILT_FROM = {r".*\.(so|dylib)": _NATIVE_SOURCE, r".*(_pb2\.py|\.pb\.go)": r".*\.proto"}
_BUILD_FOLDERS = ("dist", "build", "lib", "out", "esm", "cjs")


def stale_build(change: Change, ignored: Sequence[Ignored], checkout: Path) -> str | None:
    """Ask right after a run."""
    for file in change.code_files:
        products = [item for item in ignored if _is_built_from(item.path, file.path)]
        if products and all(_is_copy(item, checkout) for item in products):
            cause = f"{file.path} changed, but the tests use a copy of your own {products[0].path}"
            return f"{cause}; set `setup` in .spike.toml to the command that builds it"
    return None


def _is_copy(product: Ignored, checkout: Path) -> bool:
    """A copy keeps its date, so another date means that the command has built it."""
    with suppress(OSError):
        return (product.home / product.path).stat().st_mtime_ns == (checkout / product.path).lstat().st_mtime_ns
    return False


def _is_built_from(product: str, source: str) -> bool:
    if any(re.fullmatch(built, product) and re.fullmatch(origin, source) for built, origin in _BUILT_FROM.items()):
        return True
    packages = (folder.parent for folder in PurePosixPath(product).parents if folder.name in _BUILD_FOLDERS)
    is_inside = any(package in PurePosixPath(source).parents for package in packages)
    return is_inside and language_of(source) is not None and language_of(source) is language_of(product)
