"""What kills in TypeScript, and what does not."""

import json

import pytest

from spike_hooks.names import NameReport

OPTIONS = {"strict": True, "lib": ["es2022"], "types": [], "skipLibCheck": True, "target": "es2022"}
OPTIONS |= {"module": "esnext", "moduleResolution": "bundler", "jsx": "preserve"}
TAX = "export function applyTax(net: number) { return net * 1.1; }\nexport const RATE = 1.1;\n"
NO_TAX = "export const RATE = 1.1;\n"
LEGACY = 'import { applyTax } from "./tax";\nexport const total = applyTax(1);\n'
KILL = ["src/legacy.ts:1 applyTax"]


def tsconfig(top=None, **options):
    return json.dumps({"compilerOptions": OPTIONS | options, **(top or {})})


SHOP = {"tsconfig.json": tsconfig(), "src/tax.ts": TAX, "src/legacy.ts": LEGACY}


def test_every_kind_of_unresolved_name(each_tsc, kills):
    before = SHOP | {
        "tsconfig.json": tsconfig(paths={"@/*": ["./src/*"]}),
        "src/index.ts": 'export * from "./tax";\nexport { applyTax as tax } from "./tax";\n',
        "src/barrel.ts": 'import { applyTax } from "./index";\n',
        "src/alias.ts": 'import { applyTax } from "@/tax";\nimport { gone } from "@/gone";\n',
        "src/star.ts": 'import * as tax from "./tax";\ntax.applyTax(1);\n',
        "src/gone.ts": "export const gone = 1;\n",
        "src/effect.ts": 'import "./gone";\n',
        "src/cart.ts": "export class Cart { total() { return 1; } }\nexport default 1;\n",
        "src/my café (1).tsx": 'import one, { Cart } from "./cart";\nnew Cart().total();\n',
        "src/only.ts": "export const only = 1;\n",
        "src/last.ts": 'import { only } from "./only";\n',
    }
    after = {
        "src/tax.ts": NO_TAX,
        "src/gone.ts": None,
        "src/cart.ts": "export class Cart {}\n",
        "src/only.ts": "const only = 1;\n",
        "src/view.tsx": b"\xef\xbb\xbf\r\nexport const view = <Banner />;\r\nexport let price: Money = { net };\r\n",
    }
    assert kills(before, after) == [
        "src/alias.ts:1 applyTax",
        "src/alias.ts:2 @/gone",
        "src/barrel.ts:1 applyTax",
        "src/effect.ts:1 ./gone",
        "src/index.ts:2 applyTax",
        "src/last.ts:1 only",
        "src/legacy.ts:1 applyTax",
        "src/my café (1).tsx:1 default",
        "src/my café (1).tsx:2 total",
        "src/star.ts:2 applyTax",
        "src/view.tsx:2 Banner",
        "src/view.tsx:3 Money",
        "src/view.tsx:3 net",
    ]


def test_other_errors_never_kill(each_tsc, judge):
    before = SHOP | {"tsconfig.json": tsconfig(noUnusedLocals=True), "src/logo.svg": "<svg/>", "src/a.css": ""}
    honest = """
        import { RATE } from "./tax";
        import logo from "./logo.svg?url";
        import "./a.css";
        export const wrong: string = 1;
        export const size = (value: string | number) => value.length;
        export const nothing = (value: object) => value.length;
        """
    assert not judge(before, {"src/new.ts": honest}).findings


def test_dependencies_that_are_not_installed_never_kill(each_tsc, judge):
    manifest = {"dependencies": {"left-pad": "^1.0.0", "ui": "2"}, "devDependencies": {"@types/jest": "^29.0.0"}}
    after = {
        "package.json": json.dumps(manifest),
        "src/pad.ts": 'export * from "left-pad";\nimport "ui/style.css";\nimport fs from "node:fs";\n',
        "src/use.ts": 'import { pad } from "./pad";\nimport x from "undeclared";\nexpect(process.pid);\n',
        "src/widget.ts": 'import { Base } from "ui";\nexport class Widget extends Base { a = this.props; }\n',
    }
    report = judge(SHOP, after)
    assert not report.findings
    assert "left-pad" in " ".join(report.notices)


def test_a_missing_dependency_hides_no_name_of_our_own(tsc, kills):
    before = SHOP | {
        "package.json": '{"dependencies": {"ui": "2"}}',
        "src/cart.ts": 'import { Base } from "ui";\nexport class Cart {\n  total() {\n    return 1;\n  }\n}\n',
        "src/use.ts": 'import { Cart } from "./cart";\nnew Cart().total();\n',
    }
    after = {
        "src/tax.ts": NO_TAX,
        "src/cart.ts": 'import { Base } from "ui";\nexport class Cart {}\n',
        "src/new.ts": 'import { invented } from "./tax";\nmadeUp();\n',
    }
    assert kills(before, after) == [*KILL, "src/new.ts:1 invented", "src/new.ts:2 madeUp", "src/use.ts:2 total"]


