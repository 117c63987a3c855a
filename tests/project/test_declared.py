import pytest

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.declared import changes_only_checks, named_files
from spike_hooks.project.python.manifests import read

SAME_PROJECT = {
    "pyproject.toml": """
        [project]
        name = "shop"
        readme = {file = "README.md"}
        requires-python = ">=3.11"
        dependencies = ["Foo_Bar>=1"]  # why
        scripts.shop = "shop.cli:main"
        [tool.setuptools]
        package-dir = {"" = "lib"}
        """,
    "setup.cfg": "[metadata]\nname = shop\nlong_description = file: README.md\n[options]\npython_requires = >=3.11\n"
    "install_requires = Foo_Bar>=1\npackage_dir =\n =lib\n"
    "[options.entry_points]\nconsole_scripts =\n shop = shop.cli:main",
    "setup.py": "NEEDS = ['Foo_Bar>=1']\nsetup(name='shop', long_description=open('README.md').read(), "
    "python_requires='>=3.11', install_requires=NEEDS, package_dir={'': 'lib'}, "
    "entry_points={'console_scripts': ['shop = shop.cli:main']})",
}


@pytest.mark.parametrize("path", SAME_PROJECT)
def test_every_format_declares_the_same(path):
    found = read(path, ("\ufeff" + SAME_PROJECT[path].replace("\n", "\r\n")).encode())
    assert (found.name, found.requires, found.roots) == ("shop", {"foo-bar"}, {"lib": ""})
    assert (found.runtimes, found.entry_points, found.files) == ((">=3.11",), ("shop.cli:main",), ("README.md",))


def test_the_files_that_manifests_name(workspace):
    text = '[project]\nreadme = "../README.md"\nlicense-files = ["LICENSE*"]\n[tool.hatch.version]\npath = "v.py"\n'
    workspace.commit({"lib/pyproject.toml": text, "tests/fixtures/pyproject.toml": text})
    named = named_files(TreeFiles(workspace.repo(), "HEAD"))
    assert named == dict.fromkeys(("README.md", "lib/v.py"), "lib/pyproject.toml")


@pytest.mark.parametrize(("added", "expected"), [("[tool.mypy]\nstrict = false", True), ("dependencies = []", False)])
def test_an_edit_of_a_checkers_table(added, expected):
    old = '[project]\nname = "a"\n'
    assert changes_only_checks("pyproject.toml", old.encode(), (old + added).encode()) == expected
