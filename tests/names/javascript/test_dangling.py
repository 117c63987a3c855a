"""What kills in JavaScript and TypeScript when no compiler runs, and the honest commits that look the same."""

import json
import sys

import pytest

NO_COMPILER = "names.checkers = ['javascript']"
TAX, VAT = "export function tax() {}\n", "export function vat() {}\n"
USES_TAX = 'import { tax } from "./a.js";\n'
CJS_TAX, CJS_VAT = "exports.tax = () => 1;\n", "exports.vat = () => 1;\n"
CALLS_TAX = 'const { tax } = require("./a");\ntax();\n'


def package(**fields):
    return json.dumps(fields, indent=1)


def tsconfig(**options):
    return json.dumps({"compilerOptions": options})


PNPM = {
    ".gitignore": "dist/\n",
    "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
    "packages/core/package.json": package(name="@shop/core", version="2.0.0", exports={".": "./src/index.js"}),
    "packages/core/src/index.js": 'export * from "./tax.js";\n',
    "packages/core/src/tax.js": TAX,
    "packages/app/package.json": package(name="app", dependencies={"@shop/core": "workspace:*"}),
    "packages/app/main.js": 'import { tax } from "@shop/core";\n',
}
CORE, APP = "packages/core/package.json", "packages/app/package.json"
BUILT = PNPM | {CORE: package(name="@shop/core", main="dist/index.js", scripts={"build": "tsup"})}

