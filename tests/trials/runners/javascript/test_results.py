"""Per-test results, narrowing and coverage of jest, vitest, mocha and `node --test`."""

import json
import shutil

import pytest
from changes import change_of, hollowed
from runs import never_ran, run_tests
from workspace import require

from spike_hooks.judge.old_tests import edited_in
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Selection

COMMANDS = {
    "jest": "node_modules/.bin/jest --bail",
    "vitest": "node_modules/.bin/vitest run --globals --bail 1",
    "mocha": "node_modules/.bin/mocha --bail -R dot test",
    "node": "node --test test/",
}
LIB = """\
const RATE = 2;
function total(price) {
  if (price < 0) {
    throw new Error(
      "négatif 💥");
  }
  return price > 99
    ? 0
    : price * RATE;
}
function unused() {
  return 1;
}
"""
TESTS = {
    "test/a.test.js": """
        describe("shop (a)", () => {
          it("fails", () => assert.equal(lib.total(1), 3));
          it("passes", () => assert.equal(lib.total(1), 2));
          it("passes", () => {});
          it.skip("later", () => {});
        });
        """,
    "test/b broken.test.js": 'describe("open", () => { it("x", () => {}); }); ghost();',
    "test/c.test.js": """
        describe("hooked", () => { BEFORE(() => { throw new RangeError("no"); }); it("blocked", () => {}); });
        it("reads", () => assert.ok(fs.readFileSync("lib.js", "utf8").includes("RATE")));
        """,
}
A = "test/a.test.js::shop (a) > "


def write_project(workspace, runner, tests=TESTS, folder=""):
    is_esm = runner == "vitest"
    modules = {"assert": "node:assert", "fs": "node:fs", "lib": "../lib.js"}
    header = "".join(
        f'import {name} from "{module}";' if is_esm else f'const {name} = require("{module}");'
        for name, module in modules.items()
    )
    header += 'const { describe, it, before } = require("node:test");' if runner == "node" else ""
    before = "before" if runner in ("mocha", "node") else "beforeAll"
    files = {path: header + text.replace("BEFORE", before) for path, text in tests.items()}
    files["lib.js"] = LIB + ("export default" if is_esm else "module.exports =") + " { total, unused };\n"
    files["package.json"] = json.dumps(
        {"name": f"p{folder[:1]}", "version": "1.0.0", "scripts": {"test": COMMANDS[runner]}}
    )
    workspace.write({folder + path: text for path, text in files.items()})


@pytest.fixture(params=COMMANDS)
def runner(request, npm_install):
    npm_install(*{request.param} - {"node"})
    return request.param


def test_every_test_has_its_own_result(workspace, runner):
    write_project(workspace, runner)
    report, rc = run_tests(workspace, COMMANDS[runner], watch=["lib.js"])
    expected = {
        f"{A}fails": "failed",
        f"{A}passes": "passed",
        f"{A}passes[2]": "passed",
        f"{A}later": "skipped",
        "test/b broken.test.js": "failed",
        "test/c.test.js::hooked > blocked": "failed",
        "test/c.test.js::reads": "passed",
    }
    assert (rc > 0, report.problem) == (True, None)
    assert {test: report.results.get(test) for test in expected} == expected
    assert "ghost is not defined" in report.failures["test/b broken.test.js"].errors[0].text
    assert report.failures["test/c.test.js::hooked > blocked"].errors[0].text.startswith("RangeError")
    assert report.durations.keys() >= expected.keys()
    assert report.reads == {"test/c.test.js::reads": ("lib.js", "test/c.test.js")}
    if runner == "node":  # where a file that fails to load ends its process abruptly
        (workspace.root / "test/b broken.test.js").unlink()
        report, _ = run_tests(workspace, COMMANDS[runner], watch=["lib.js"])
    assert never_ran(report, "lib.js") == [4, 5, 12]


@pytest.mark.parametrize("name", ["jest", "mocha"])
def test_tests_see_only_the_commands_own_arguments(workspace, npm_install, name):
    npm_install(name)
    parses = 'it("parses", () => assert.equal(process.argv.slice(2).join(), "--bail"));'
    write_project(workspace, name, {"test/a.test.js": parses})
    for selection in (None, Selection(("test/a.test.js::parses",))):
        report, _ = run_tests(workspace, f"node_modules/.bin/{name} --bail", selection)
        assert report.results == {"test/a.test.js::parses": "passed"}


