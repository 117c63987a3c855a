"""What kills in Go, and what does not."""

import pytest

from spike_hooks.names import NameReport

pytestmark = pytest.mark.usefixtures("go")

TAX = "package tax\n\nconst Rate = 1.1\n\nfunc Apply(net float64) float64 { return net * Rate }\n"
NO_TAX = "package tax\n\nconst Rate = 1.1\n"
LEGACY = 'package legacy\n\nimport "example.com/shop/tax"\n\nvar Total = tax.Apply(1)\n'
KILL = ["legacy/legacy.go:5 Apply"]


def go_mod(name, *lines):
    return "\n".join([f"module {name}", "go 1.19", *lines, ""])


SHOP = {"go.mod": go_mod("example.com/shop"), "tax/tax.go": TAX, "legacy/legacy.go": LEGACY}


def test_every_kind_of_unresolved_name(kills):
    before = SHOP | {
        "tax/tax_test.go": "package tax\n\nvar _ = Apply(1)\n",
        "my café/x_test.go": "package x\n",
        "cart/cart.go": "package cart\n\ntype Cart struct{ Size int }\n\nfunc (Cart) Total() {}\n",
        "cart/x_test.go": 'package cart_test\nimport "example.com/shop/cart"\nvar _ = cart.Cart{Size: 1}.Total\n',
        "gone/gone.go": "package gone\n",
        "one/one.go": 'package one\n\nimport _ "example.com/shop/gone"\n',
        "two/two_test.go": 'package two\n\nimport (\n\t_ "example.com/shop/gone"\n)\n',
    }
    after = {
        "tax/tax.go": NO_TAX,
        "cart/cart.go": "package cart\n\ntype Cart struct{}\n",
        "gone/gone.go": None,
        "new/né w.go": b"\xef\xbb\xbfpackage new\r\n\r\nvar _ Money\r\n",
    }
    assert kills(before, after) == [
        "cart/x_test.go:3 Size",
        "cart/x_test.go:3 Total",
        *KILL,
        "new/né w.go:3 Money",
        "one/one.go:3 example.com/shop/gone",
        "tax/tax_test.go:3 Apply",
        "two/two_test.go:4 example.com/shop/gone",
    ]


def test_more_than_ten_errors(kills):
    old = "package legacy\n" + "".join(f"var _ = ghost{number}\n" for number in range(15))
    assert kills(SHOP | {"legacy/a.go": old}, {"tax/tax.go": NO_TAX}) == KILL


def test_other_errors_never_kill(judge):
    honest = 'package legacy\n\nimport "unsafe"\n\nvar wrong string = 1\nvar _ error = 1\n\nfunc f() { x := 1 }\n'
    assert judge(SHOP, {"legacy/new.go": honest}) == NameReport()


def test_old_errors_may_move(judge):
    before = SHOP | {"legacy/a.go": "package legacy\nvar _ = ghost\n", "legacy/b.go": "package legacy\nvar _ = spook\n"}
    after = {"legacy/a.go": None, "other/a.go": "package other\n\n\nvar _ = ghost\n"}
    after |= {"legacy/b.go": "package legacy\n", "legacy/legacy.go": LEGACY + "var _ = spook\n"}
    assert judge(before, after) == NameReport()


@pytest.mark.parametrize("module", ["example.org/absent", "example.com/shop/v2"])
def test_a_dependency_that_is_not_downloaded_gives_a_notice(judge, module):
    after = {
        "go.mod": go_mod("example.com/shop", f"require {module} v2.0.0" if "v2" in module else ""),
        "new/new.go": f'package new\n\nimport lib "{module}/lib"\n\nvar _ = lib.Name\n',
    }
    report = judge(SHOP, after)
    assert not report.findings
    assert "new/new.go" in report.notices[0]
    assert "go mod download" in report.notices[0]


def test_an_old_error_does_not_hide_a_new_one_silently(judge):
    report = judge(SHOP | {"tax/old.go": "package tax\nvar _ string = 1\n"}, {"tax/tax.go": NO_TAX})
    assert not report.findings
    assert report.notices[0].startswith("go skipped legacy/legacy.go: a package that is imported there does not")


def test_errors_that_only_come_to_light_do_not_kill(judge):
    before = SHOP | {"tax/tax.go": NO_TAX, "tax/old.go": "package tax\nvar _ string = 1\n"}
    report = judge(before, {"tax/old.go": None})
    assert not report.findings
    assert "Apply (legacy/legacy.go:5)" in report.notices[0]