@pytest.mark.parametrize(("wanted", "expected"), [("^1.0.0", ["src/new.ts:1 fresh"]), ("^1.2.0", [])])
def test_an_export_may_be_missing_because_the_installed_version_is_old(tsc, workspace, kills, wanted, expected):
    workspace.write(
        {"node_modules/lib/package.json": '{"version": "1.1.0"}', "node_modules/lib/index.d.ts": "export {};"}
    )
    after = {
        "package.json": json.dumps({"dependencies": {"lib": wanted}}),
        "src/new.ts": 'import { fresh } from "lib";',
    }
    assert kills(SHOP, after) == expected


def test_old_errors_may_move(tsc, judge):
    broken = 'import { x } from "./nowhere";\nexport const a = ghost;\n'
    before = SHOP | {
        "src/a.ts": broken,
        "src/b.ts": "export const b = phantom;\n",
        "src/c.ts": "export {};\nspook();\n",
    }
    after = {
        "src/a.ts": None,
        "src/deep/renamed.ts": broken.replace("./", "../"),
        "src/b.ts": "\n\nexport const b = 1 + phantom;\n",
        "src/c.ts": "export {};\n",
        "src/tax.ts": TAX + "spook();\n",
    }
    assert judge(before, after) == NameReport()


def test_an_old_error_does_not_account_for_a_second_one(tsc, kills):
    before = SHOP | {"src/a.ts": "export const a = ghost;\n"}
    assert kills(before, {"src/a.ts": "export const b = ghost;\nexport const a = ghost;\n"}) == ["src/a.ts:1 ghost"]


def test_a_new_syntax_error_kills_since_it_hides_every_name(each_tsc, judge):
    report = judge(SHOP, {"src/tax.ts": NO_TAX, "src/bad.ts": "\nlet x = (;\n"})
    found = [(found.rule, found.path, found.line) for found in report.findings]
    assert found == [("syntax-error", "src/bad.ts", 2), ("missing-name", "src/legacy.ts", 1)]


def test_an_old_syntax_error_gives_a_notice(tsc, judge):
    report = judge(SHOP | {"src/bad.ts": "let x = (;\n"}, {"src/legacy.ts": LEGACY + "ghost();\n"})
    assert not report.findings
    assert "checked no names in tsconfig.json; fix this first: src/bad.ts:1" in report.notices[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"src/bad.ts": "let x = (;\n"}, {"src/bad.ts": None, "src/old.ts": "export const b = ghost;\n"}),
        ({"tsconfig.json": tsconfig({"exclude": ["src/old.ts"]})}, {"tsconfig.json": tsconfig()}),
    ],
    ids=["syntax error fixed", "file included"],
)
def test_errors_that_only_come_to_light_do_not_kill(tsc, judge, before, after):
    report = judge(SHOP | {"src/old.ts": "export const a = ghost;\n"} | before, after)
    assert not report.findings
    assert "ghost (src/old.ts:1)" in report.notices[0]


def test_settings_cannot_turn_the_check_off(each_tsc, kills):
    settings = tsconfig(noCheck=True, noResolve=True, pretty=True, explainFiles=True, traceResolution=True)
    assert kills(SHOP, {"src/new.ts": "ghost();\n", "tsconfig.json": settings}) == ["src/new.ts:1 ghost"]


@pytest.mark.parametrize(
    ("settings", "notice"),
    [
        (tsconfig({"exclude": ["src/legacy.ts"]}), "no longer checks src/legacy.ts"),
        (tsconfig({"include": ["nowhere"]}), "no longer checks src/legacy.ts"),
        (None, "no longer checks src/legacy.ts"),
        (tsconfig(types=["absent"]), "checked no names in tsconfig.json"),
        (tsconfig(noLib=True), "checked no names in tsconfig.json"),
    ],
    ids=["exclude", "include", "deleted", "types", "noLib"],
)
def test_settings_cannot_dodge_the_check_silently(each_tsc, judge, settings, notice):
    report = judge(SHOP, {"src/legacy.ts": LEGACY + "ghost();\n", "tsconfig.json": settings})
    assert report.findings or notice in " ".join(report.notices)


def test_javascript_counts_where_it_is_checked(tsc, kills):
    after = {"src/a.js": "ghost();\n", "src/b.js": "// @ts-check\nghost();\n"}
    assert kills(SHOP | {"tsconfig.json": tsconfig(allowJs=True)}, after) == ["src/b.js:2 ghost"]


def test_generated_files_come_from_the_users_tree(tsc, workspace, judge):
    workspace.write({"src/generated/api.ts": "export const api = 1;\n", "env.d.ts": "declare const BUILD: string;\n"})
    before = SHOP | {".gitignore": "generated/\nenv.d.ts\nschema.ts\n"}
    uses = 'import { api } from "./generated/api";\nimport { s } from "./schema.js";\nexport const build = BUILD;\n'
    report = judge(before, {"src/new.ts": uses})
    assert not report.findings
    assert [notice.partition(": ")[0] for notice in report.notices] == ["tsc cannot resolve ./schema.js (src/new.ts:2)"]


