"""What pyproject.toml, setup.cfg, setup.py, Pipfile and requirements files declare."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from spike_hooks.languages.formats import dig, leaves, parse_settings, strings_at, values_at
from spike_hooks.languages.roles.manifests import Manifest, manifest_reader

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
        members=listed("tool.uv.workspace.members"),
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


def _setup_cfg(sections: dict[str, dict[str, str]]) -> Manifest:
    def lines(keys: str, table: Any = sections) -> list[str]:
        return [line.strip() for value in strings_at(table, keys) for line in value.splitlines() if line.strip()]

    def options(name: str) -> list[str]:
        """A setting that is given in `[options]`, or that has a section of its own."""
        return lines(f"options.{name}") + lines("*", sections.get(f"options.{name}"))

    read_from = [line[5:] for line in lines("metadata.* options.*") if line.startswith("file:")]
    roots = lines("tool:pytest.pythonpath pytest.pythonpath") + lines("where", sections.get("options.packages.find"))
    renamed = (line.rpartition("=") for line in options("package_dir"))
    targets = (line.rpartition("=")[2].strip() for line in options("entry_points") + lines("entry_points.*"))
    return Manifest(
        name="".join(lines("metadata.name")),
        requires=_packages(line for key in _SETUP_REQUIREMENTS for line in options(key)),
        roots=dict.fromkeys(" ".join(roots).split(), "") | {to.strip(): of.strip() for of, _, to in renamed},
        runtimes=tuple(options("python_requires")),
        entry_points=tuple(filter(None, targets)),
        generated=tuple(lines("versioneer.versionfile_source")),
        files=tuple(
            " ".join(read_from + lines("metadata.license_file metadata.license_files")).replace(",", " ").split()
        ),
        data=sections,
    )


def _setup_py(text: str) -> Manifest:
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text)))
    variables: dict[str, list[ast.expr]] = {}
    calls = [
        (getattr(node.func, "attr", getattr(node.func, "id", "")), node) for node in nodes if type(node) is ast.Call
    ]
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            variables.setdefault(getattr(getattr(target, "value", target), "id", ""), []).append(node.value)
    for callee, call in calls:
        if callee in ("append", "extend"):
            variables.setdefault(getattr(getattr(call.func, "value", None), "id", ""), []).extend(call.args)
        for keyword in call.keywords:
            if keyword.arg != "name" or callee == "setup":
                variables.setdefault(keyword.arg or "", []).append(keyword.value)

    def values(*names: str) -> list[Any]:
        return list(_literals(map(ast.Name, names), dict(variables)))

    def lines(*names: str) -> tuple[str, ...]:
        return tuple(line for leaf in leaves(values(*names)) for line in leaf.splitlines())

    def first_arguments(*endings: str) -> list[str]:
        given = ([*call.args, *(key.value for key in call.keywords)] for name, call in calls if name.endswith(endings))
        return leaves([list(_literals(arguments[:1], {})) for arguments in given])

    renamed = {
        to: of for table in values("package_dir") if isinstance(table, dict) for of in table for to in leaves(table[of])
    }
    scm = [
        {key: value} for table in values("use_scm_version") if isinstance(table, dict) for key, value in table.items()
    ]
    return Manifest(
        name="".join(lines("name")[-1:]),
        requires=_packages(lines(*_SETUP_REQUIREMENTS)),
        roots=dict.fromkeys(first_arguments("find_packages", "find_namespace_packages"), "") | renamed,
        runtimes=lines("python_requires"),
        entry_points=tuple(line.partition("=")[2].strip() for line in lines("entry_points") if "=" in line),
        generated=(*first_arguments("Extension"), *strings_at(scm, "*.write_to *.version_file")),
        files=tuple(first_arguments("open", "read", "Path")),
    )


def _literals(nodes: Iterable[ast.expr], variables: dict[str, list[ast.expr]]) -> Iterator[Any]:
    """The strings and tables that some expressions hold. A call may read a file, whose name is no package."""
    for node in nodes:
        if isinstance(node, ast.Constant):
            yield node.value
        elif isinstance(node, ast.Name):
            yield from _literals(variables.pop(node.id, []), variables)
        elif isinstance(node, ast.BinOp):
            yield from _literals([node.left, node.right], variables)
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            yield from _literals(node.elts, variables)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield {str(getattr(key, "value", "")): list(_literals([value], variables))}