def test_a_run_is_narrowed(workspace, runner):
    write_project(workspace, runner)
    report, rc = run_tests(workspace, COMMANDS[runner], Selection((f"{A}passes[2]",)))
    assert report.results[f"{A}passes[2]"] == "passed"
    assert all(test.startswith(A) for test in report.results)
    if runner != "node":  # which is narrowed by file
        assert (rc, list(report.results)) == (0, [f"{A}passes", f"{A}passes[2]"])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("execFileSync(process.execPath, ['-e', CODE])", [4, 5, 7, 8, 9]),
        ("execFileSync(process.execPath, ['-e', CODE], { env: {} })", None),
        ("spawnSync(process.execPath, ['-e', CODE + '; process.kill(process.pid, 9)'])", None),
    ],
    ids=["followed", "with its own environment", "killed"],
)
def test_coverage_follows_a_child_or_gives_up(workspace, npm_install, call, expected):
    npm_install()
    call = call.replace("CODE", "'require(`./lib.js`).unused()'")
    write_project(workspace, "node", {"test/a.test.js": f'it("a", () => {{ require("child_process").{call} }});'})
    report, _ = run_tests(workspace, "node --test", watch=["lib.js"])
    found = report.coverage and [line for line in never_ran(report, "lib.js") if line not in (3, 6)]
    assert (report.failures, found) == ({}, expected)


@pytest.mark.parametrize(("tools", "mark"), [("jest-29", "failing"), ("jest", "failing"), ("vitest", "fails")])
def test_an_expected_failure_counts_as_skipped(workspace, npm_install, tools, mark):
    npm_install(tools)
    name = tools.partition("-")[0]
    tests = f'it.{mark}("odd", () => ghost); it.{mark}("fixed", () => {{}}); it("even", () => {{}});'
    write_project(workspace, name, {"test/a.test.js": tests})
    assert list(run_tests(workspace, COMMANDS[name])[0].results.values()) == ["skipped", "failed", "passed"]


def test_node_reports_before_a_forced_exit(workspace, npm_install):
    npm_install()
    write_project(workspace, "node", {"test/a.test.js": 'it("red", () => { setInterval(() => {}, 99); ghost; });'})
    assert run_tests(workspace, "node --test --test-force-exit")[0].results == {"test/a.test.js::red": "failed"}


@pytest.mark.parametrize("entry", ["test/all.test.js", "[id]/all.test.js"])
def test_a_node_test_belongs_to_the_file_that_is_run(workspace, npm_install, entry):
    npm_install()
    files = {entry: 'globalThis.ready = 1; require("../cases/a.js");', "cases/a.js": 'it("a > b", () => ready);'}
    write_project(workspace, "node", files)
    for only in (None, Selection((f"{entry}::a > b",))):
        assert run_tests(workspace, "node --test", only)[0].results == {f"{entry}::a > b": "passed"}


def test_an_error_that_no_test_caught_is_not_hidden_by_a_failing_test(workspace, npm_install):
    npm_install("vitest")
    test = 'it("a", () => { Promise.reject(new Error("stray")); }); it("b", () => assert.ok(false));'
    write_project(workspace, "vitest", {"test/a.test.js": test})
    assert set(run_tests(workspace, COMMANDS["vitest"])[0].failures) == {"", "test/a.test.js::b"}


@pytest.mark.parametrize(
    "command", ["npm test --workspaces", "pnpm -r --workspace-concurrency=1 test", "yarn workspaces run test"]
)
def test_a_recursive_run_goes_on_after_a_package_fails(workspace, npm_install, command):
    npm_install()
    require(shutil.which(command.split()[0]), command)
    write_project(workspace, "node", {"test/a.test.js": 'it("red", () => assert.ok(false));'}, "a/")
    write_project(workspace, "node", {"test/b.test.js": 'it("green", () => {});'}, "b/")
    root = {"private": True, "workspaces": ["a", "b"]}
    workspace.write({"package.json": json.dumps(root), "pnpm-workspace.yaml": "packages: [a, b]\n"})
    report, rc = run_tests(workspace, command)
    assert (rc, report.results) == (1, {"a/test/a.test.js::red": "failed", "b/test/b.test.js::green": "passed"})
    report, rc = run_tests(workspace, command, Selection(("b/test/b.test.js::green",)))
    assert (rc, list(report.results)) == (0, ["b/test/b.test.js::green"])


def test_only_new_functions_are_made_hollow(scratch):
    old = "export function a() { return 1 }\nclass Cart { size() { return 2 } }\n"
    new = old.replace("2 }", "2 } add<T>(x: T) { [x].map((y) => y) }") + "exports.b = (n) => n;\n"
    names, hollow = hollowed(scratch, "cart.ts", old, new)
    assert (names, hollow.count("Object().nothing")) == ({"add", "Cart", "b"}, 2)
    assert hollowed(scratch, "cart.ts", new, new + "// Done\n")[0] == set()


def test_a_title_may_look_like_a_suite_or_a_case(workspace):
    titles = ("a > b", "gives [0]")
    old, new = ("".join(f'it("{title}", () => f({number}));\n' for title in titles) for number in (1, 2))
    change = change_of(workspace.repo(), {"a.test.js": old}, {"a.test.js": new})
    tests = [f"a.test.js::shop > {title}" for title in (*titles, "b")]
    assert edited_in(change, Outcome(dict.fromkeys(tests, "passed"), {})) == tests[:2]
