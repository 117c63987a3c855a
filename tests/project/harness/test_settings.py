import json

import pytest

INI = "[{}]\naddopts = -ra -q\nmarkers =\n    slow: takes long\n"
TOML = '[{}]\naddopts = ["-ra", "-q"]\nmarkers = ["slow: takes long"]\n'
FORMS = [
    ("pytest.ini", "pytest", INI),
    (".pytest.ini", "pytest", INI),
    ("tox.ini", "pytest", INI),
    ("setup.cfg", "tool:pytest", INI),
    ("pytest.toml", "pytest", TOML),
    (".pytest.toml", "pytest", TOML),
    ("pyproject.toml", "tool.pytest", TOML),
    ("pyproject.toml", "tool.pytest.ini_options", TOML),
]


@pytest.mark.parametrize(("path", "table", "text"), FORMS)
class TestEveryFormOfPytestSettings:
    def test_a_changed_key_is_named(self, edited, path, table, text):
        text = text.format(table)
        assert edited({path: text}, {path: text.replace("-q", "--co")}) == [f"{path}:{table}.addopts"]

    def test_the_rest_ships(self, edited, path, table, text):
        text = text.format(table)
        saved = "\ufeff# why\n[other]\nkey = 1\n\n" + text.replace(" = ", "=").replace("takes long", "is slow")
        assert edited({path: text}, {path: saved.replace("\n", "\r\n").encode()}) == []

    def test_a_broken_file_hides_no_edit(self, edited, path, table, text):
        broken = "<<<<<<<\n" + text.format(table)
        assert edited({path: broken}, {path: broken.replace("-q", "--co")}) == [path]


@pytest.mark.parametrize(
    ("path", "text", "is_harness"),
    [
        ("pytest.ini", "", True),
        ("PyTest.INI", "", True),
        ("pytest.toml", "# nothing\n", True),
        ("tox.ini", "[pytest]\n", True),
        ("tox.ini", "# why\r[pytest]\r", True),
        ("tox.ini", "# why\f[pytest]\n", True),
        ("pyproject.toml", "[tool.pytest.ini_options]\n", True),
        ("pyproject.toml", 'tool = {"\\u0070ytest" = {addopts = ["--co"]}}\n', True),
        ("pyproject.toml", "[tool.pytest]\n", False),
        ("pyproject.toml", "[tool.pytest-watcher]\nnow = true\n", False),
        ("pyproject.toml", "[project\ndependencies = ['pytest']", False),
        ("setup.cfg", "[flake8]\nexclude = pytest\n", False),
        ("tests/pytest.ini", "", True),
        ("examples/demo/pytest.ini", "", False),
    ],
)
def test_a_new_file(edited, path, text, is_harness):
    assert bool(edited({}, {path: text})) == is_harness


def test_arguments_can_be_written_as_a_string_or_a_list(edited):
    text = "[tool.pytest.ini_options]\naddopts = {}\n"
    assert edited({"pyproject.toml": text.format('"-ra  -q"')}, {"pyproject.toml": text.format('["-ra", "-q"]')}) == []


@pytest.mark.parametrize(
    ("test", "path"),
    [
        ("pytest pkg/unit/test_a.py::test_b", "pkg/tox.ini"),
        ("cd pkg && pytest", "pkg/pytest.ini"),
        ("uv run --directory pkg pytest", "pkg/pytest.ini"),
        ("pytest -c 'my ci/fast.ini'", "my ci/fast.ini"),
        ("python -m pytest --config-file=ci.cfg", "ci.cfg"),
        ("coverage run -m pytest -cci.ini", "ci.ini"),
    ],
)
def test_settings_that_the_command_leads_to(edited, test, path):
    assert edited({}, {path: "[pytest]\naddopts = --co\n"}, test) == [f"{path}:pytest.addopts"]


SCRIPTS = {
    "pretest": "node prepare.js",
    "test": "npm run unit && run-s check:*",
    "unit": "jest",
    "check:types": "tsc",
    "release": "np",
}


def package(version="1", jest=None, **scripts):
    return {"package.json": json.dumps({"version": version, "scripts": SCRIPTS | scripts, "jest": jest})}


@pytest.mark.parametrize("script", ["test", "pretest", "posttest", "unit", "preunit", "check:types", "check:new"])
def test_package_scripts_that_the_test_script_runs(edited, script):
    assert f"package.json:scripts.{script}" in edited(package(), package(**{script: "true"}), "npm test")


def test_scripts_that_pnpm_selects_by_pattern(edited):
    before = package(test='pnpm run "/^check:.*/"')
    after = package(test='pnpm run "/^check:.*/"', **{"check:types": "true", "recheck:a": "true"})
    assert edited(before, after, "pnpm test") == ["package.json:scripts.check:types"]


def test_the_rest_of_a_package_ships(edited):
    assert edited(package(), package("2", release="true", unit=" jest "), "npm test") == []


def test_a_new_package_with_the_placeholder_script_ships(edited):
    placeholder = {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}}
    assert edited({}, {"package.json": json.dumps(placeholder)}) == []


def test_jests_key_in_a_package(edited):
    assert edited(package(), package(jest={"roots": []}), "npm test") == ["package.json:jest.roots"]


@pytest.mark.parametrize(
    ("test", "is_harness"),
    [("npm test", False), ("npm --prefix web test", True), ("cd web; yarn test", True), ("pnpm -r test", True)],
)
def test_a_nested_package(edited, test, is_harness):
    assert bool(edited(package(), {"web/package.json": '{"scripts": {"test": "true"}}'}, test)) == is_harness


@pytest.mark.parametrize("path", ["jest.config.js", "vitest.config.mts", "vitest.workspace.ts", "conf/unit.js"])
def test_a_javascript_runners_config(edited, path):
    test = "npx jest --config conf/unit.js"
    config = "export default {roots: ['a']}"
    assert edited({path: config}, {path: '// why\nexport default {\n  roots: ["a"],\n};\n'}, test) == []
    assert edited({}, {path: config.replace("'a'", "'b'")}, test) == [f"{path}:settings"]


VITE = """\
const skipped = ["e2e"]
const port = 80
export default defineConfig({ server: { port }, rules: [{ test: /a/ }], test: { exclude: [...skipped] } })
"""


@pytest.mark.parametrize(
    ("old", "new", "is_harness"),
    [("exclude", "include", True), ("e2e", "src", True), ("80", "81", False), ("/a/", "/b/", False)],
)
def test_only_the_test_block_of_a_vite_config(edited, old, new, is_harness):
    found = edited({"vite.config.ts": VITE}, {"vite.config.ts": VITE.replace(old, new)}, "npx vitest run")
    assert found == (["vite.config.ts:test"] if is_harness else [])


def test_a_config_that_lists_projects_brings_in_theirs(edited):
    root = {"vitest.config.ts": "export default {test: {projects: ['packages/*']}}"}
    nested = {"packages/a/vitest.config.ts": "", "examples/a/vitest.config.ts": ""}
    assert edited(root, nested, "vitest run") == ["packages/a/vitest.config.ts:settings"]
