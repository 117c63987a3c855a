"""What pyproject.toml, setup.cfg, setup.py, Pipfile and requirements files declare."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spike_hooks.project.manifests import Manifest, manifest_reader
from spike_hooks.syntax.formats import dig, leaves, parse_settings, strings_at, values_at
from spike_hooks.syntax.python.parsing import parse

_REQUIREMENTS = """project.dependencies project.optional-dependencies.* dependency-groups.* build-system.requires
    tool.uv.dev-dependencies tool.rye.dev-dependencies tool.pdm.dev-dependencies.* tool.hatch.envs.*.dependencies
    tool.hatch.envs.*.extra-dependencies tool.flit.metadata.requires tool.flit.metadata.requires-extra.*"""
_REQUIREMENT_TABLES = "tool.poetry.dependencies tool.poetry.dev-dependencies tool.poetry.group.*.dependencies"
_ROOTS = """tool.setuptools.packages.find.where tool.pytest.pythonpath tool.pytest.ini_options.pythonpath
    pytest.pythonpath tool.maturin.python-source tool.poetry.packages.*.from tool.pdm.build.package-dir
    tool.uv.build-backend.module-root"""
_ENTRY_POINTS = """project.scripts.* project.gui-scripts.* project.entry-points.*.* tool.poetry.scripts.*
    tool.poetry.scripts.*.callable tool.poetry.plugins.*.* tool.flit.scripts.* tool.flit.entrypoints.*.*
    tool.setuptools.dynamic.version.attr"""
_GENERATED = """tool.*.write_to tool.*.version_file tool.*.version-file tool.*.versionfile_source
    tool.pdm.version.write_to tool.hatch.build.hooks.*.version-file tool.hatch.build.hooks.version.path
    tool.maturin.module-name tool.setuptools.ext-modules.*.name tool.setuptools-rust.ext-modules.*.target"""
_FILES = """project.readme project.readme.file project.license.file project.license-files tool.poetry.readme
    tool.setuptools.dynamic.*.file tool.setuptools.dynamic.optional-dependencies.*.file tool.hatch.version.path
    tool.hatch.metadata.hooks.fancy-pypi-readme.fragments.*.path tool.pdm.version.path
    tool.flit.metadata.description-file"""
_SETUP_REQUIREMENTS = ("install_requires", "extras_require", "setup_requires", "tests_require")
# By its own label, as an archive of a hosted repository, as a release file, or by its last word.
_NAMES_IN_ADDRESSES = (r"egg=([\w.-]+)", r"/([\w-]+)/archive/", r"/([\w-]+?)-\d[^/]*$", r"/([\w-]*)[^/]*/?$")


def canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


@manifest_reader
def read(path: str, text: str) -> Manifest:
    """Also reads pytest's own files and tox.ini, for their `pythonpath`."""
    if path.endswith((".txt", ".in")):
        return _requirements_file(text)
    if path.endswith(".py"):
        return _setup_py(text)
    document = parse_settings(path, text)
    if path.endswith("Pipfile"):
        names = (name for key, table in document.items() if key.endswith("packages") for name in table)
        return Manifest(requires=_packages(names), data=document)
    return _pyproject(document) if path.endswith(".toml") else _setup_cfg(document)


def _packages(requirements: Iterable[str]) -> frozenset[str]:
    names = []
    for line in requirements:
        requirement = re.sub(r"^(-e|--editable)[ =]+", "", line.strip())
        if address := re.match(r"[\w+]++://\S{1,500}", requirement):
            names += [name[1] for form in _NAMES_IN_ADDRESSES if (name := re.search(form, address[0]))][:1]
        elif name := re.match(r"([A-Za-z0-9][\w.-]*+)\s*+($|[\[(<>=!~;@#\\,-])", requirement):
            names.append(name[1])
    return frozenset(map(canonical, names))


def _requirements_file(text: str) -> Manifest:
    # A compiled file also pins what its packages need, and says so under each: `# via flask`.
    entries = re.split(r"\n(?![ \t]++(?:#|--hash))", text)
    direct = [entry for entry in entries if "# via" not in entry or re.search(r"-r \S+\.in\b|\(\S+\.\w+\)", entry)]
    requires = _packages(entry.partition("\n")[0] for entry in direct)
    return Manifest(requires=requires, indirect=_packages(text.split("\n")) - requires)


