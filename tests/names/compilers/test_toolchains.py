"""When a compiler runs, which one, and what happens without one."""

import json
import os
import shutil

import pytest

from spike_hooks.errors import SpikeError
from spike_hooks.gate.names import check_names
from spike_hooks.names import NameReport
from spike_hooks.policy import Policy

TSCONFIG = {"compilerOptions": {"lib": ["es5"], "types": []}}
PROJECTS = {
    "tsc": {"tsconfig.json": json.dumps(TSCONFIG), "a.ts": "export {};\n"},
    "go": {"go.mod": "module shop\n\ngo 1.19\n", "a.go": "package a\n"},
}
BREAKS = {"tsc": {"a.ts": "ghost();\n"}, "go": {"a.go": "package a\nvar _ = ghost\n"}}
each_language = pytest.mark.parametrize("language", PROJECTS)


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """A PATH with git and no compiler."""
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bare"))


@pytest.fixture
def wrap_compiler(request, language, workspace, tmp_path, monkeypatch):
    """Put the real compiler on PATH, behind a line of shell that runs before each check."""

    def wrap(line):
        request.getfixturevalue(language)
        real = shutil.which("go")
        if language == "tsc":
            real = (workspace.root / "node_modules/.bin/tsc").resolve()
            shutil.rmtree(workspace.root / "node_modules")
        # The checker asks go where its own program is.
        answer = f"""[ "$1" = env ] && {{ '{real}' "$@" | sed 's|"GOROOT": .*|"GOROOT": "{tmp_path}",|'; exit; }}"""
        check = f'case "$1" in list|--project) {line};; esac'
        write_program(tmp_path / "bin" / language, f"{answer}\n{check}\nexec '{real}' \"$@\"")
        monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")

    return wrap


@each_language
@pytest.mark.usefixtures("bare_path")
def test_a_missing_compiler_is_a_notice(judge, language):
    report = judge(PROJECTS[language], BREAKS[language])
    assert not report.findings
    assert report.notices[0].startswith(f"{language} checked no names: there is no")
    assert "install" in report.notices[0]


@each_language
@pytest.mark.usefixtures("bare_path")
def test_a_missing_compiler_that_the_policy_names_is_an_error(judge, language):
    with pytest.raises(SpikeError, match=f"asks for {language}, but there is no"):
        judge(PROJECTS[language], BREAKS[language], f"names.checkers = ['{language}']")


@pytest.mark.usefixtures("bare_path")
def test_a_file_that_no_checker_covers_gets_a_notice_once(workspace, judge):
    first = judge({"app.py": ""}, {"site.js": "ghost();\n", "tool.go": "package main\n", "a.rs": "", "b.rs": ""})
    assert [notice.partition(",")[0] for notice in first.notices] == [
        "no checker covers tool.go",
        "no checker covers a.rs",
    ]
    assert check_names([workspace.patch()], Policy()) == first
    later = judge(
        {}, {"c.rs": "", "tool.go": "package tool\n", "Main.java": "", "lib/x.rb": ""}, "names.exclude = ['lib/']"
    )
    assert [notice.partition(",")[0] for notice in later.notices] == ["no checker covers Main.java"]


@each_language
@pytest.mark.usefixtures("bare_path")
def test_a_patch_in_another_language_needs_no_compiler(judge, language):
    assert judge(PROJECTS[language], {"app.py": "x = 1\n"}) == NameReport()


@each_language
def test_a_timeout_is_a_notice(wrap_compiler, judge, language):
    wrap_compiler("sleep 60")
    report = judge(PROJECTS[language], BREAKS[language], "timeout = 3")
    assert report.notices == (f"{language} checked no names: it ran for over 3 s; raise `timeout` in .spike.toml",)


@each_language
def test_a_compiler_that_crashes_is_a_notice(wrap_compiler, judge, language):
    wrap_compiler("echo 'out of memory' >&2; exit 134")
    assert "out of memory" in judge(PROJECTS[language], BREAKS[language]).notices[0]


