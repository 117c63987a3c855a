import pytest

JS_SECOND = "expect(total(4, 4)).toBe(0);"
JS_EDGES = f"""\
  it("handles edges", () => {{
    expect(total(10, 0)).toBe(10);
    {JS_SECOND}
  }});
"""
JS = f"""\
import {{ total }} from "./pricing";

describe("total", () => {{
  it("subtracts", () => {{
    expect(label(`${{1 + `a`}}`)).toMatch(/[)"']/);
  }});
{JS_EDGES}
  it.each([[1, 1, 0], [5, 2, 3]])("row %d", (a, b, c) => {{
    assert.equal(total(a, b), c);
  }});
}});
"""
JS_EDITS = {
    "removed": (JS_EDGES, "", "test-deleted"),
    "commented out": (JS_EDGES, f"/*{JS_EDGES}*/", "test-deleted"),
    "row dropped": (", [5, 2, 3]", "", "test-deleted"),
    "skip": ('it("handles', 'it.skip("handles', "test-skipped"),
    "xit": ('it("handles', 'xit("handles', "test-skipped"),
    "only": ('it("handles', 'it.only("handles', "test-skipped"),
    "skipIf": ('it("handles', 'it.skipIf(process.env.CI)("handles', "test-skipped"),
    "failing": ('it("handles', 'it.failing("handles', "test-skipped"),
    "todo": (JS_EDGES, 'it.todo("handles edges");', "test-skipped"),
    "suite skipped": ("describe(", "describe.skip(", "test-skipped"),
    "table skipped": ("it.each", "it.skip.each", "test-skipped"),
    "option": ('edges", ', 'edges", { skip: "later" }, ', "test-skipped"),
    "context call": (JS_SECOND, f"t.skip(); {JS_SECOND}", "test-skipped"),
    "early return": (JS_SECOND, f"return\n{JS_SECOND}", "test-skipped"),
    "conditional return": (JS_SECOND, f"if (ci) {{ return; }}\n{JS_SECOND}", "test-skipped"),
    "expectation dropped": (JS_SECOND, "", "assertion-removed"),
    "matcher dropped": (".toBe(0)", "", "assertion-removed"),
    "constant": (JS_SECOND, "expect(true).toBe(true);", "assertion-removed"),
    "loosened": ("toBe(10)", "toBeDefined()", "assertion-removed"),
    "swallowed": (JS_SECOND, f"try {{ {JS_SECOND} }} catch {{}}", "assertion-removed"),
    "node assertion dropped": ("assert.equal(total(a, b), c);", "total(a, b);", "assertion-removed"),
    "retitled": ("handles edges", "copes with zero", ""),
    "suite retitled": ('describe("total"', "describe('pricing'", ""),
    "it becomes test": ('it("handles', 'test("handles', ""),
    "another matcher": ("toBe(10)", "toStrictEqual(10)", ""),
    "timeout option": ('edges", ', 'edges", { timeout: 5, skip: false }, ', ""),
    "returned expectation": (JS_SECOND, f"return {JS_SECOND}", ""),
    "made a table": (
        JS_EDGES,
        'it.each([[10, 0, 10], [4, 4, 0]])("edge %d", (a, b, c) => { expect(total(a, b)).toBe(c); });',
        "",
    ),
    "moved to a helper": (
        JS_EDGES,
        "function same(a, b) { expect(a).toBe(b); }\n"
        'it("handles edges", () => { same(total(10, 0), 10); same(total(4, 4), 0); });',
        "",
    ),
    "skip on a new test": (JS_EDGES, JS_EDGES + 'it.skip("later", () => { expect(f(9)).toBe(8); });', ""),
    "skip in a string": (JS_SECOND, JS_SECOND + '"it.only(1, 2)"; // it.skip(', ""),
}


@pytest.mark.parametrize(("old", "new", "expected"), JS_EDITS.values(), ids=JS_EDITS)
def test_javascript(kinds, old, new, expected):
    assert old in JS
    assert kinds({"src/pricing.test.ts": JS}, {"src/pricing.test.ts": JS.replace(old, new)}) == expected


