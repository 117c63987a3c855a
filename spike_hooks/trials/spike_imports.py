"""Makes Python import the project from the checkout however it is installed, and reports what came from elsewhere."""

# This is copied beside a checkout and run by the project's Python, which may be as old as 3.8.
# Every Python process of a suite loads it, so it imports only what start-up has loaded already.
from __future__ import annotations

import atexit
import marshal
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))
_OWN_PREFIX = os.path.join(os.path.dirname(_HERE), "venv")
_EXTENSIONS = tuple(EXTENSION_SUFFIXES)
_SPARE_BYTECODE = os.environ.get("SPIKE_BYTECODE", "")


def _is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _is_installed(path: str) -> bool:
    return any(part in ("site-packages", "dist-packages", "node_modules") for part in path.split(os.sep))


def _location(spec: ModuleSpec | None) -> str | None:
    return os.path.realpath(spec.origin) if spec and spec.origin and spec.has_location else None


def _confine_pip() -> None:
    """With no venv, pip would change the user's own Python. Told that it runs in one, it writes only there."""
    if {"install", "uninstall"}.intersection(sys.argv[1:]) and not {"--user", "--target", "-t"}.intersection(sys.argv):
        sys.prefix = sys.exec_prefix = _OWN_PREFIX
        sys.modules.pop("sysconfig", None)  # It has noted the old prefix.


def _see_confined_packages() -> None:
    packages = os.path.join(_OWN_PREFIX, "lib", "python{}.{}".format(*sys.version_info), "site-packages")
    is_a_stand_in = os.path.exists(os.path.join(_OWN_PREFIX, "pyvenv.cfg"))
    if sys.prefix == sys.base_prefix and os.path.isdir(packages) and not is_a_stand_in:
        import site

        sys.path.insert(next((i for i, entry in enumerate(sys.path) if _is_installed(entry)), len(sys.path)), packages)
        site.addsitedir(packages)


class _SpareBytecode(SourceFileLoader):
    """uv installs no bytecode, and a confined run cannot write it beside a package. Each run would compile it all."""

    def get_data(self, path: str) -> bytes:
        return super().get_data(_SPARE_BYTECODE + path if str(path).endswith(".pyc") else path)

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        super().set_data(_SPARE_BYTECODE + path, data, _mode=_mode)


def _lacks_bytecode(spec: ModuleSpec) -> bool:
    """What a run installs for itself may change with the tree, and can have its bytecode beside it."""
    cached = spec.cached if type(spec.loader) is SourceFileLoader else None
    if not cached or os.path.exists(cached):
        return False
    return _is_installed(cached) and not _is_below(cached, os.path.dirname(_HERE))


class _Redirect:
    """The first finder on `sys.meta_path`. It asks the others, and corrects their answer."""

    def __init__(self, checkout: str, homes: list[str], venvs: list[str], modules: dict[str, str], record: str) -> None:
        self._checkout = checkout
        self._homes = homes
        self._modules = modules
        self._record = record
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix, *venvs))
        self._tools = [prefix for prefix in prefixes if not any(_is_below(home, prefix) for home in homes)]
        self._installed_copies: dict[str, list[str]] = {}
        self._asking: set[str] = set()

    def twin(self, path: str) -> str | None:
        """Where the checkout has what the user's tree has at `path`; None for a path that is not the project's."""
        path = os.path.realpath(path)
        home = next((home for home in self._homes if _is_below(path, home)), None)
        if home is None or _is_installed(path[len(home) :]) or any(_is_below(path, tool) for tool in self._tools):
            return None
        return self._checkout + path[len(home) :]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Another finder may ask all the others in turn, as this one does.
        if name in self._asking:
            return None
        if name == "pip" and sys.prefix == sys.base_prefix:
            _confine_pip()
        if name == "numba":
            # It trusts compiled code by the date of one file, so a cache outside the checkout serves the wrong tree.
            os.environ.pop("NUMBA_CACHE_DIR", None)
        self._asking.add(name)
        try:
            finders = [
                finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")
            ]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
            return self._corrected(name, spec)
        finally:
            self._asking.discard(name)

    def _corrected(self, name: str, spec: ModuleSpec | None) -> ModuleSpec | None:
        origin = _location(spec)
        twin = origin and self.twin(origin)
        if origin and twin:
            if origin.endswith(_EXTENSIONS) and not os.path.exists(twin):
                return spec
            return self._from_checkout(name, twin)
        if name in self._modules and self._is_another_copy(spec, origin):
            self._installed_copies[name] = list(spec.submodule_search_locations or ()) if spec else []
            return self._from_checkout(name, os.path.join(self._checkout, self._modules[name]))
        if spec and _SPARE_BYTECODE and _lacks_bytecode(spec):
            spec.loader = _SpareBytecode(name, str(spec.origin))
        return spec or self._build_product(name)

    def _is_another_copy(self, spec: ModuleSpec | None, origin: str | None) -> bool:
        if origin is None:
            return spec is None or spec.origin not in ("built-in", "frozen")
        is_standard = _is_below(origin, _STANDARD_LIBRARY) and not _is_installed(origin)
        return not is_standard and (_is_installed(origin) or not _is_below(origin, self._checkout))

    def _from_checkout(self, name: str, file: str) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        if not os.path.isfile(file):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, file)

    def _build_product(self, name: str) -> ModuleSpec | None:
        """What only the installed copy of a package can have: an extension, or its generated version."""
        package, _, module = name.rpartition(".")
        spec = PathFinder.find_spec(name, self._installed_copies.get(package, []))
        origin = _location(spec)
        return spec if origin and (origin.endswith(_EXTENSIONS) or module == "_version") else None

    def report(self) -> None:
        """Note the code that came from the user's tree, and the other places that this result depends on."""
        namespaces = [
            getattr(module, "__dict__", {}) for module in list(sys.modules.values()) if type(module) is type(sys)
        ]
        files = [file for file in (namespace.get("__file__") for namespace in namespaces) if isinstance(file, str)]
        lines = [f"used {entry}" for entry in sys.path if _is_installed(str(entry))]
        for file in map(os.path.abspath, files + sys.argv[:1]):
            if _is_installed(file) or _is_below(file, _STANDARD_LIBRARY) or not os.path.isfile(file):
                continue
            is_leak = self.twin(file) and not file.endswith(_EXTENSIONS)
            lines.append(f"{'leak' if is_leak else 'used'} {file}")
        with open(self._record, "ab", buffering=0) as record:
            record.write(os.fsencode("\n".join(lines) + "\n"))


def install() -> None:
    if any(isinstance(finder, _Redirect) for finder in sys.meta_path):
        return
    with open(os.path.join(_HERE, "settings"), "rb") as settings:
        redirect = _Redirect(**marshal.load(settings))
    # Apple's Python sets this. Bytecode outside the checkout would outlive its tree.
    sys.pycache_prefix = None
    _see_confined_packages()
    twins = [redirect.twin(entry) if os.path.isabs(entry) else None for entry in sys.path]
    sys.path[:] = [twin if twin and os.path.isdir(twin) else sys.path[index] for index, twin in enumerate(twins)]
    # pytest's own finder stays in front, so that it can rewrite assertions.
    position = int(type(sys.meta_path[0]).__name__ == "AssertionRewritingHook")
    sys.meta_path.insert(position, redirect)
    atexit.register(redirect.report)
    if "SPIKE_RUN" in os.environ:
        __import__("spike_run")  # the test runner's own probe, which lies beside this file


def run_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` that ours hides."""
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != _HERE])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])