@each_language
def test_each_tree_is_compiled_once_and_without_gits_variables(wrap_compiler, workspace, tmp_path, language):
    runs = tmp_path / "runs"
    wrap_compiler(f"echo \"run $GIT_DIR$GIT_INDEX_FILE\" >> '{runs}'")
    base = workspace.commit(PROJECTS[language])
    workspace.stage(BREAKS[language])
    hook = {"GIT_DIR": str(workspace.root / ".git"), "GIT_INDEX_FILE": ".git/index"}
    for _ in range(2):
        assert workspace.json("check", "--base", base, env=hook)["findings"][0]["name"] == "ghost"
    # A TypeScript file that lacks the name cannot have had the error, so tsc is not asked about the base.
    assert runs.read_text() == "run \n" * {"tsc": 1, "go": 2}[language]


def test_installing_a_package_renews_the_answer(tsc, workspace, judge):
    assert judge(PROJECTS["tsc"], {"a.ts": 'import { ghost } from "lib";\n'}).findings == ()
    workspace.write({"node_modules/lib/index.d.ts": "export {};\n"})
    assert workspace.json("check", "--base", "HEAD^", "--head", "HEAD")["findings"][0]["name"] == "ghost"


def test_a_committed_tsc_is_never_run(tsc, workspace, tmp_path, monkeypatch, judge):
    shutil.rmtree(workspace.root / "node_modules")
    write_program(workspace.root / "node_modules/.bin/tsc", f"touch '{tmp_path}/ran'")
    workspace.git("add", "--force", "node_modules")
    monkeypatch.setenv("PATH", f"{workspace.root}/node_modules/.bin:node_modules/.bin:{os.environ['PATH']}")
    report = judge(PROJECTS["tsc"], BREAKS["tsc"])
    assert report.findings or "git tracks files in node_modules" in report.notices[0]
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("go", "tsc")
def test_vet_without_running_runs_nothing_of_the_branch(workspace, tmp_path):
    mark = tmp_path / "ran"
    workspace.commit(PROJECTS["go"] | PROJECTS["tsc"])
    workspace.git("switch", "-qc", "agent")
    for program in ("node_modules/.bin/tool", "tools/node", "tools/go", "tools/pkg-config", "tools/gcc"):
        write_program(workspace.root / program, f"touch '{mark}'")
    write_program(workspace.root / "web/node_modules/typescript/bin/tsc", f"touch '{mark}'")
    workspace.git("add", "--force", "web")
    plugins = {"compilerOptions": TSCONFIG["compilerOptions"] | {"plugins": [{"name": "./plugin.js"}]}}
    branch = BREAKS["go"] | BREAKS["tsc"]
    branch |= {
        "web/tsconfig.json": json.dumps(plugins),
        "web/plugin.js": f"require('fs').writeFileSync('{mark}', '')",
        "web/b.ts": "export {};\n",
        "native/c.go": 'package native\n\n// #cgo pkg-config: absent\nimport "C"\n\n//go:generate tools/go\n',
        "b/b_test.go": f'package b\n\nimport "os"\n\nfunc init() {{ os.WriteFile("{mark}", nil, 0o600) }}\n',
        "other/go.mod": "module other\n\ngo 1.19\n\ntoolchain go1.999.0\n",
    }
    workspace.commit(branch)
    workspace.git("switch", "-q", "main")
    hostile = {"PATH": f"tools{os.pathsep}{os.environ['PATH']}", "CGO_ENABLED": "1", "GOTOOLCHAIN": "auto"}
    (result,) = workspace.json("vet", "agent", "--base", "main", "--no-run", env=hostile)["branches"]
    assert {found["path"] for found in result["findings"] if found["check"] == "names"} == {"a.go", "a.ts"}
    assert not mark.exists()