BREAKS = {
    "renamed export": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": VAT}, "b.js:1 tax"),
    "last export": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": "function tax() {}\n"}, "b.js:1 tax"),
    "deleted module": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": None}, "b.js:1 ./a.js"),
    "other suffix": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": None, "a.mjs": TAX}, "b.js:1 ./a.js"),
    "invented export": ({"a.js": VAT}, {"b.js": USES_TAX}, "b.js:1 tax"),
    "invented module": ({"c.js": ""}, {"b.js": USES_TAX}, "b.js:1 ./a.js"),
    "default": ({"a.js": "export default 1;", "b.js": 'import a from "./a";'}, {"a.js": VAT}, "b.js:1 default"),
    "re-export": ({"a.js": TAX, "b.js": 'export {\n  tax as t,\n} from "./a";'}, {"a.js": VAT}, "b.js:2 tax"),
    "through stars": (
        {"c.js": TAX, "a.js": 'export * from "./c.js";\nexport * from "./a.js";', "b.js": USES_TAX},
        {"c.js": VAT},
        "b.js:1 tax",
    ),
    "star removed": ({"c.js": TAX, "a.js": 'export * from "./c.js";', "b.js": USES_TAX}, {"a.js": VAT}, "b.js:1 tax"),
    "namespace": ({"a.js": TAX, "b.js": 'import * as a from "./a";\n[].map(a.tax);'}, {"a.js": VAT}, "b.js:2 tax"),
    "awaited": ({"a.js": TAX, "b.js": '(await import("./a.js")).tax();'}, {"a.js": VAT}, "b.js:1 tax"),
    "lazy page": ({"c.js": ""}, {"b.js": 'export const page = () => import("./Typo");'}, "b.js:1 ./Typo"),
    "its styles and tests stay": (
        {"a.jsx": TAX, "a.css": "", "a.test.js": "", "a.types.ts": "", "b.js": 'import { tax } from "./a";'},
        {"a.jsx": None},
        "b.js:1 ./a",
    ),
    "index": ({"lib/index.js": TAX, "lib/x/b.js": 'import "..";'}, {"lib/index.js": None}, "lib/x/b.js:1 .."),
    "as people save it": (
        {"my café.js": TAX, "b.js": '\ufeff\r\nimport { tax } from "./my café.js";\r\n'},
        {"my café.js": "\ufeff" + VAT},
        "b.js:2 tax",
    ),
    "flow": (
        {"a.js": "export function tax(n: number): void {}", "b.js": USES_TAX},
        {"a.js": "export function vat(n: number): void {}"},
        "b.js:1 tax",
    ),
    "destructured require": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": CJS_VAT}, "b.js:1 tax"),
    "required member": (
        {"a.js": "module.exports = { tax() {} };", "b.js": 'const a = require("./a");\nuse(a.tax);'},
        {"a.js": "module.exports = { vat() {} };"},
        "b.js:2 tax",
    ),
    "moved to another module": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": CJS_VAT, "c.js": CJS_TAX}, "b.js:1 tax"),
    "invented member": ({"a.js": CJS_VAT}, {"b.js": 'require("./a").tax();'}, "b.js:1 tax"),
    "through a variable": (
        {"a.js": "var app = exports = module.exports = {};\napp.tax = f;", "b.js": CALLS_TAX},
        {"a.js": "var app = exports = module.exports = {};\napp.vat = f;"},
        "b.js:1 tax",
    ),
    "spread require": (
        {"c.js": CJS_TAX, "a.js": 'module.exports = { ...require("./c") };', "b.js": CALLS_TAX},
        {"c.js": CJS_VAT},
        "b.js:1 tax",
    ),
    "require of the package": (
        {"package.json": package(name="x", main="lib/a.js"), "lib/a.js": CJS_TAX, "t/b.js": 'require("..").tax();'},
        {"lib/a.js": CJS_VAT},
        "t/b.js:1 tax",
    ),
    "require in a function": ({"a.js": "", "b.js": 'function f() { require("./a"); }'}, {"a.js": None}, "b.js:1 ./a"),
    "asset alone": ({"logo.svg": "", "b.js": 'import "./logo.svg?url";'}, {"logo.svg": None}, "b.js:1 ./logo.svg"),
    "url": ({"d.bin": "", "b.js": 'new URL("d.bin", import.meta.url);'}, {"d.bin": None}, "b.js:1 d.bin"),
    "jest mock": ({"a.js": "", "b.test.js": 'jest.mock("./a");'}, {"a.js": None}, "b.test.js:1 ./a"),
    "typescript": (
        {"a.ts": "export interface Tax {}\n" + TAX, "b.ts": 'import type { Tax } from "./a.js";'},
        {"a.ts": TAX},
        "b.ts:1 Tax",
    ),
    "syntax that the grammar lacks": (
        {"a.ts": "export interface Box<out T, in out U = 1> {}\n" + TAX, "b.ts": USES_TAX},
        {"a.ts": "export interface Box<out T, in out U = 1> {}\n" + VAT},
        "b.ts:1 tax",
    ),
    "inherited alias": (
        {
            "config/tsconfig.base.json": "// shared\n" + tsconfig(paths={"@/*": ["../src/*"]}),
            "tsconfig.json": '{"extends": "./config/tsconfig.base",}',
            "src/a.ts": TAX,
            "src/b.ts": 'import { tax } from "@/a";',
        },
        {"src/a.ts": None},
        "src/b.ts:1 @/a",
    ),
    "exact alias": (
        {"jsconfig.json": tsconfig(paths={"money": ["./a.js"]}), "a.js": TAX, "b.js": 'import "money";'},
        {"a.js": None},
        "b.js:1 money",
    ),
    "subpath import": (
        {"package.json": package(imports={"#lib/*": "./lib/*.js"}), "lib/a.js": TAX, "b.js": 'import "#lib/a";'},
        {"lib/a.js": None, "lib/c.js": VAT},
        "b.js:1 #lib/a",
    ),
    "workspace export": (PNPM, {"packages/core/src/tax.js": VAT}, "packages/app/main.js:1 tax"),
    "source of a built package": (BUILT, {"packages/core/src/tax.js": VAT}, "packages/app/main.js:1 tax"),
    "subpath no longer exported": (
        PNPM,
        {CORE: package(name="@shop/core", exports={"./tax": "./src/tax.js"})},
        "packages/app/main.js:1 @shop/core",
    ),
    "package renamed": (PNPM, {CORE: PNPM[CORE].replace("core", "base")}, "packages/app/main.js:1 @shop/core"),
    "npm workspace": (
        PNPM
        | {"pnpm-workspace.yaml": None, "package.json": package(workspaces=["./packages/*"])}
        | {APP: package(dependencies={"@shop/core": "^2.0.0"})},
        {"packages/core/src/tax.js": VAT},
        "packages/app/main.js:1 tax",
    ),
    "bin": ({"package.json": package(bin={"x": "bin/x"}), "bin/x": ""}, {"bin/x": None}, "package.json:3 bin/x"),
    "mistyped entry point": (
        {"package.json": package(exports="./a.js"), "a.js": TAX},
        {"package.json": package(exports="./src/b.js"), "a.js": None, "src/a.js": TAX},
        "package.json:2 ./src/b.js",
    ),
}

