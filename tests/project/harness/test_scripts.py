import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spike_hooks.git.repo import Repo
from spike_hooks.project.trace import read_shell

RUN = "#!/bin/sh\npytest\n"
MAKEFILE = """\
RUNNER := scripts/run.sh
include rules.mk
all: release
test: prepare
\t@$(RUNNER) -q
prepare: ; $(MAKE) -C sub
release:
\tscripts/release.sh
"""
TREE = {
    "scripts/run.sh": RUN,
    "scripts/outer.sh": '#!/bin/bash\nHERE="$(dirname "$0")"\n. "$HERE/env.sh"\nbin/greet x\nexec "$HERE/run.sh"\n',
    "scripts/env.sh": "export A=1\n",
    "scripts/release.sh": "#!/bin/sh\n",
    "scripts/loop.sh": "sh scripts/loop.sh; pytest\n",
    "scripts/run.py": "import app.core, launch\nlaunch.go()\n",
    "scripts/launch.py": "import pytest\ndef go(): pytest.main()\n",
    "my scripts/é.sh": RUN,
    "bin/greet": "#!/bin/sh\necho hello\n",
    "localrunner.py": "",
    "app/__init__.py": "",
    "app/core.py": "if 'pytest' in sys.modules: ...\n",
    "documented.py": "'>>> 1'\ndoctest.testmod()\n",
    "tests/test_a.py": "import unittest\ndef test_a(): ...\nunittest.main()\n",
    "tests/test_cli.sh": "scripts/release.sh\n",
    "tests/runtests.py": "",
    "tests/suite.sh": 'for each in tests/test_*.sh; do sh "$each"; done\n',
    "here.sh": "cat <<END\ndon't\nEND\npython -m app.check\nscripts/run.sh 'x'\n",
    "app/check.py": "",
    "arguments.txt": "",
    "quoted.sh": "echo $'it\\'s'\nscripts/run.sh\necho 'done'\n",
    "captured.sh": "a=$(bin/greet); b=$(scripts/run.sh)\n",
    "rooted.sh": 'T=$(cd "$(dirname "${BASH_SOURCE[0]}")/sub/.." && pwd)\nRUN=("$T/scripts/run.sh" -q)\n"${RUN[@]}"',
    "each.sh": 'for step in scripts/env.sh scripts/run.sh; do sh "$step" app/core.py; done\n',
    "pattern.mk": "test: test-run\ntest-%:\n\tscripts/$*.sh\nrelease:\n\tscripts/release.sh\n",
    "macro.mk": "go = scripts/run.sh $1\ntest:\n\t$(call go,app/core.py)\nrelease:\n\tscripts/release.sh\n",
    "test.sh": "bin/greet | grep hello\n",
    "test_cli.sh": "bin/greet | grep hello\n",
    "Makefile": MAKEFILE,
    "rules.mk": "",
    "sub/Makefile": "all:\n",
    "sub/other.mk": "all:\n\t../scripts/run.sh\n",
    "noxfile.py": "",
    "setup.py": "",
    "package.json": '{"scripts": {"test": "node scripts/test.js", "release": "scripts/release.sh"}}',
    "scripts/test.js": "",
}
RUNS = {
    "./scripts/run.sh": ["scripts/run.sh"],
    "sh scripts/run.sh > bin/greet 2>&1": ["scripts/run.sh"],
    "bash -euo pipefail scripts/run.sh": ["scripts/run.sh"],
    "bash -lc 'cd scripts && ./run.sh'": ["scripts/run.sh"],
    "A=1 env -u B C='x y' timeout 60 scripts/run.sh": ["scripts/run.sh"],
    "(cd sub && true); scripts/run.sh # scripts/release.sh": ["scripts/run.sh"],
    '"my scripts/é.sh"': ["my scripts/é.sh"],
    "scripts/outer.sh": ["scripts/env.sh", "scripts/outer.sh", "scripts/run.sh"],
    "sh scripts/loop.sh": ["scripts/loop.sh"],
    "python3.12 -W error scripts/run.py": ["scripts/launch.py", "scripts/run.py"],
    "uv run --with x scripts/run.py": ["scripts/launch.py", "scripts/run.py"],
    "poetry run python -m localrunner app/core.py": ["localrunner.py"],
    "${PYTHON:-python} tests/runtests.py": ["tests/runtests.py"],
    "./test.sh | grep -q ok": ["test.sh"],
    "sh tests/suite.sh": ["tests/suite.sh"],
    "sh < here.sh": ["here.sh", "scripts/run.sh"],
    "sh quoted.sh": ["quoted.sh", "scripts/run.sh"],
    "sh captured.sh": ["captured.sh", "scripts/run.sh"],
    "bash rooted.sh": ["rooted.sh", "scripts/run.sh"],
    "sh each.sh": ["each.sh", "scripts/env.sh", "scripts/run.sh"],
    "make -f pattern.mk": ["pattern.mk", "scripts/run.sh"],
    "make -f macro.mk test": ["macro.mk", "scripts/release.sh", "scripts/run.sh"],
    "pytest @arguments.txt": ["arguments.txt"],
    "make -j 2 test": ["Makefile", "rules.mk", "scripts/run.sh", "sub/Makefile"],
    "cd sub && make -f other.mk": ["scripts/run.sh", "sub/other.mk"],
    "nox -s tests": ["noxfile.py"],
    "python -m nox": ["noxfile.py"],
    "npm test": ["scripts/test.js"],
    "pytest --cov app --doctest-modules app/core.py tests/test_a.py": [],
    "python -m unittest tests.test_a": [],
    "python -m doctest app/core.py": [],
    "python tests/test_a.py": [],
    "python documented.py": [],
    "sh tests/test_cli.sh": [],
    "sh test_cli.sh": [],
    "bin/greet | diff - expected.txt": [],
    "python setup.py test": [],
    "/usr/bin/python ../outside.py 'unclosed": [],
}