def _pyproject(document: dict[str, Any]) -> Manifest:
    def listed(keys: str) -> tuple[str, ...]:
        return tuple(strings_at(document, keys))

    name = "".join(listed("project.name tool.poetry.name")[:1])
    tabled = [package for table in values_at(document, _REQUIREMENT_TABLES) for package in table]
    scripts = values_at(document, "tool.poetry.scripts.*")
    renamed = dig(document, "tool", "setuptools", "package-dir") or {}
    return Manifest(
        name=name,
        requires=_packages([*listed(_REQUIREMENTS), *tabled]) - {"python", canonical(name)},
        roots=dict.fromkeys(" ".join(listed(_ROOTS)).split(), "") | {str(to): of for of, to in renamed.items()},
        runtimes=listed("project.requires-python tool.poetry.dependencies.python"),
        entry_points=(
            *listed(_ENTRY_POINTS),
            *(str(dig(script, "reference")) for script in scripts if dig(script, "type") == "console"),
        ),
        generated=listed(_GENERATED),
        files=listed(_FILES),
        data=document,
    )


def _lines(*values: Any) -> list[str]:
    return [line.strip() for leaf in leaves(list(values)) for line in leaf.splitlines() if line.strip()]


def _setuptools(
    option: Callable[[str], list[str]], roots: list[str], generated: list[str], files: list[str]
) -> Manifest:
    """setup.cfg and setup.py spell the same options. `option` gives the lines of one, with a table's as `key=value`."""
    renamed = (line.rpartition("=") for line in option("package_dir"))
    return Manifest(
        name="".join(option("name")[-1:]),
        requires=_packages(line for key in _SETUP_REQUIREMENTS for line in option(key)),
        roots=dict.fromkeys(roots, "") | {to.strip(): of.strip() for of, _, to in renamed},
        runtimes=tuple(option("python_requires")),
        entry_points=tuple(line.rpartition("=")[2].strip() for line in option("entry_points")),
        generated=tuple(generated),
        files=tuple(files),
    )


def _setup_cfg(sections: dict[str, dict[str, str]]) -> Manifest:
    def words(keys: str) -> list[str]:
        return " ".join(strings_at(sections, keys)).replace(",", " ").split()

    def option(name: str) -> list[str]:
        return _lines(strings_at(sections, f"metadata.{name} options.{name} {name}.*"), sections.get(f"options.{name}"))

    roots = words("tool:pytest.pythonpath pytest.pythonpath") + _lines(dig(sections, "options.packages.find", "where"))
    read_from = (value[5:] for value in strings_at(sections, "metadata.* options.*") if value.startswith("file:"))
    files = " ".join(read_from).replace(",", " ").split() + words("metadata.license_file metadata.license_files")
    return _setuptools(option, roots, words("versioneer.versionfile_source"), files)._replace(data=sections)


def _setup_py(text: str) -> Manifest:
    if (module := parse(text)) is None:
        raise ValueError("invalid Python")
    values: dict[str, list[ast.expr]] = {}  # of variables and keywords; under `name()`, a function's first arguments
    for node in ast.walk(module):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values.setdefault(getattr(getattr(target, "value", target), "id", ""), []).append(node.value)
        elif isinstance(node, ast.Call):
            callee = getattr(node.func, "attr", getattr(node.func, "id", ""))
            owner = getattr(getattr(node.func, "value", None), "id", "")
            name = (
                owner if callee in ("append", "extend") else "Extension()" if "Extension" in callee else f"{callee}()"
            )
            values.setdefault(name, []).extend([*node.args, *(keyword.value for keyword in node.keywords)][:1])
            for keyword in node.keywords:
                if keyword.arg != "name" or callee == "setup":
                    values.setdefault(keyword.arg or "", []).append(keyword.value)

    def option(*names: str) -> list[str]:
        is_keyed = names[0] in ("package_dir", "use_scm_version")
        return _lines(*_strings(map(ast.Name, names), dict(values), is_keyed))

    written = [
        line.partition("=")[2] for line in option("use_scm_version") if line.startswith(("write_to=", "version_f"))
    ]
    roots = option("find_packages()", "find_namespace_packages()")
    return _setuptools(option, roots, option("Extension()") + written, option("open()", "read()", "Path()"))


def _strings(nodes: Iterable[ast.expr], variables: dict[str, list[ast.expr]], is_keyed: bool) -> Iterator[str]:
    """The strings in literal lists and tables. A call may read a file, whose name is no package."""
    for node in nodes:
        if isinstance(node, ast.Constant):
            yield str(node.value)
        elif isinstance(node, ast.Name):
            yield from _strings(variables.pop(node.id, []), variables, is_keyed)
        elif isinstance(node, ast.BinOp | ast.List | ast.Tuple | ast.Set):
            yield from _strings([node.left, node.right] if isinstance(node, ast.BinOp) else node.elts, variables, False)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                prefix = f"{getattr(key, 'value', '')}=" if is_keyed else ""
                yield from (prefix + string for string in _strings([value], variables, False))