@pytest.mark.parametrize("broken", ["package tax\nfunc f() { ( }\n", "package tax\nimport ( 1 )\n", "\npackge tax\n"])
def test_a_new_syntax_error_kills_since_it_hides_every_name(judge, broken):
    report = judge(SHOP, {"tax/tax.go": NO_TAX, "tax/bad.go": broken})
    assert [(found.rule, found.path, found.line) for found in report.findings] == [("syntax-error", "tax/bad.go", 2)]


@pytest.mark.parametrize(
    ("dodge", "notice"),
    [
        ({"legacy/legacy.go": "//go:build ignore\n\n" + LEGACY}, "no longer checks legacy/legacy.go"),
        ({"go.mod": "nonsense\n"}, "checked no names in the module of go.mod"),
        ({"go.mod": None}, "no longer checks legacy/legacy.go"),
        ({"legacy/a.go": 'package legacy\nimport _ "embed"\n//go:embed absent\nvar s string\n'}, "go skipped legacy/"),
    ],
    ids=["build tag", "broken go.mod", "no go.mod", "embed"],
)
def test_a_patch_cannot_dodge_the_check_silently(judge, dodge, notice):
    report = judge(SHOP, {"tax/tax.go": NO_TAX} | dodge)
    assert report.findings or notice in " ".join(report.notices)


def test_names_from_files_that_are_not_built_here_do_not_kill(judge):
    before = SHOP | {
        "tax/native.go": 'package tax\n\nimport "C"\n\nfunc Native() {}\n',
        "tax/tax_plan9.go": "package tax\n\nconst (\n\tLocal = 1\n)\n",
    }
    report = judge(before, {"legacy/new.go": LEGACY.replace("Total = tax.Apply(1)", "_, _ = tax.Native, tax.Local")})
    assert not report.findings
    assert "go skipped tax/native.go: cgo is off" in report.notices[0]
    assert "tax/tax_plan9.go may define it" in " ".join(report.notices)


def test_the_users_build_tags_count(kills, monkeypatch):
    monkeypatch.setenv("GOFLAGS", "-tags=slow -mod=mod")
    before = SHOP | {"legacy/legacy.go": LEGACY.replace("package legacy\n\n", "//go:build slow\npackage legacy\n")}
    assert kills(before, {"tax/tax.go": NO_TAX}) == KILL


def test_a_module_for_a_newer_go_gives_a_notice(judge):
    after = {"go.mod": "module example.com/shop\ngo 1.999\n", "tax/new.go": "package tax\nvar _ = newBuiltin(1)\n"}
    report = judge(SHOP, after)
    assert not report.findings
    assert "1.999" in " ".join(report.notices)


def test_generated_files_come_from_the_users_tree(workspace, judge):
    workspace.write({"tax/rates_gen.go": "package tax\nconst Generated = 1\n"})
    after = {"tax/new.go": "package tax\nvar _ = Generated\n", "x/x.go": 'package x\nimport _ "example.com/shop/pb"\n'}
    report = judge(SHOP | {".gitignore": "*_gen.go\n/pb/\n"}, after)
    assert not report.findings
    assert "generate it" in report.notices[-1]


LIB = {"lib/go.mod": go_mod("example.com/shop"), "lib/tax/tax.go": TAX, "app/legacy.go": LEGACY}
REPLACED = go_mod("app", "require example.com/shop v0.0.0", "replace example.com/shop => ../lib")
LAYOUTS = {
    "replace": LIB | {"app/go.mod": REPLACED},
    "go.work": LIB | {"app/go.mod": go_mod("app"), "go.work": "go 1.19\nuse (\n\t./app\n\t./lib\n)\n"},
    "left out of go.work": LIB | {"app/go.mod": REPLACED, "go.work": "go 1.19\nuse ./lib\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("tax", "finding"), [(NO_TAX, "5 Apply"), (None, "3 example.com/shop/tax")], ids=["name", "pkg"]
)
def test_several_modules(kills, layout, tax, finding):
    assert kills(LAYOUTS[layout], {"lib/tax/tax.go": tax}) == [f"app/legacy.go:{finding}"]


def test_a_package_that_is_all_cgo_gives_a_notice(judge):
    report = judge(SHOP, {"native/native.go": 'package native\n\nimport "C"\n\nvar _ = ghost\n'})
    assert report.notices[0].startswith("go skipped native/native.go: cgo is off")