@pytest.mark.parametrize(("test", "expected"), RUNS.items())
def test_of_all_files_only_those_that_the_command_runs(edited, test, expected):
    assert edited(TREE, {path: f"{text} \n" for path, text in TREE.items()}, test) == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"Makefile": None}, ["Makefile"]),
        ({"GNUmakefile": "test:\n"}, ["GNUmakefile"]),
        ({"rules.mk": None}, ["rules.mk"]),
    ],
)
def test_no_makefile_escapes_by_coming_or_going(edited, after, expected):
    assert edited(TREE, after, "make test") == expected


def test_a_script_is_followed_through_a_link(workspace, edited):
    (workspace.root / "check").symlink_to("scripts/run.sh")
    assert edited(TREE, {"scripts/run.sh": "true\n"}, "./check") == ["scripts/run.sh"]


TOX = """\
[tox]
envlist = py311
[testenv]
deps = pytest==8
commands = sh {toxinidir}/scripts/run.sh {posargs}
[testenv:docs]
commands = sphinx-build
"""


@pytest.mark.parametrize(
    ("test", "after", "expected"),
    [
        ("tox", {"tox.ini": TOX.replace("sh {", "- sh {")}, ["tox.ini:testenv.commands"]),
        ("tox", {"tox.ini": TOX.replace("py311", "")}, ["tox.ini:tox.envlist"]),
        ("tox", {"scripts/run.sh": ""}, ["scripts/run.sh"]),
        ("tox", {"tox.ini": TOX.replace("==8", "==9").replace("sphinx-build", "mkdocs")}, []),
        ("tox -e docs", {"tox.ini": TOX.replace("sphinx-build", "true")}, ["tox.ini:testenv:docs.commands"]),
        ("pytest", {"tox.ini": ""}, []),
    ],
)
def test_tox(edited, test, after, expected):
    assert edited({"tox.ini": TOX, "scripts/run.sh": RUN}, after, test) == expected


@pytest.mark.parametrize(
    ("test", "table", "key"),
    [
        ("hatch run test", "tool.hatch.envs.default.scripts", "test"),
        ("pdm run test", "tool.pdm.scripts", "test"),
        ("uv run poe test", "tool.poe.tasks", "test"),
    ],
)
def test_a_task_in_pyproject(edited, test, table, key):
    before, after = (
        {"pyproject.toml": f'[{table}]\n{key} = "{line}"\ndocs = "{line}"\n'} for line in ("pytest", "true")
    )
    assert edited(before, after, test) == [f"pyproject.toml:{table}.{key}"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*"$(){}'\"`\\;&|<>#= \n-", "cd ", "env ", "uv run ", "a", "-m ", "2"])).map("".join))
def test_any_shell_text_is_read_alike_cold_and_warm(workspace, text):
    repo = Repo(workspace.root, workspace.root / ".git", workspace.root / ".git", {})
    assert read_shell(repo, text, "") == read_shell(repo, text, "")
