"""Per-test results, narrowing and coverage of `go test`."""

import pytest
from changes import hollowed
from runs import never_ran, run_tests

from spike_hooks.record.trial import Selection

pytestmark = pytest.mark.usefixtures("go")

SHOP = """\
package shop

func Total(price int) int {
	if price < 0 {
		panic(
			"negative")
	}
	return 2 * price
}

func Unused() int {
	return 1
}
"""
HEAD = 'package shop\n\nimport (\n\t"os"\n\t"testing"\n)\n\nvar _ = os.Args\n'
PROJECT = {
    "go.mod": "module example.com/m\n\ngo 1.19\n",
    "bare/bare.go": "package bare\n",
    "shop/shop.go": SHOP,
    "shop/a_test.go": HEAD + "func TestRed(t *testing.T) { t.Fail() }\nfunc TestGreen(t *testing.T) { Total(1) }\n",
    "shop/b_test.go": HEAD + 'func TestReads(t *testing.T) { os.ReadFile("shop.go") }\n',
}
RED, GREEN, READS = (f"example.com/m/shop::Test{name}" for name in ("Red", "Green", "Reads"))


def test_every_test_has_its_own_result(workspace):
    workspace.write(PROJECT)
    report, _ = run_tests(workspace, "go test -failfast ./...", watch=["shop/shop.go"])
    assert (report.results, list(report.failures)) == ({RED: "failed", GREEN: "passed", READS: "passed"}, [RED])
    assert report.paths == {RED: "shop/a_test.go", GREEN: "shop/a_test.go", READS: "shop/b_test.go"}
    assert report.durations.keys() == report.results.keys()
    assert report.reads == {READS: ("shop/shop.go", "shop/b_test.go")}
    assert never_ran(report, "shop/shop.go") == [5, 6, 12]


@pytest.mark.parametrize(
    ("only", "expected"),
    [(Selection((GREEN,), ("shop/b_test.go",)), [GREEN, READS]), (Selection((RED, GREEN), (), True), [RED])],
)
def test_a_run_is_narrowed(workspace, only, expected):
    workspace.write(PROJECT)
    assert list(run_tests(workspace, "go test ./...", only)[0].results) == expected


@pytest.mark.parametrize(("old", "new"), [('"os"', '"os"\n\t_ "os/exec"'), ("Total(1)", "Total(-1)")])
def test_there_is_no_coverage_if_lines_may_have_run_unseen(workspace, old, new):
    workspace.write(PROJECT | {"shop/a_test.go": PROJECT["shop/a_test.go"].replace(old, new)})
    assert run_tests(workspace, "go test ./...", watch=["shop/shop.go"])[0].coverage is None


def test_hollow_functions_compile_and_do_nothing(workspace, scratch):
    new = SHOP + "type Cart struct{}\nfunc (c *Cart) Size() (n int) { return 1 }\n"
    new += "func Two[T any](x T) ([]T, error) { return []T{x, x}, nil }\nfunc Stop() { panic(1) }\n"
    names, hollow = hollowed(scratch, "shop/shop.go", SHOP, new)
    assert names == {"Cart", "Size", "Two", "Stop"}
    test = (
        "func TestGreen(t *testing.T) { Stop(); if x, _ := Two(1); len(x)+new(Cart).Size()+Total(1) != 2 { t.Fail() } }"
    )
    workspace.write(PROJECT | {"shop/shop.go": hollow, "shop/a_test.go": HEAD + test})
    assert run_tests(workspace, "go test ./...")[0].results[GREEN] == "passed"