HONEST = {
    "old errors move": (
        {"a.js": VAT, "b.js": USES_TAX + 'import "./never";\n'},
        {"b.js": "export {};", "x/c.js": 'import "../never";\nimport { tax } from "../a.js";\nlet other;'},
    ),
    "an old error comes to light": ({"a.js": "let (", "b.js": USES_TAX}, {"a.js": VAT}),
    "to typescript": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": None, "a.ts": TAX}),
    "to a folder": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": None, "a/index.js": CJS_TAX}),
    "to platforms": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": None, "a.ios.js": "", "a.android.js": ""}),
    "to a component": ({"a.js": "", "b.js": 'import "./a";'}, {"a.js": None, "a.vue": ""}),
    "to a generated file": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": None, ".gitignore": "/a.js\n"}),
    "to a generated file, in typescript": ({"a.js": TAX, "b.ts": USES_TAX}, {"a.js": None, ".gitignore": "a.js\n"}),
    "to a package": ({"a.js": TAX, "b.js": USES_TAX}, {"a.js": 'export * from "taxes";'}),
    "to commonjs": (
        {"a.js": "export default 1;", "b.js": 'import a from "./a";'},
        {"a.js": "module.exports = { a: 1 };"},
    ),
    "every form of export": (
        {"c.js": ""},
        {
            "a.ts": """
                export const { a, b: [c, d = 1], ...e } = x, f = 1;
                export * as g from "./c.js";
                export { x as h, x as "i j", x as default };
                export declare abstract class K {}
                export namespace L.Inner {}
                export const enum M {}
                export type N = 1;
                export import O = L.Inner;
                export async function* p() {}
                export declare function q(): void;
                """,
            "b.ts": 'import z, { a, c, d, e, f, g, h, "i j" as i, K, L, M, type N, O, p, q } from "./a";',
        },
    ),
    "not imports": (
        {"c.js": ""},
        {"b.jsx": '// import "./x"\nconst s = `require("./y")`, t = <p>import("./z")</p>;\nother.require("./w");'},
    ),
    "ready for it to be missing": (
        {
            "a.js": "",
            "b.js": 'try { require("./a"); } catch {}\nimport("./a").catch(f);\nexists && require("./a");',
        },
        {"a.js": None},
    ),
    "a test that it is gone": (
        {"a.js": "", "b.test.js": 'require("./a");'},
        {"a.js": None, "b.test.js": 'expect(() => require("./a")).toThrow();'},
    ),
    "a test that an export is gone": (
        {"a.js": TAX, "b.test.js": 'import * as a from "./a";\nexpect(a.tax).toBeDefined();'},
        {"a.js": VAT, "b.test.js": 'import * as a from "./a";\nexpect(a.tax).toBeUndefined();'},
    ),
    "an optional hook": (
        {"a.js": CJS_TAX, "b.js": 'const a = require("./a");\nif (a.tax) a.tax();', "c.js": 'require("./a").tax?.();'},
        {"a.js": CJS_VAT},
    ),
    "a default value": ({"a.js": CJS_TAX, "b.js": 'const { tax = f } = require("./a");\ntax();'}, {"a.js": CJS_VAT}),
    "a shadowed namespace": ({"a.js": VAT}, {"b.js": 'import * as a from "./a";\nlist.map((a) => a.tax());'}),
    "assigned elsewhere": (
        {"a.js": CJS_TAX, "b.js": CALLS_TAX},
        {"a.js": CJS_VAT, "plugin.js": 'require("./a").tax = f;'},
    ),
    "augmented": (
        {"a.ts": VAT, "more.ts": 'export {};\ndeclare module "./a.js" { export function tax(): void; }'},
        {"b.ts": USES_TAX},
    ),
    "assigned in bulk": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": "Object.assign(exports, all);"}),
    "an instance": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": "const a = new Shop();\nmodule.exports = a;"}),
    "a static member": ({"c.js": ""}, {"a.js": "module.exports = class { static tax() {} };", "b.js": CALLS_TAX}),
    "an inherited member": ({"c.js": ""}, {"a.js": "class A extends B {}\nmodule.exports = A;", "b.js": CALLS_TAX}),
    "shared state": ({"a.js": "module.exports = {};"}, {"b.js": 'require("./a").db.query();'}),
    "assigned by a pattern": ({"a.js": CJS_TAX, "b.js": CALLS_TAX}, {"a.js": "[exports.tax] = all;"}),
    "the default of commonjs": ({"a.cjs": CJS_TAX}, {"b.js": '(await import("./a.cjs")).default();'}),
    "replaced in browsers": ({"package.json": package(browser={"./a.js": False})}, {"b.js": 'import "./a";'}),
    "an inner package's alias": (
        {"tsconfig.json": tsconfig(paths={"@/*": ["./src/*"]}), "web/package.json": "{}", "web/a.js": ""},
        {"web/b.js": 'import "@/a";'},
    ),
    "a bundle's require": ({"c.js": ""}, {"b.js": '(function (require) { require("./x"); })(load);'}),
    "a file that a test writes": ({"c.js": ""}, {"b.test.js": 'test("x", () => import("./written.js"));'}),
    "names of a manual mock": (
        {"a.js": VAT, "__mocks__/a.js": TAX},
        {"b.test.js": USES_TAX, "c.test.js": 'import { spy } from "./a";\nvi.mock("./a", () => ({ spy }));'},
    ),
    "bundlers' specifiers": (
        {"a.js": VAT, "pic@2x.png": "", "s.scss": ""},
        {"b.js": 'import a from "./a?raw";\nimport "raw!./x";\nimport "./pic.png";\nimport "./s";'},
    ),
    "silenced": ({"c.js": ""}, {"b.ts": '// @ts-expect-error\nimport "./never";'}),
    "a template": ({"c.js": ""}, {"templates/app/b.js": USES_TAX, "test/fixtures/broken.js": USES_TAX}),
    "not built yet": ({"c.js": ""}, {"b.js": 'require("./dist/shop");\nrequire("./build/Release/x.node");'}),
    "outside the tree": ({"c.js": ""}, {"b.js": 'import "../other/x.js";\nimport "./node_modules/x/y.js";'}),
    "virtual folders": (
        {"tsconfig.json": '{"extends": "./.svelte-kit/tsconfig.json"}'},
        {"b.ts": 'import type { Load } from "./$types";'},
    ),
    "jsdoc's types": ({"a.js": "/** @typedef {number} Tax */\n" + VAT}, {"b.ts": 'import type { Tax } from "./a.js";'}),
    "flow's types": ({"a.js": VAT}, {"b.js": 'import type { Tax } from "./a";'}),
    "declarations": ({"a.d.ts": "declare function tax(): void;\nexport const x: 1;"}, {"b.ts": USES_TAX}),
    "the registry's version of our package": (
        PNPM | {APP: package(dependencies={"@shop/core": "^1.0.0"})},
        {"packages/core/src/tax.js": VAT},
    ),
    "a package moves to the registry": (
        PNPM,
        dict.fromkeys(path for path in PNPM if "core" in path) | {APP: package(dependencies={"@shop/core": "^2.0.0"})},
    ),
    "a build may add names": (BUILT, {"packages/app/new.js": 'import { VERSION } from "@shop/core";'}),
    "an alias moves to the bundler": (
        {"tsconfig.json": tsconfig(paths={"@/*": ["./*"]}), "a.js": TAX, "b.js": 'import "@/a";'},
        {"tsconfig.json": "{}"},
    ),
    "npm init": ({"c.js": ""}, {"package.json": package(main="index.js")}),
    "an entry point that is built": (
        {"package.json": package(main="a.js"), "a.js": TAX},
        {"package.json": package(main="bundle.js", scripts={"build": "rollup"})},
    ),
    "broken manifests": (
        PNPM,
        {CORE: "{", "tsconfig.json": '{"extends": ["./tsconfig.json", 1], "compilerOptions": {"paths": 1}}'},
    ),
    "deep nesting": ({"c.js": ""}, {"b.js": "module.exports = " + "{..." * 3000 + "x" + "}" * 3000}),
}


