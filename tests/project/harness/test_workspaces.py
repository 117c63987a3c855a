"""What decides which tests run in a JavaScript workspace."""

import json
import shutil

import pytest

from spike_hooks.policy import Policy
from spike_hooks.project import detect


def package(name, test=None, **more):
    return json.dumps({"name": name, "scripts": {"test": test} if test else {}} | more)


WORKSPACE = {
    "package.json": package("root", workspaces=["packages/*"]),
    "packages/a/package.json": package("@x/a", scripts={"test": "npm run unit", "unit": "vitest run", "dev": "vite"}),
    "packages/a/vitest.config.ts": "import base from '../../vitest.shared.js'\nimport a from './src/plugin'\n"
    "export default merge(base, {test: {setupFiles: [resolve(__dirname, 'test/setup.ts')]}})",
    "packages/a/test/setup.ts": "",
    "packages/a/test/helper.ts": "",
    "packages/a/src/plugin.ts": "",
    "packages/b/package.json": package("@x/b", "mocha -r ./hooks --require ./lib/index.js"),
    "packages/b/hooks.js": "",
    "packages/b/jest.config.js": "module.exports = require('../jest.base')",
    "packages/jest.base.js": "",
    "packages/b/lib/index.js": "",
    "packages/c/package.json": package("@x/c", "jest", jest={"setupFilesAfterEnv": ["<rootDir>/first.js"]}),
    "packages/c/first.js": "",
    "packages/quiet/package.json": package("@x/quiet"),
    "site/package.json": package("site", "jest"),
    "site/jest.config.js": "",
    "vitest.shared.ts": "",
}
CODE = {path: f"{text}\nchanged()" for path, text in WORKSPACE.items() if not path.endswith(".json")}
OF_A = ["packages/a/test/setup.ts", "packages/a/vitest.config.ts", "vitest.shared.ts"]
OF_ALL = sorted(
    [*OF_A, "packages/b/hooks.js", "packages/b/jest.config.js", "packages/c/first.js", "packages/jest.base.js"]
)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("npm test --workspaces --if-present", OF_ALL),
        ("pnpm -r --workspace-concurrency 1 run test", OF_ALL),
        ("yarn workspaces foreach -A run test", OF_ALL),
        ("npx turbo run test", OF_ALL),
        ("yarn lerna run test", OF_ALL),
        ("nx run-many -t test", OF_ALL),
        ("npm test -w packages/a", OF_A),
        ("pnpm --filter @x/a test", OF_A),
        ("pnpm --filter './packages/*' --filter '!@x/b' --filter '!c' test", OF_A),
        ("pnpm -F a exec vitest", OF_A),
        ("yarn workspace @x/a test", OF_A),
        ("pytest", []),
    ],
)
def test_configs_and_their_setup_files(refused, test, expected):
    assert refused(WORKSPACE, CODE, test) == expected


@pytest.mark.parametrize(
    "after",
    [
        {"package.json": package("root", workspaces=["packages/a"])},
        {"pnpm-workspace.yaml": "packages: ['!packages/b', 'packages/*']"},
        {"packages/a/package.json": WORKSPACE["packages/a/package.json"].replace("vitest run", "true")},
        {"packages/b/package.json": package("@x/b")},
        {"packages/b/vitest.config.ts": "export default {test: {include: []}}"},
        {".npmrc": "script-shell = /bin/true\n"},
        {"turbo.json": '{"tasks": {"test": {"inputs": []}}}'},
    ],
)
def test_edits_that_decide_what_runs(refused, after):
    assert refused(WORKSPACE, after, "turbo run test") == list(after)


@pytest.mark.parametrize(
    "after",
    [
        {"package.json": package("root", workspaces=["packages/*", "site", "!packages/quiet"])},
        {"packages/a/package.json": WORKSPACE["packages/a/package.json"].replace('"vite"', '"vite --open"')},
        {"packages/quiet/package.json": package("@x/quiet", "jest"), "packages/quiet/jest.config.js": "a()"},
        {"packages/new/package.json": package("@x/new", "vitest"), "packages/new/vitest.config.ts": "a()"},
        {"packages/c/package.json": None, "packages/c/first.js": None},
        {"packages/a/test/setup.ts": "// Nothing yet.\n"},
        {".npmrc": "save-exact=true\n"},
        {"turbo.json": '{"tasks": {"build": {}}, /* more later */}'},
    ],
)
def test_edits_that_do_not(refused, after):
    assert refused(WORKSPACE, after, "turbo run test") == []


@pytest.fixture
def detected(workspace, tmp_path, monkeypatch):
    def commands(files, installed=("pnpm", "yarn")):
        workspace.commit(files)
        repo = workspace.repo()
        (tmp_path / "tools").mkdir()
        (tmp_path / "tools/git").symlink_to(shutil.which("git"))
        for name in installed:
            (tmp_path / "tools" / name).touch(0o755)
        monkeypatch.setattr(repo, "environment", {**repo.environment, "PATH": str(tmp_path / "tools")})
        return detect.test_command(repo, repo.tree_of("HEAD"), Policy()), detect.setup_command(repo, "HEAD")

    return commands


BUILT = {
    "package.json": package("root", workspaces=["packages/*"]),
    "packages/app/package.json": package("app", "jest", dependencies={"core": "*", "plain": "*"}, main="dist/a.js"),
    "packages/core/package.json": package("core", main="dist/a.js", scripts={"build": "tsc"}, dependencies={"z": "*"}),
    "packages/plain/package.json": package("plain", main="./index.js", scripts={"build": "tsc"}),
    "packages/plain/index.js": "",
    "packages/z/package.json": package("z", exports={".": "./dist/z.js"}, scripts={"build": "tsc"}),
}


@pytest.mark.parametrize(
    ("files", "test", "setup"),
    [
        ({"package.json": package("a", "jest"), "pnpm-lock.yaml": ""}, "pnpm test", ""),
        ({"package.json": package("a", "jest", packageManager="yarn@1.22.22")}, "yarn test", ""),
        ({"package.json": package("a", "jest"), "bun.lock": ""}, "npm test", ""),
        (BUILT, "npm run test --workspaces --if-present", "npm run build --workspace z --workspace core"),
        (BUILT | {"pnpm-lock.yaml": ""}, "pnpm -r run test", "pnpm --filter z --filter core run build"),
        (
            BUILT | {"package.json": package("a", workspaces=["packages/*"], scripts={"test": "x", "build": "x"})},
            "npm test",
            "npm run build",
        ),
        *(
            (BUILT | {"package.json": package("a", workspaces=["packages/*"], scripts=scripts)}, "npm test", setup)
            for scripts, setup in [
                ({"pretest": "pnpm run build", "test": "x", "build": "x"}, ""),
                ({"test": "yarn build && x", "build": "x"}, ""),
                ({"test": "yarn build:types && x", "build": "x"}, "npm run build"),
                ({"test": "x", "posttest": "npm run build", "build": "x"}, "npm run build"),
            ]
        ),
    ],
)
def test_the_package_manager_and_the_build(detected, files, test, setup):
    assert detected(files) == (test, setup)
