"""The revert guard on `npm test`, with jest, vitest and `node --test`."""

import json
from typing import NamedTuple

import pytest

BUGGY = {"total": "(price, discount) => price - discount", "shop": "{ name: 'shop' }"}
FIXED = BUGGY | {"total": "(price, discount) => Math.max(price - discount, 0)"}


class Style(NamedTuple):
    """How a project is written for one runner."""

    script: str
    framework: str  # the module that exports `test`, if it is no global
    is_esm: bool

    def module(self, exports):
        form = "export const {} = {};\n" if self.is_esm else "exports.{} = {};\n"
        return "".join(form.format(*export) for export in exports.items())

    def needs(self, names, module):
        return (
            f'import {{ {names} }} from "{module}";\n'
            if self.is_esm
            else f'const {{ {names} }} = require("{module}");\n'
        )

    def test(self, title, body, names="total", module="../lib.js"):
        header = self.needs("describe, test", self.framework) if self.framework else ""
        header += self.needs("strictEqual", "node:assert") + self.needs(names, module)
        return f'{header}describe("shop", () => {{\n  test("{title}", () => {{\n    {body};\n  }});\n}});\n'

    def project(self, script=None):
        manifest = {"type": "module" if self.is_esm else "commonjs", "scripts": {"test": script or self.script}}
        return {
            "package.json": json.dumps(manifest),
            "lib.js": self.module(BUGGY),
            "test/total.test.js": self.test("total", "strictEqual(total(10, 3), 7)"),
        }

    def proven_fix(self):
        return {"lib.js": self.module(FIXED), "test/new one.test.js": self.test("floor", "strictEqual(total(5, 8), 0)")}


STYLES = {
    "jest": Style("NODE_OPTIONS=--no-warnings jest", "", is_esm=False),
    "vitest": Style("vitest", "vitest", is_esm=True),
    "node": Style("node --test", "node:test", is_esm=True),
}
NODE = STYLES["node"]


@pytest.fixture(params=STYLES)
def style(request, npm_install):
    npm_install(*{request.param} - {"node"})
    return STYLES[request.param]


def test_a_real_fix_names_its_test(style, receipt):
    result = receipt(style.project(), style.proven_fix())
    assert (result["verdict"], result["test"]) == ("accepted", "npm test")
    assert result["fail_to_pass"] == ["test/new one.test.js::shop > floor"]


def test_every_way_to_miss_a_new_name_is_weak(style, receipt):
    added = {"double": "(n) => 2 * n", "RATE": "2", "Cart": "class {}", "shop": "{ name: 'shop', open() {}, size: 1 }"}
    tests = {
        "call": ("double(2)", "double"),
        "construct": ("new Cart()", "Cart"),
        "constant": ("const rate = RATE;\nstrictEqual(rate, 2)", "RATE"),
        "method": ("shop.open()", "shop"),
        "member": ("strictEqual(shop.size, 1)", "shop"),
        "module": ("strictEqual(tax, 1)", "tax", "../tax.js"),
    }
    after = {f"test/{title}.test.js": style.test(title, *test) for title, test in tests.items()}
    after |= {"lib.js": style.module(BUGGY | added), "tax.js": style.module({"tax": "1"})}
    result = receipt(style.project(), after, varies=style is NODE)
    assert (result["verdict"], "and 5 more fail" in result["reason"]) == ("weak", True)


def test_no_tests_is_no_proof(style, receipt):
    lenient = style.script + ("" if style is NODE else " --passWithNoTests")
    before = style.project(lenient) | {"test/total.test.js": style.test("x", "").replace("  test(", "  test.skip(")}
    result = receipt(before, {"lib.js": style.module(FIXED)})
    assert (result["verdict"], "no tests" in result["reason"]) == ("inconclusive", True)


@pytest.fixture
def node(npm_install):
    npm_install()


@pytest.mark.parametrize("bug", ["() => {}", "(price) => price.nothing()", "() => ghost"])
def test_an_old_bug_that_looks_like_a_missing_name_is_real(node, receipt, bug):
    before = NODE.project() | {"lib.js": NODE.module(BUGGY | {"total": bug})}
    assert receipt(before, NODE.proven_fix())["verdict"] == "accepted"


def test_a_new_name_in_a_hook_is_no_proof(node, receipt):
    test = """
        import { before, describe, test } from "node:test";
        import * as lib from "../lib.js";
        describe("shop", () => { before(() => lib.open()); test("opens", () => {}); });
        """
    after = {"lib.js": NODE.module(BUGGY | {"open": "() => {}"}), "test/new.test.js": test}
    assert receipt(NODE.project(), after)["verdict"] == "unguarded"


@pytest.mark.parametrize("options", ["--test --test-reporter=dot", "--test-reporter dot --test", "-r fs --test"])
def test_the_commands_own_options_stay(node, receipt, options):
    assert receipt(NODE.project(f"node {options}"), NODE.proven_fix())["fail_to_pass"]


def test_a_file_without_tests_is_no_test(node, receipt):
    result = receipt(NODE.project() | {"test/total.test.js": ""}, {"lib.js": NODE.module(FIXED)})
    assert result["verdict"] == "inconclusive"


def test_a_patch_that_breaks_a_test_fails(node, receipt):
    result = receipt(NODE.project(), {"lib.js": NODE.module(BUGGY | {"total": "() => 0"})})
    assert (result["verdict"], "shop > total" in result["reason"]) == ("failed", True)


@pytest.mark.parametrize(
    ("check", "verdict"),
    [("lib.total(5, 8) === 0", "accepted"), ("lib.double(1) === 2", "accepted"), ("[lib.double(1)]", "unguarded")],
)
def test_any_other_runner_is_judged_by_its_output(node, receipt, check, verdict):
    after = {
        "lib.js": NODE.module(FIXED | {"double": "(n) => 2 * n"}),
        "test/plain.test.js": f'import * as lib from "../lib.js";\nif (!({check})) throw Error("wrong");\n',
    }
    assert receipt(NODE.project("node test/plain.test.js") | {"test/plain.test.js": ""}, after)["verdict"] == verdict


def test_a_revert_that_only_fails_the_type_check_is_weak(npm_install, receipt):
    npm_install("typescript-newest")
    before = NODE.project("tsc --noEmit && node --test") | {"tsconfig.json": '{"include": ["**/*.ts"]}'}
    after = {"tax.ts": "export const RATE = 1;\n", "test/tax.test-d.ts": 'import { RATE } from "../tax.js";\n'}
    assert receipt(before | {"tax.ts": "export {};\n"}, after)["verdict"] == "weak"


def test_the_titles_of_other_tests_do_not_make_a_failure_weak(npm_install, receipt):
    npm_install("mocha")
    mocha = Style("mocha", "", is_esm=False)
    old = mocha.test("shop.get gives undefined", "").replace("  test(", "  it(")
    new = mocha.test("floor", "strictEqual(total(5, 8), 0)").replace("  test(", "  it(")
    after = {"lib.js": mocha.module(FIXED | {"get": "() => {}"}), "test/new.js": new}
    result = receipt(mocha.project() | {"test/total.test.js": old}, after)
    assert (result["verdict"], result["fail_to_pass"]) == ("accepted", ["test/new.js::shop > floor"])
