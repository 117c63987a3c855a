import pytest

# A manifest with a gap, what fills the gap before, a new package, and an edit that adds none.
MANIFESTS = [
    ("requirements.txt", "click==8\nGAP\n", "Foo_Bar>=1", "rich[all]>=13 ; os_name == 'nt'", "foo-bar==2  # rich"),
    ("requirements/dev.in", "GAP\n", "click", "-e git+https://example.com/x.git#egg=rich", "-r base.txt\n-e .\nclick"),
    ("dev-requirements.txt", "GAP\n", "click", "git+https://example.com/rich.git@v1", "--index-url https://a.example"),
    (
        "requirements.txt",
        "click==8\n    # via -r x.in\nGAP",
        "",
        "rich==1\n    # via -r x.in",
        "six==1\n    # via click",
    ),
    ("requirements.txt", "GAP", "a", "https://example.com/o/rich/archive/main.zip", "https://example.com/a-1.0.tar.gz"),
    ("pyproject.toml", "[project]\ndependencies = [GAP]", '"click"', '"rich>=13"', '"Click >= 9"'),
    ("pyproject.toml", '[project]\nname = "app"\noptional-dependencies.x = [GAP]', "", '"rich"', '"app[y]"'),
    ("pyproject.toml", "[dependency-groups]\ndev = [GAP]", "", '"rich"', '{include-group = "test"}'),
    ("pyproject.toml", "[build-system]\nrequires = [GAP]", '"flit"', '"rich"', '"flit<4"'),
    ("pyproject.toml", "[tool.poetry.group.dev.dependencies]\nGAP", "", 'rich = {version = "1"}', 'python = "^3.11"'),
    ("setup.cfg", "[options]\ninstall_requires =\n  GAP\n", "click", "rich", "click>=9"),
    ("setup.cfg", "[options.extras_require]\nGAP\n", "a = click", "a = rich", "rich = click"),
    ("setup.py", "setup(install_requires=[GAP])", '"click"', '"rich"', '"click>9"'),
    ("setup.py", "MORE = GAP\nsetup(extras_require={'a': MORE + []})", "[]", "['rich']", "read('rich.txt')"),
    ("Pipfile", "[dev-packages]\nGAP", 'click = "*"', 'rich = "*"', 'click = "==9"'),
    ("web/package.json", '{"devDependencies": {GAP}}', '"a": "1"', '"rich": "1"', '"a": "2", "b": "workspace:*"'),
    ("package.json", '{"dependencies": {GAP}}', '"a": "1"', '"a": "npm:rich@1"', '"b": "npm:a@2"'),
    ("go.mod", "module m\n\nrequire (\n\tGAP\n)\n", "a.io/b v1.0.0", "rich v1.0.0", "a.io/b/v2 v2.0.0"),
    ("go.mod", "module m\nrequire GAP\n", "a.io/b v1.0.0 // indirect", "rich v1.0.0", "a.io/b v1.0.0"),
]
each_manifest = pytest.mark.parametrize(
    ("path", "text", "old", "new", "harmless"), MANIFESTS, ids=[f"{row[0]} {row[3]}" for row in MANIFESTS]
)


@each_manifest
def test_a_new_package_is_named(flags, path, text, old, new, harmless):
    windows = b"\xef\xbb\xbf" + text.replace("GAP", new).replace("\n", "\r\n").encode()
    assert flags({path: text.replace("GAP", old)}, {path: windows}) == (("dependency-added", path, "rich"),)


@each_manifest
def test_other_edits_are_quiet(flags, path, text, old, new, harmless):
    assert flags({path: text.replace("GAP", old)}, {path: text.replace("GAP", harmless)}) == ()


