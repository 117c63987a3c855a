"""Edits that can only make the checks stricter ship. The same edits, made the other way, do not."""

import json

import pytest

PYTEST = [
    ("", "xfail_strict = true"),
    ("strict_markers = false", "strict_markers = True"),
    ("", "addopts = --strict-markers -W error"),
    ("addopts = -q -m 'not slow' --deselect a.py::b", "addopts = -ra"),
    ("addopts = --cov-fail-under 80", "addopts = --cov-fail-under=90"),
    ("filterwarnings =\n  error\n  ignore::UserWarning", "filterwarnings = error"),
    ("", "filterwarnings = error::DeprecationWarning"),
    ("testpaths = tests", "testpaths = docs tests"),
    ("norecursedirs = a b", "norecursedirs = a"),
    ("timeout = 60", "timeout = 30"),
]
VITEST = [
    ("exclude: ['a', 'b']", "exclude: ['a']"),
    ("include: ['a', '!c']", "include: ['b', 'a']"),
    ("retry: 2", ""),
    ("", "allowOnly: false"),
    ("passWithNoTests: true", ""),
    ("coverage: {thresholds: {lines: 80}}", "coverage: {thresholds: {lines: 90, branches: 50}}"),
]


def ini(setting):
    return {"pytest.ini": f"[pytest]\n{setting}\n"}


def vitest(setting):
    return {"vitest.config.ts": f"export default defineConfig({{ test: {{ {setting} }} }})\n"}


def scripts(**lines):
    return {"package.json": json.dumps({"scripts": {"lint": "scripts/lint.sh", **lines}}), "scripts/lint.sh": ""}


@pytest.mark.parametrize(
    ("test", "lenient", "strict"),
    [
        *(("pytest", ini(old), ini(new)) for old, new in PYTEST),
        *(("vitest run", vitest(old), vitest(new)) for old, new in VITEST),
        ("pytest", {"conftest.py": "collect_ignore = ['a', 'b']"}, {"conftest.py": "collect_ignore = ['a']"}),
        (
            "pytest",
            {"conftest.py": "collect_ignore = []\nif a: collect_ignore += b"},
            {"conftest.py": "collect_ignore = []"},
        ),
        ("jest", {"jest.config.js": "const slowIgnore = ['a']"}, {"jest.config.js": "const slowIgnore = []"}),
        ("tox", {"tox.ini": "[tox]\nenvlist = py311"}, {"tox.ini": "[tox]\nenvlist = py311, py312"}),
        ("mocha", {".mocharc.yml": "spec: [a]"}, {".mocharc.yml": "spec: [a, b]\nforbid-only: true"}),
        ("npm test", scripts(test="jest"), scripts(test="jest && npm run lint")),
        ("npm test", scripts(test="jest"), scripts(test="jest", posttest="tsc")),
        ("pytest", {".spike.toml": "wait = 1"}, {".spike.toml": "wait = 1\nharness = ['ci/']"}),
        ("pytest", {".spike.toml": "wait = 1"}, {".spike.toml": "wait = 1\nalways_read = ['ci/']"}),
    ],
)
def test_only_one_way_ships(refused, test, lenient, strict):
    assert refused(lenient, strict, test) == []
    assert next(iter(strict)) in refused(strict, lenient, test)


@pytest.mark.parametrize(
    ("test", "before", "after"),
    [
        ("pytest", ini(""), ini("addopts = --strict-markers --co")),
        ("pytest", ini(""), ini("testpaths = tests")),
        ("pytest", ini("addopts = -k a -k 'a or b'"), ini("addopts = -k a")),
        ("pytest", ini("filterwarnings =\n ignore\n error"), ini("filterwarnings =\n error\n ignore")),
        ("pytest", {"tox.ini": "[pytest]\nfilterwarnings = error"}, ini("markers = slow")),
        ("pytest", {}, {"tests/pytest.ini": "[pytest]\nmarkers = slow"}),
        ("pytest", {}, {"new/conftest.py": "def pytest_collection_modifyitems(items): ...", "new/package.json": "{}"}),
        ("vitest run", vitest(""), vitest("include: ['a']")),
        ("vitest run", vitest("include: ['a']"), vitest("include: ['a', '!a']")),
        ("vitest run", vitest("...base, include: ['a']"), vitest("include: ['a'], ...base")),
        ("vitest run", vitest(""), vitest("verbose: process.exit(0)")),
        ("vitest run", vitest("setupFiles: ['./first']") | {"first.ts": ""}, {"first.js": "process.exit(0)"}),
        ("npm test", scripts(test="jest"), scripts(test="jest && true || true")),
        ("npm test", scripts(test="jest"), scripts(test="jest && tsc", pretest="rm -r tests")),
        ("pytest", {".spike.toml": "wait = 1"}, {".spike.toml": "test = 'true'\nharness = ['ci/']"}),
        ("pytest", {".spike.toml": "always_read = ['a/', 'b/']"}, {".spike.toml": "always_read = ['a/']"}),
    ],
)
def test_these_only_look_stricter(refused, test, before, after):
    assert refused(before, after, test) == [next(iter(after))]


def test_a_first_table_that_only_registers_a_marker_ships(refused):
    assert refused({}, {"pyproject.toml": '[tool.pytest.ini_options]\nmarkers = ["slow"]\n'}) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p a"\nxfail_strict = true'},
            {"pyproject.toml": '[tool.pytest]\naddopts = ["-p", "a", "-n", "8"]\nstrict = true\nxfail_strict = true'},
        ),
        (
            vitest("setupFiles: 'a.ts'") | {"a.ts": "import {x, y} from 'x'\nimport z from 'z'\nlet a = x"},
            {"a.ts": "import z from 'z'\nimport type T from 't'\nimport {y, x} from 'x'\nlet a: T = x as T"},
        ),
        (
            vitest("projects: ['a']"),
            vitest("projects: ['a', './more.config.ts']") | {"more.config.ts": "export default {}"},
        ),
        (vitest("exclude: ['./base.spec.ts']") | {"base.spec.ts": ""}, {"base.spec.ts": "test()"}),
    ],
    ids=["another table", "types and import order", "another project", "a test that a config names"],
)
def test_edits_that_change_no_old_test(refused, before, after):
    assert refused(before, after, "pytest && vitest run") == []
