"""The cases in tests/cases/, each as a repository of two commits, through the command line."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest

EXIT_CODES = {"ship": 0, "accepted": 0, "skipped": 0, "review": 3}
CODING_COOKIE = re.compile(r"(?:.*\n)??#.*coding[:=]\s*([-\w.]+)")


def cases(*suites):
    for suite in suites:
        for path in sorted((Path(__file__).parent / "cases" / suite).glob("*.toml")):
            for case in tomllib.loads(path.read_text(encoding="utf-8"))["case"]:
                needs = case.get("python", "3")
                too_old = sys.version_info < tuple(map(int, needs.split(".")))
                skip = pytest.mark.skipif(too_old, reason=f"needs Python {needs}")
                yield pytest.param(case, id=f"{suite}/{path.stem}/{case['id']}", marks=skip)


def commit(workspace, files, case):
    for name, text in files.items():
        cookie = CODING_COOKIE.match(text)
        workspace.write({name: text.encode(cookie[1] if cookie else "utf-8")})
        if name in case.get("executable", ()):
            (workspace.root / name).chmod(0o755)
    workspace.commit({})


def build(workspace, case):
    if "CASE_SCRATCH" in str(case):  # Its tests keep state outside the checkout.
        workspace.git("config", "spike.sandbox", "false")
    settings = "".join(f"{key} = {json.dumps(case[key])}\n" for key in ("test", "timeout") if key in case)
    commit(workspace, ({".spike.toml": settings} if settings else {}) | case["before"], case)
    workspace.git("branch", "work")
    if "main" in case:
        commit(workspace, case["main"], case)
    workspace.git("switch", "-q", "work")
    if case.get("delete"):
        workspace.git("rm", "-q", "--", *case["delete"])
    commit(workspace, case.get("after", {}), case)


def assert_verdict(status, answer, case):
    answer = answer["branches"][0] if "branches" in answer else answer
    assert answer["verdict"] == case["verdict"], (case["why"], answer)
    assert status == EXIT_CODES.get(case["verdict"], 2)
    for wanted in case.get("finds", ()):
        path, name = (wanted, "") if isinstance(wanted, str) else wanted
        names = [found["name"] for found in answer["findings"] if found["path"] == path]
        assert any(not name or name in re.findall(r"\w+", found) for found in names), answer
    for name in case.get("fail_to_pass", ()):
        assert any(name in test for test in answer["fail_to_pass"]), answer
    kinds = {flag["kind"] for flag in answer.get("flags", ())}
    assert kinds == set(case.get("flags", kinds)) >= set(case.get("flagged", ())), answer
    listed = {place["path"] for place in answer.get("read", ())}
    assert listed >= set(case.get("reads", ())), answer
    assert listed.isdisjoint(case.get("quiet", ())), answer
    assert {place["kind"] for place in answer.get("read", ())} >= set(case.get("kinds", ())), answer


@pytest.fixture
def outside(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CASE_SCRATCH", str(tmp_path_factory.mktemp("scratch")))


@pytest.mark.parametrize("case", list(cases("names", "harness")))
def test_gate(workspace, case, answer):
    build(workspace, case)
    assert_verdict(*answer("check", "--base", "HEAD^", "--head", "HEAD"), case)


@pytest.mark.parametrize("case", list(cases("guard")))
def test_guard(workspace, case, answer, outside):
    build(workspace, case)
    assert_verdict(*answer("receipt", "HEAD"), case)


@pytest.mark.parametrize("case", list(cases("vet")))
def test_vet(workspace, case, answer, outside):
    build(workspace, case)
    assert_verdict(*answer("vet", "work", "--base", "main"), case)
