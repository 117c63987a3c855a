"""The tax fixture in TypeScript and in Go, played through real commits and real hooks."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

FIXTURES = Path(__file__).parents[3] / "fixtures"


class Play(NamedTuple):
    """Each patch is a list of (path, old text, new text)."""

    fixture: str
    test: str
    dangling: tuple
    inline: list
    update_caller: list
    fix: list
    proof: list
    proving_test: str
    vacuous_fix: list


TYPESCRIPT = Play(
    fixture="spike_symbols_ts",
    test="npm test",
    dangling=("app/legacy.ts:1", "applyTax"),
    inline=[
        ("app/pricing.ts", "export function applyTax(net: number, rate = 0.1): number {\n", ""),
        ("app/pricing.ts", "  return net * (1 + rate);\n}\n\n", ""),
        ("app/pricing.ts", "applyTax(net)", "net * 1.1"),
    ],
    update_caller=[
        ("app/legacy.ts", 'import { applyTax } from "./pricing";\n\n', ""),
        ("app/legacy.ts", "applyTax(net, 0.08)", "net * 1.08"),
    ],
    fix=[("app/pricing.ts", "net * 1.1", "net < 0 ? 0 : net * 1.1")],
    proof=[("tests/pricing.test.ts", "});\n", '});\ntest("refund", () => expect(quoteTotal(-5)).toBe(0));\n')],
    proving_test="tests/pricing.test.ts::refund",
    vacuous_fix=[("app/pricing.ts", "net < 0", "net < 0.01"), ("tests/pricing.test.ts", "refund", "no refund")],
)
GO = Play(
    fixture="spike_symbols_go",
    test="make test",
    dangling=("legacy/legacy.go:6", "ApplyTax"),
    inline=[
        ("pricing/pricing.go", "func ApplyTax(net, rate float64) float64 {\n\treturn net * (1 + rate)\n}\n\n", ""),
        ("pricing/pricing.go", "ApplyTax(net, 0.1)", "net * 1.1"),
    ],
    update_caller=[
        ("legacy/legacy.go", 'import "example.com/shop/pricing"\n\n', ""),
        ("legacy/legacy.go", "pricing.ApplyTax(net, 0.08)", "net * 1.08"),
    ],
    fix=[("pricing/pricing.go", "\treturn", "\tif net < 0 {\n\t\treturn 0\n\t}\n\treturn")],
    proof=[
        (
            "pricing/pricing_test.go",
            "func",
            "func TestRefund(t *testing.T) { if QuoteTotal(-5) != 0 { t.Fail() } }\nfunc",
        )
    ],
    proving_test="example.com/shop/pricing::TestRefund",
    vacuous_fix=[("pricing/pricing.go", "net < 0", "net < 0.01"), ("pricing/pricing_test.go", "Refund", "NoRefund")],
)


def edit(workspace, patch):
    for path, old, new in patch:
        text = (workspace.root / path).read_text()
        assert old in text
        (workspace.root / path).write_text(text.replace(old, new))


def verdict_of(workspace, patch):
    edit(workspace, patch)
    commit = workspace.commit({})
    return next(receipt for receipt in workspace.receipts() if receipt["commit"] == commit)


def play(workspace, script):
    shutil.copytree(FIXTURES / script.fixture, workspace.root, dirs_exist_ok=True)
    workspace.commit({})
    assert workspace.spike("init", "--plain", "--test", script.test).returncode == 0
    start = workspace.commit({})

    edit(workspace, script.inline)
    assert workspace.run("sh", "-c", script.test).returncode == 0
    for options in (["-a"], ["-a", "--no-verify"]):
        naive = workspace.run("git", "commit", "-m", "Inline the tax", *options)
        assert all(part in naive.stdout + naive.stderr for part in script.dangling)
        assert workspace.head() == start

    assert verdict_of(workspace, script.update_caller)["findings"] == []
    proven = verdict_of(workspace, script.fix + script.proof)
    assert (proven["verdict"], proven["fail_to_pass"]) == ("accepted", [script.proving_test])
    assert verdict_of(workspace, script.vacuous_fix)["verdict"] == "unguarded"
    assert workspace.git("status", "--porcelain") == ""


def test_typescript(workspace, npm_install):
    npm_install("typescript-5", "vitest")
    play(workspace, TYPESCRIPT)


@pytest.mark.usefixtures("go")
def test_go(workspace):
    play(workspace, GO)