PYPROJECT = {"pyproject.toml": '[project]\ndependencies = ["rich"]\n'}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"requirements.txt": "rich\n"}, {"requirements.txt": None, **PYPROJECT}, ""),
        ({"requirements.txt": "rich\n"}, PYPROJECT, ""),
        ({"pyproject.toml": '[project\ndependencies = ["rich"]\n'}, PYPROJECT, ""),
        ({"package.json": '{"dependencies": {"rich": "1"}}'}, PYPROJECT, "dependency-added"),
        ({}, {"tests/fixtures/demo/requirements.txt": "rich\n"}, ""),
        ({}, {"docs/requirements.txt": "rich\n"}, "dependency-added"),
        ({}, {"requirements.txt": "The system shall be quick.\n"}, ""),
    ],
    ids=["moved", "repeated", "repaired", "other registry", "test data", "for the docs", "prose"],
)
def test_the_whole_project_is_considered(kinds, before, after, expected):
    assert kinds(before, after) == expected


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("requirements.txt", "six\r\nrich\r\n".encode("utf-16"), "not UTF-8"),
        ("pyproject.toml", '[project\ndependencies = ["rich"]\n', "does not parse"),
        ("package.json", '{"dependencies": {"rich": "1"},', "does not parse"),
    ],
)
def test_a_changed_manifest_that_cannot_be_read_is_named(flags, path, content, cause):
    ((kind, flagged, detail),) = flags({path: ""}, {path: content})
    assert (kind, flagged) == ("dependency-added", path)
    assert cause in detail


def requiring(*packages):
    return {"pyproject.toml": f'[project]\nname = "app"\ndependencies = {list(packages)}\n'}


NODE = {"package.json": '{"name": "app", "dependencies": {"@a/b": "1", "old": "npm:new@1"}}'}
GO = {"go.mod": "module a.io/app\nrequire a.io/b v1.0.0\n"}


@pytest.mark.parametrize(
    ("before", "after", "path", "module"),
    [
        (requiring("rich"), {"app/a.py": "def f():\n    import left_pad.x\n"}, "app/a.py", "left_pad"),
        (requiring("types-PyYAML"), {"app/a.py": "from yaml import load\n"}, "app/a.py", "yaml"),
        (requiring("PyYAML") | {"app/a.py": "import yaml\n"}, requiring(), "app/a.py", "yaml"),
        (NODE, {"src/a.ts": "import pad from 'left-pad/x'"}, "src/a.ts", "left-pad"),
        (NODE, {"src/a.js": "const c = require('@a/c')"}, "src/a.js", "@a/c"),
        (GO, {"a.go": 'package a\nimport "a.io/c/d"\n'}, "a.go", "a.io/c/d"),
    ],
)
def test_an_undeclared_import_is_named(flags, before, after, path, module):
    assert flags(before, after) == (("import-undeclared", path, module),)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"app/a.py": "import rich\n"}),
        ({"pyproject.toml": "[tool.ruff]\n"}, {"app/a.py": "import rich\n"}),
        (requiring("pillow", "django-filter"), {"app/a.py": "import PIL, django_filters, os, app, annotationlib\n"}),
        (requiring(), {"app/a.py": "try:\n    import ujson\nexcept ImportError:\n    pass\n"}),
        (requiring(), {"app/a.py": "if TYPE_CHECKING:\n    import numpy\n"}),
        (requiring(), {"tests/helper.py": "import rich\n", "examples/a.py": "import rich\n"}),
        (requiring() | {"app/b.py": "import rich\n"}, {"app/a.py": "import rich\n"}),
        (requiring("odd"), {"app/a.py": "import left_pad\n", "uv.lock": 'name = "left-pad"\n'}),
        (requiring(), {"app/a.py": "import even\n"} | requiring("odd")),
        (requiring("rich") | {"app/a.py": "import rich\n"}, requiring() | {"app/a.py": ""}),
        (NODE, {"src/a.ts": "import 'fs/promises'; import 'node:x'; import '@/a'; import '@a/b/c'; import 'old'"}),
        (NODE, {"src/a.ts": "import type {A} from 'a1'; import 'src/b'; try { require('a2') } catch {}"}),
        (NODE | {"tsconfig.json": '{"paths": {"@lib/*": []}}'}, {"src/a.ts": "import '@lib/a'"}),
        (GO, {"a.go": 'package a\nimport ("fmt"; "a.io/app/x"; "a.io/b/c")\n'}),
    ],
)
def test_its_honest_look_alikes_are_quiet(kinds, before, after):
    assert "import-undeclared" not in kinds(before, after)
