"""A test that never ends is named."""

import pytest
from runs import suite_of

PYTHON = """
    import time, unittest
    class T(unittest.TestCase):
        def test_a(self): pass
        def test_b(self): time.sleep({})
    """
JAVASCRIPT = """
    const block = (seconds) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000 * seconds);
    describe("shop", () => {{ it("a", () => {{}}); it("b", () => block({})); }});
    """
NODE = """
    const {{ describe, it }} = require("node:test");
    describe("shop", () => {{ it("a", () => {{}}); it("b", () => require("node:timers/promises").setTimeout({}e3)); }});
    """
GO = """
    package m
    import ("testing"; "time")
    func TestA(t *testing.T) {{}}
    func TestB(t *testing.T) {{ time.Sleep({} * time.Second) }}
    """
# The command, its test file, and what hangs.
RUNNERS = {
    "pytest": ("python -m pytest", "test_it.py", PYTHON, "test_it.py::T::test_b"),
    "unittest": ("python -m unittest", "test_it.py", PYTHON, "test_it.T.test_b"),
    "jest": ("node_modules/.bin/jest", "a.test.js", JAVASCRIPT, "a.test.js::shop > b"),
    "mocha": ("node_modules/.bin/mocha a.test.js", "a.test.js", JAVASCRIPT, "a.test.js::shop > b"),
    "node": ("node --test", "a.test.js", NODE, "a.test.js::shop > b"),
    "go": ("go test", "a_test.go", GO, "m::TestB"),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_old_test_that_hangs_is_named_before_the_timeout(workspace, npm_install, go, monkeypatch, runner):
    monkeypatch.setattr("spike_hooks.trials.hangs._SHARE_OF_TIMEOUT", 0.002)
    command, file, source, hanging = RUNNERS[runner]
    npm_install(*{runner} & {"jest", "mocha"})
    workspace.commit({file: source.format(0), "package.json": "{}", "go.mod": "module m\n"})
    workspace.commit({file: source.format(9999)})
    with suite_of(workspace, command) as run:
        assert run("HEAD^").is_green
        outcome = run()
    assert (outcome.problem.partition(" ran out of time")[0], outcome.seconds < 600) == (hanging, True)


def test_vitest_names_the_file_at_the_timeout(workspace, npm_install):
    npm_install("vitest")
    workspace.commit({"a.test.js": JAVASCRIPT.format(9999), "package.json": "{}"})
    with suite_of(workspace, "node_modules/.bin/vitest run --globals", timeout=10) as run:
        assert run().problem.startswith("a.test.js ran out of time")


def test_a_new_test_gets_the_whole_timeout(workspace, monkeypatch):
    monkeypatch.setattr("spike_hooks.trials.hangs._SHARE_OF_TIMEOUT", 0)
    workspace.commit({"test_it.py": PYTHON.format(0)})
    workspace.commit({"test_it.py": PYTHON.format(3).replace("test_b", "test_new")})
    with suite_of(workspace, "python -m unittest") as run:
        assert run("HEAD^").is_green and run().is_green