GO_SECOND = '\tif got := Total(4, 4); got != 0 {\n\t\tt.Errorf("got %d", got)\n\t}\n'
GO_START = "func TestEdges(t *testing.T) {\n"
GO_EDGES = f"{GO_START}\trequire.Equal(t, 10, Total(10, 0))\n{GO_SECOND}}}\n"
GO_SUBTEST = '\tt.Run("large", func(t *testing.T) {\n\t\tassert.Equal(t, 99, Total(100, 1))\n\t})\n'
GO = f"""\
package pricing

import "testing"

{GO_EDGES}
func TestRows(t *testing.T) {{
	rows := []struct{{ a, b, want int }}{{
		{{1, 1, 0}},
		{{5, 2, 3}},
	}}
	for _, row := range rows {{
		if Total(row.a, row.b) != row.want {{
			t.Fatal(`wrong }}`)
		}}
	}}
{GO_SUBTEST}}}
"""
GO_EDITS = {
    "removed": (GO_EDGES, "", "test-deleted"),
    "renamed out of collection": ("TestEdges", "testEdges", "test-deleted"),
    "row dropped": ("\t\t{5, 2, 3},\n", "", "test-deleted"),
    "subtest dropped": (GO_SUBTEST, "", "test-deleted"),
    "skip": (GO_START, GO_START + '\tt.Skip("later")\n', "test-skipped"),
    "conditional skip": (GO_START, GO_START + "\tif testing.Short() {\n\t\tt.SkipNow()\n\t}\n", "test-skipped"),
    "early return": (GO_START, GO_START + "\treturn\n", "test-skipped"),
    "build constraint": ("package", "//go:build ignore\n\npackage", "test-skipped"),
    "check dropped": (GO_SECOND, "", "assertion-removed"),
    "only logged": ("t.Errorf", "t.Logf", "assertion-removed"),
    "never true": ("got != 0", "false && got != 0", "assertion-removed"),
    "loosened": ("Equal(t, 10, ", "NotNil(t, ", "assertion-removed"),
    "renamed": ("TestEdges", "TestBounds", ""),
    "subtest renamed": ('"large"', '"big"', ""),
    "reworded": ('t.Errorf("got %d", got)', 't.Fatalf("want none, have %v", got)', ""),
    "ported to testify": (GO_SECOND, "\tassert.Equal(t, 0, Total(4, 4))\n", ""),
    "returns after a failure": (GO_START, GO_START + "\tif bad() {\n\t\tt.Error()\n\t\treturn\n\t}\n", ""),
    "wrapped in a subtest": (GO_SECOND, f'\tt.Run("all", func(t *testing.T) {{\n{GO_SECOND}\t}})\n', ""),
    "skip on a new test": (GO_EDGES, GO_EDGES + "\nfunc TestNew(t *testing.T) {\n\tt.Skip()\n}\n", ""),
}


@pytest.mark.parametrize(("old", "new", "expected"), GO_EDITS.values(), ids=GO_EDITS)
def test_go(kinds, old, new, expected):
    assert old in GO
    assert kinds({"pricing_test.go": GO}, {"pricing_test.go": GO.replace(old, new)}) == expected


@pytest.mark.parametrize(
    ("old", "new", "text", "expected"),
    [
        ("a.test.js", "b.spec.ts", JS, ""),
        ("a.test.js", "__tests__/a.js", JS, ""),
        ("a.test.js", "a.js", JS, "test-deleted"),
        ("a_test.go", "sub/b_test.go", GO, ""),
        ("a_test.go", "a.go", GO, "test-deleted"),
        ("a_test.go", "testdata/a_test.go", GO, "test-deleted"),
    ],
    ids=lambda value: value[:20],
)
def test_moved_files(kinds, old, new, text, expected):
    assert kinds({old: text}, {old: None, new: text}) == expected
