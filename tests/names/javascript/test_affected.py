"""Which files tsc is asked about. Asking about too many is slow, and asking about too few misses a break."""

import json
import shutil

import pytest

from spike_hooks.names.javascript.projects import Projects, affected_files
from spike_hooks.names.javascript.reading.interface import only_adds
from spike_hooks.names.javascript.resolver import open_resolvers
from spike_hooks.policy import Policy

OPTIONS = {"strict": True, "lib": ["es2022"], "types": [], "module": "esnext", "moduleResolution": "bundler"}
TSCONFIG = json.dumps({"compilerOptions": OPTIONS, "include": ["src"]})
CART = "export class Cart {\n  total(): number {\n    return 1;\n  }\n}\n"
MONOREPO = {
    ".gitignore": "dist/\nnode_modules\n",
    "package.json": '{"workspaces": ["core", "app", "other"]}',
    **{f"{name}/tsconfig.json": TSCONFIG for name in ("core", "app", "other")},
    "core/package.json": '{"name": "core", "types": "dist/index.d.ts"}',
    "core/src/index.ts": 'export * from "./cart";\n',
    "core/src/cart.ts": CART,
    "core/src/apart.ts": "export const apart = 1;\n",
    "app/package.json": '{"name": "app", "dependencies": {"core": "*"}}',
    "app/src/make.ts": 'import { Cart } from "core";\nexport const make = () => new Cart();\n',
    "app/src/main.ts": 'import { make } from "./make";\nmake().total();\n',
    "other/src/env.d.ts": "declare const BUILD: string;\n",
    "other/src/other.ts": "export const build = BUILD;\n",
}
CART_USERS = {"core": ["cart.ts", "index.ts"], "app": ["main.ts", "make.ts"]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"core/src/cart.ts": CART.replace("1", "2") + "export const more = 1;\n"}, {"core": ["cart.ts"]}),
        ({"core/src/cart.ts": CART.replace("total", "sum")}, CART_USERS),
        ({"core/src/cart.ts": None}, CART_USERS | {"core": ["index.ts"]}),
        ({"other/src/env.d.ts": "\n"}, {"other": ["env.d.ts", "other.ts"]}),
        ({"other/tsconfig.json": TSCONFIG.replace("es2022", "es5")}, {"other": ["env.d.ts", "other.ts"]}),
        ({"core/package.json": MONOREPO["core/package.json"].replace("{", '{"version": "2.0.0", ')}, {}),
        ({"core/build.ts": "export {};\n", "core/src/plain.js": ""}, {}),
    ],
    ids=["body and addition", "member", "deleted", "global", "settings", "version", "not included"],
)
def test_only_what_a_change_can_affect_is_checked(workspace, change, expected):
    workspace.commit(MONOREPO)
    workspace.commit(change)
    patch = workspace.patch()
    with open_resolvers(patch) as resolvers:
        old, new = (Projects(resolver, Policy()) for resolver in resolvers)
        owners = new.owners(affected_files(patch, old, new))
    names = {config.split("/")[0]: sorted(path.split("/")[-1] for path in paths) for config, paths in owners.items()}
    assert names == expected


@pytest.mark.parametrize(
    ("source", "old", "new", "is_harmless"),
    [
        ("export function f(): T { return 1; }", "1", "2", True),
        ("export const f = () => { log(1); return g() as T; };", "g()", "h()", True),
        ("export function f() { log(1); return { a }; }", "log(1)", "log(2)", True),
        ("export interface T { a: 1 }", "a: 1", "a: 1; b: 2", True),
        ("const unseen = 1;\nexport const a = 2;", "1", "[]", True),
        ("export interface T<out U> { a: 1 }", "a: 1", "a: 1; b: 2", True),
        ("export interface T<out U> { a: 1 }", "a:", "b:", False),
        ("export interface T { a: 1 }", "a:", "b:", False),
        ("export interface T { a: U }", "U", "U[]", False),
        ("export class T { a() {} }", "a()", "static a()", False),
        ("export function f() { const r = { a: 1 }; return r; }", "a:", "b:", False),
        ("export function f() { return { a: 1 }; }", "return", "if (x) return 1; return", False),
        ("interface Inner { a: 1 }\nexport type T = Inner;", "a:", "b:", False),
        ('import { U } from "./u";\nexport type T = U;', "./u", "./v", False),
        ("export function f() {}\nf.a = 1;", "f.a", "f.b", False),
        ("export namespace N { export const a = 1; }", "const a", "const b", False),
    ],
)
def test_what_other_files_can_see(source, old, new, is_harmless):
    assert only_adds("a.ts", source.encode(), source.replace(old, new).encode(), is_global=False) == is_harmless


@pytest.fixture
def linked(tsc, workspace):
    (workspace.root / "node_modules/core").symlink_to("../core")


def test_a_break_is_found_two_imports_away_in_another_project(linked, kills):
    assert kills(MONOREPO, {"core/src/cart.ts": CART.replace("total", "sum")}) == ["app/src/main.ts:2 total"]


def test_the_declarations_of_an_unchanged_package_are_built_once(linked, workspace, tmp_path, monkeypatch, judge):
    real = (workspace.root / "node_modules/.bin/tsc").resolve()
    shutil.rmtree(workspace.root / "node_modules/.bin")
    (workspace.root / "node_modules/typescript").unlink()
    (tmp_path / "tsc").write_text(f"#!/bin/sh\necho \"$2\" >> '{tmp_path}/runs'\nexec '{real}' \"$@\"\n")
    (tmp_path / "tsc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    main = MONOREPO["app/src/main.ts"]
    assert not any(judge(MONOREPO, {"app/src/main.ts": main + "make();\n"}))
    report = judge({}, {"app/src/main.ts": main + "make().ghost();\n"})
    assert "ghost (app/src/main.ts:3): the project relies on core/dist/cart.d.ts" in report.notices[0]
    assert (tmp_path / "runs").read_text().count("/core/") == 1


def test_a_part_of_a_project_never_decides_a_kill(each_tsc, workspace, kills):
    workspace.write({"node_modules/runner/index.d.ts": "export {};\ndeclare global { const given: 1; }\n"})
    before = {f"src/{name}.ts": "export {};\n" for name in "abcd"}
    before |= {"tsconfig.json": TSCONFIG, "src/setup.ts": 'import "runner";\n'}
    assert kills(before, {"src/a.ts": "export const a = given;\n"}) == []
    assert kills({}, {"src/a.ts": "#!/usr/bin/env node\nexport const a = ghost;\n"}) == ["src/a.ts:2 ghost"]


def test_a_missing_package_in_an_unaffected_file_still_explains_a_name(tsc, judge):
    before = {"tsconfig.json": TSCONFIG, "src/pad.ts": 'export * from "left-pad";\n'}
    report = judge(before, {"src/use.ts": 'import { pad } from "./pad";\n'})
    assert not report.findings
    assert "left-pad" in report.notices[0]


def test_an_unbuilt_package_in_an_unaffected_file_still_explains_a_name(linked, judge):
    before = {path: text for path, text in MONOREPO.items() if path != "core/tsconfig.json"}
    before["app/src/big.ts"] = 'import { Cart } from "core";\nexport class Big extends Cart {}\n'
    report = judge(before, {"app/src/use.ts": 'import { Big } from "./big";\nnew Big().total();\n'})
    assert not report.findings
    assert "it may come from core" in report.notices[0]