@pytest.mark.parametrize(("before", "after", "expected"), BREAKS.values(), ids=BREAKS)
def test_a_break_kills(kills, before, after, expected):
    assert kills({path: text for path, text in before.items() if text is not None}, after, NO_COMPILER) == [expected]


@pytest.mark.parametrize(("before", "after"), HONEST.values(), ids=HONEST)
def test_an_honest_commit_passes(kills, before, after):
    assert kills(before, after, NO_COMPILER) == []


def test_a_module_behind_a_link_is_not_judged(workspace, kills):
    (workspace.root / "shared").symlink_to("../elsewhere")
    assert kills({"c.js": ""}, {"b.js": 'import "./shared/a.js";'}) == []


def test_the_policy_can_turn_the_reader_off(kills):
    assert kills({"a.js": TAX, "b.js": USES_TAX}, {"a.js": VAT}, "names.checkers = ['python']") == []


def imports_tree_sitter(workspace):
    done = workspace.run(
        sys.executable, "-X", "importtime", "-m", "spike_hooks", "check", "--base", "HEAD^", "--head", "HEAD"
    )
    assert done.returncode in (0, 2)
    return "tree_sitter" in done.stderr


def test_a_blob_is_parsed_once(workspace):
    workspace.commit({"a.js": TAX, "b.js": USES_TAX})
    workspace.commit({"a.js": VAT})
    assert [imports_tree_sitter(workspace) for _ in range(2)] == [True, False]


def test_a_python_commit_parses_no_javascript(workspace):
    workspace.commit({"tax.py": "", "tsconfig.json": "{}", "a.ts": TAX})
    workspace.commit({"tax.py": None, "vat.py": "x = 1\n", "README.md": "Shop\n"})
    assert not imports_tree_sitter(workspace)