def test_sample_projects_need_not_compile(tsc, kills):
    samples = {f"{folder}/tsconfig.json": tsconfig() for folder in ("tests/fixtures/a", "examples/b")}
    samples |= {path.replace("tsconfig.json", "main.ts"): "ghost();\n" for path in samples}
    before = SHOP | {"tsconfig.json": tsconfig({"include": ["src"]})}
    assert kills(before, samples, "names.exclude = ['examples/']") == []


def referencing(*paths, **options):
    return tsconfig({"references": [{"path": path} for path in paths], "include": ["src"]}, **options)


def test_project_references(each_tsc, workspace, kills):
    stale = "export declare function applyTax(net: number): number;\n"
    workspace.write({"core/dist/tax.d.ts": stale})
    before = {
        ".gitignore": "dist/\n",
        "tsconfig.json": '// all of it\n{"files": [], "references": [{"path": "app/tsconfig.app.json"}]}',
        "core/tsconfig.json": referencing(composite=True, rootDir="src", outDir="dist"),
        "core/src/tax.ts": TAX,
        "app/tsconfig.app.json": referencing("../core", noEmit=True),
        "app/src/legacy.ts": LEGACY.replace("./tax", "../../core/src/tax"),
    }
    after = {
        "core/src/tax.ts": NO_TAX + "export const fresh: string = 1;\n",
        "app/src/new.ts": 'import { fresh, invented } from "../../core/src/tax";\n',
    }
    assert kills(before, after) == ["app/src/legacy.ts:1 applyTax", "app/src/new.ts:1 invented"]
    assert [path.read_text() for path in (workspace.root / "core/dist").iterdir()] == [stale]


@pytest.mark.parametrize("types", ["src/index.ts", "dist/index.d.ts"])
def test_workspace_links_lead_into_the_judged_tree(each_tsc, workspace, kills, types):
    (workspace.root / "node_modules/@shop").mkdir()
    (workspace.root / "node_modules/@shop/core").symlink_to("../../packages/core")
    workspace.write({"packages/core/dist/index.d.ts": "export declare function applyTax(net: number): number;\n"})
    before = {
        ".gitignore": "dist/\n",
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/core/package.json": json.dumps({"name": "@shop/core", "types": types}),
        "packages/core/tsconfig.json": tsconfig(noEmit=True),
        "packages/core/src/index.ts": TAX,
        "packages/app/package.json": '{"name": "app", "dependencies": {"@shop/core": "*"}}',
        "packages/app/tsconfig.json": tsconfig(),
        "packages/app/legacy.ts": LEGACY.replace("./tax", "@shop/core"),
    }
    after = {
        "packages/core/src/index.ts": NO_TAX + "export const fresh = 1;\n",
        "packages/app/new.ts": 'import { fresh } from "@shop/core";\n',
    }
    # The user's tree has the patch by now, so a link that led there would make the error look old.
    assert kills(before, after) == ["packages/app/legacy.ts:1 applyTax"]


def test_a_file_is_judged_by_its_nearest_project(tsc, kills):
    before = SHOP | {"web/tsconfig.json": tsconfig(lib=["es2022", "dom"])}
    assert kills(before, {"web/page.ts": "export const size = window.innerWidth;\n"}) == []


def test_tsc_writes_nothing_outside_its_checkout(each_tsc, workspace, kills):
    home = workspace.root
    writing = {"tsBuildInfoFile": f"{home}/info", "generateTrace": f"{home}/trace", "outDir": f"{home}/out"}
    before = SHOP | {
        "tsconfig.json": referencing("core", incremental=True, tsBuildInfoFile="node_modules/.tmp/app"),
        "core/tsconfig.json": tsconfig({"include": ["src", f"{home}/src/tax.ts"]}, composite=True, **writing),
        "core/src/a.ts": "export const a = 1;\n",
    }
    (home / "node_modules/.tmp").mkdir()
    assert kills(before, {"src/tax.ts": NO_TAX}) == KILL
    assert workspace.git("status", "--porcelain") == ""
    assert not any((home / "node_modules/.tmp").iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        '{"references": ["core", {"path": 1}, {"path": "absent"}, {"path": "."}]}',
        tsconfig(paths={"@/*": "src/*", "x": [1]}, baseUrl=1, outDir=[]),
        tsconfig(quiet=True, showConfig=True, listFilesOnly=True, watch=True, help=True, version=True),
        tsconfig(quiet=True, pprofDir="profile", runExternalCode=True),
        '{"extends": "@absent/tsconfig", "compilerOptions": ',
    ],
    ids=["references", "wrong types", "modes", "native modes", "cut short"],
)
def test_broken_settings_are_neither_a_crash_nor_a_way_out(each_tsc, judge, settings):
    odd_imports = f'import a from "@/a";\nimport b from "./{"b" * 300}";\nimport c from "../../../..";\n'
    report = judge(
        SHOP, {"tsconfig.json": settings, "src/tax.ts": NO_TAX, "src/odd.ts": odd_imports, "package.json": "[]"}
    )
    assert "applyTax" in [found.name for found in report.findings] or "fix this first" in " ".join(report.notices)
