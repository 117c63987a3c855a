"""Path classes and the detected test command."""

import pytest

from spike_hooks.policy import Policy
from spike_hooks.project import detect
from spike_hooks.project.paths import Folders, classify, kind_of

CLASSES = {
    "test": """tests/data/input.md tests/helpers.py conftest.py polls/tests.py club/contest_test.py testing/util.py
        pkg/test/test_a.py pkg/test/helpers.py pkg/test/__init__.py t/unit/test_b.py t/helper.py pytest.ini
        numpy/testing/tests/test_utils.py cart/total_test.go cart/testdata/a.json src/a.test.ts src/a.spec.jsx
        src/__tests__/a.js src/__snapshots__/a.snap packages/ui/test/setup.js cart/golden/total.txt""",
    "docs": "README.md CHANGES.rst LICENSE docs/conf.py docs/logo.png app/NOTES.md guides/setup.md .gitignore",
    "source": """club/contest.py django/test/client.py django/test/__init__.py numpy/testing/utils.py flask/testing.py
        requirements.txt CMakeLists.txt app/templates/mail.md app/prompts/system.md app/help.md app/__init__.py
        app/docs/views.py app/history.py news/models.py spec/openapi.yaml app/fixtures/users.json src/latest.ts""",
}
LAYOUT = Folders({path for paths in CLASSES.values() for path in paths.split()})


@pytest.mark.parametrize("expected", CLASSES)
def test_real_layouts(expected):
    assert [path for path in CLASSES[expected].split() if classify(path, Policy(), LAYOUT) != expected] == []


def test_the_policy_adds_and_excepts():
    policy = Policy(tests=("checks/", "!app/ab_test.py"), docs=("*.txt", "!PROMPT.md"))
    paths = ["checks/a.txt", "app/ab_test.py", "notes.txt", "PROMPT.md"]
    assert [classify(path, policy) for path in paths] == ["test", "source", "docs", "source"]


CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
NPM = '{"scripts": {"test": "vitest run"}}'
BACKEND = {"backend/pyproject.toml": "", "backend/tests/test_a.py": "def test_a(): pass"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": "def test_a(): pass"}, "python -m pytest -q"),
        ({"tests/test_a.py": CASE, "requirements-dev.txt": "pytest"}, "python -m pytest -q"),
        ({"tests/test_a.py": "def test_a(): pass", "uv.lock": ""}, "python -m pytest -q"),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python -m unittest"),
        ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests"),
        ({"polls/tests.py": CASE, "manage.py": ""}, "python manage.py test"),
        ({"package.json": NPM}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, ""),
        ({"go.mod": "", "a_test.go": "", "package.json": NPM}, "go test ./... && npm test"),
        ({"Makefile": "test: all\n\t./check\n", "package.json": "[]"}, "make test"),
        (BACKEND, "cd backend && python -m pytest -q"),
        (BACKEND | {"pyproject.toml": "[tool.pytest.ini_options]"}, "python -m pytest -q"),
        (BACKEND | {"package.json": NPM}, "(cd backend && python -m pytest -q) && npm test"),
        (BACKEND | {"package.json": NPM, "a.spec.ts": "'@playwright/test'"}, "cd backend && python -m pytest -q"),
        ({"my site/polls/tests.py": CASE, "my site/manage.py": ""}, "cd 'my site' && python manage.py test"),
        ({"tests/test_a.py": "def test_a(): pass", "tests/requirements.txt": ""}, "python -m pytest -q"),
        ({"web/package.json": NPM, "web/a.test.js": ""}, "cd web && npm test"),
        ({"api/go.mod": "", "api/a_test.go": ""}, "cd api && go test ./..."),
        ({"app.py": "", "vendor/lib/test_a.py": ""}, ""),
    ],
)
def test_detected_command(workspace, files, command):
    workspace.commit(files)
    repo = workspace.repo()
    assert detect.test_command(repo, repo.tree_of("HEAD"), Policy()) == command
    assert detect.test_command(repo, repo.tree_of("HEAD"), Policy(test="tox")) == "tox"


def test_init_asks_what_the_tree_leaves_open(workspace):
    workspace.commit(BACKEND | {"backend/alembic.ini": "", "web/package.json": NPM, "web/a.test.js": ""})
    installed = workspace.json("init")
    assert installed["test"] == "cd backend && python -m pytest -q"
    front_end, database, _ = installed["questions"]
    assert "`cd web && npm test`" in front_end
    assert 'test = "cd backend && alembic upgrade head && python -m pytest -q"' in database


KINDS = {
    "checks": """.github/workflows/ci.yml .gitlab-ci.yml ruff.toml .flake8 mypy.ini .coveragerc web/eslint.config.mjs
        .eslintrc.json tsconfig.build.json .golangci.yml .pre-commit-config.yaml .husky/pre-commit docs/CODEOWNERS
        .claude/settings.json pyrightconfig.json codecov.yml""",
    "dependency": "pyproject.toml docs/requirements.txt uv.lock web/package.json pnpm-lock.yaml go.sum Cargo.toml",
    "agent-rules": """AGENTS.md app/CLAUDE.md .cursor/rules/a.mdc .cursorrules .github/copilot-instructions.md
        .claude/skills/a/SKILL.md .claude/commands/a.md .github/instructions/a.instructions.md""",
    "prose": "README.md LICENSE CHANGES.rst docs/a.txt docs/logo.png docs/agents.md changes/12.bugfix .changeset/a.md",
    None: """docs/conf.py docs/build.sh docs/Makefile docs/app.js mkdocs.yml .gitignore app/prompts/system.md
        app/black.py app/coverage.py tests/data/input.md app/fixtures/package.json CMakeLists.txt""",
}


@pytest.mark.parametrize("expected", KINDS)
def test_the_kind_of_a_file(expected):
    assert [path for path in KINDS[expected].split() if kind_of(path) != expected] == []


def test_a_name_alone_makes_no_test():
    folders = Folders((), {"app/ab_test.py": b"def split(): ...", "app/cart_test.py": b"def test_a(): ..."}.get)
    assert [classify(f"app/{name}_test.py", Policy(), folders) for name in ("ab", "cart")] == ["source", "test"]
