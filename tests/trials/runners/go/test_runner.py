"""The revert guard on `go test`."""

import shutil

import pytest

pytestmark = pytest.mark.usefixtures("go")

BUGGY = "package shop\n\nfunc Total(price, discount int) int { return price - discount }\n"
FIXED = BUGGY.replace("{ return", "{\n\tif discount > price {\n\t\treturn 0\n\t}\n\treturn")


def go_test(name, body, imports=""):
    return f'package shop\n\nimport "testing"\n{imports}\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n'


def expecting(call, value):
    return f'if got := {call}; got != {value} {{ t.Errorf("got %v", got) }}'


SHOP = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "shop.go": BUGGY,
    "shop_test.go": go_test("Total", expecting("Total(10, 3)", 7)),
}
PROOF = go_test("Floor", f't.Run("below zero", func(t *testing.T) {{ {expecting("Total(5, 8)", 0)} }})')
PROVEN_FIX = {"shop.go": FIXED, "floor_test.go": PROOF}


@pytest.mark.parametrize("command", [None, "make test", "go test -json ./... | cat", "go vet ./... && go test -v ."])
def test_a_real_fix_names_its_tests(receipt, command):
    result = receipt(SHOP | {"Makefile": b"test:\n\tgo test ./...\n"}, PROVEN_FIX, command)
    assert result["verdict"] == "accepted"
    assert sorted(result["fail_to_pass"]) == [f"example.com/shop::TestFloor{sub}" for sub in ("", "/below_zero")]


@pytest.mark.parametrize(
    ("source", "test", "name"),
    [
        (
            {"tax/tax.go": "package tax\n\nconst Rate = 1\n"},
            (expecting("tax.Rate", 1), 'import "example.com/shop/tax"'),
            "example.com/shop/tax",
        ),
        ({"shop.go": BUGGY.replace("int) int", "int, _ ...int) int")}, ("Total(1, 2, 3)",), "lets the tests compile"),
    ],
    ids=["package", "signature"],
)
def test_a_revert_that_does_not_compile_is_weak(receipt, source, test, name):
    result = receipt(SHOP, source | {"new_test.go": go_test("New", *test)}, varies=True)
    assert result["verdict"] == "weak"
    assert name in result["reason"]


@pytest.mark.parametrize(("check", "is_proof"), [(expecting("Double(2)", 4), True), ("Double(2)", False)])
def test_a_new_function_is_proven_only_if_its_test_fails_when_it_is_hollow(receipt, check, is_proof):
    after = {"shop.go": BUGGY + "func Double(n int) int { return 2 * n }\n", "new_test.go": go_test("New", check)}
    assert receipt(SHOP, after)["verdict"] == ("accepted" if is_proof else "unguarded")


def test_weak_also_when_go_is_named_by_its_path(receipt):
    after = {"shop.go": BUGGY + "const New = 1\n", "new_test.go": go_test("New", expecting("New", 1))}
    assert receipt(SHOP, after, f"'{shutil.which('go')}' test ./...")["verdict"] == "weak"


@pytest.mark.parametrize("end", ['panic("no")', 'log.Fatal("no")'])
def test_a_test_that_ends_the_process_is_the_one_that_fails(receipt, end):
    test = go_test("Floor", f"log.Print(); if Total(5, 8) != 0 {{ {end} }}", 'import "log"')
    assert receipt(SHOP, {"shop.go": FIXED, "floor_test.go": test})["fail_to_pass"] == ["example.com/shop::TestFloor"]


def test_a_timeout_is_no_proof(receipt):
    test = go_test("Floor", "for Total(5, 8) != 0 { time.Sleep(time.Second) }", 'import "time"')
    result = receipt(SHOP, {"shop.go": FIXED, "floor_test.go": test}, "go test -timeout 1s ./...")
    assert (result["verdict"], "timed out" in result["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize("command", ["go test -run Nothing ./...", "go test ./empty"])
def test_no_tests_is_no_proof(receipt, command):
    result = receipt(SHOP | {"empty/empty.go": "package empty\n"}, PROVEN_FIX, command)
    assert (result["verdict"], "no tests" in result["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize("source", [BUGGY.replace("-", "+"), BUGGY + "var _ string = 1\n"], ids=["test", "build"])
def test_a_patch_that_breaks_something_fails(receipt, source):
    assert receipt(SHOP, {"shop.go": source})["verdict"] == "failed"


def test_results_never_come_from_gos_cache(workspace, receipt):
    assert receipt(SHOP, PROVEN_FIX, "go test ./... && go test ./...")["verdict"] == "accepted"
    logs = [log.read_text() for log in (workspace.root / ".git/spike").rglob("*.log")]
    assert any("ok  \texample.com/shop" in log for log in logs)
    assert not any("(cached)" in log for log in logs)
