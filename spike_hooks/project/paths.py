"""Which paths are tests, which are documentation, and which are source."""

import re
from collections.abc import Callable, Collection
from functools import cache, cached_property
from typing import Literal

from spike_hooks.invocation import AGENTS
from spike_hooks.model import PathClass
from spike_hooks.policy import Policy, path_matcher
from spike_hooks.syntax.languages import LANGUAGES, language_of

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

# What no language of the table speaks for.
_OTHER_NAMES = {
    "TEST_MODULE": r"(test_[^/]*|[^/]*_tests?)\.sh|[^/]*(\.(bats|feature)|_spec\.(rb|lua|cr)|_test\.(cc|cpp))",
    "LOCK_FILE": r"(Cargo|Gemfile|composer|flake)\.lock|Cargo\.toml|Gemfile|composer\.json|pom\.xml|\.gitmodules",
    "TEST_SUPPORT": r"run[-_]?tests?(\.[^/]*)?|test-(setup|utils?|helpers?)\.[^/]*|[^/]*\.approved\.[^/]*",
}
_TEST_HELPER = r"(tests?|test_(utils?|helpers?|base|common|support|data|fixtures|settings|config))\.\w+"
_TEST_FOLDER = (
    r"tests|__(tests?|snapshots|mocks|fixtures)__|test[-_]?(data|suite|utils?|helpers?|fixtures|cases)"
    r"|(unit|integration|functional|acceptance|regression|e2e)[-_]?tests|.*_tests|(.*\.\w*)?Tests"
)
_TOP_TEST_FOLDER = r"test|testing|e2e|cypress|harness|fixtures|snapshots|goldens?|cassettes"
# These hold tests in some projects, and shipped code in others (django/test, numpy/testing).
_DOUBTFUL_FOLDERS = ("test", "testing", "spec", "specs", "e2e", "t")
_DATA_FOLDERS = ("fixtures", "snapshots", "golden", "cassettes")

_PROSE = r".*\.(md|mdx|markdown|rst|adoc|asciidoc)"
_WELL_KNOWN_DOC = (
    r"(?i)(readme|change(s|log)|history|news|release[-_]?notes|licen[cs]e|copying|notice|authors|contribut(ing|ors)"
    r"|maintainers|code[-_]of[-_]conduct|security|todo|citation|codeowners)([-_.][\w-]+)?\.(md|rst|txt|adoc|cff)"
)
_BARE_DOC = r"README|CHANGE(S|LOG)|HISTORY|NEWS|LICEN[CS]E(-\w+)?|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|TODO|CODEOWNERS"
_TOP_DOCS_FOLDER = r"docs?|documentation|man|changelog(\.d)?|changes|news|newsfragments|\.changeset|LICENSES"
_RESOURCE_FOLDER = r"templates?|prompts?|resources|assets|static|data|locales?|skills"
# No test can guard these, so they count with the documentation.
_HOUSEKEEPING = (
    r"(.*/)?\.(gitignore|gitkeep|editorconfig|mailmap)|\.github/.*\.(ya?ml|md)|\.(vscode|idea)/.*|mkdocs\.ya?ml"
    r"|\.(spike\.toml|git-blame-ignore-revs|(pre-commit-config|readthedocs|gitlab-ci)\.ya?ml)"
    r"|\.(husky|githooks)/.*|\.?lefthook(-local)?\.\w+"
)

# The tools whose settings judge code, by the word with which their files and tables begin.
CHECKERS = (
    r"ruff|flake8|pylint|pycodestyle|pydocstyle|isort|black|bandit|mypy|(based)?pyright|pyrefly|ty\b|coverage|codecov"
    r"|importlinter|codespell|eslint|oxlint|biome|prettier|stylelint|markdownlint|yamllint|commitlint|lint-?staged"
    r"|shellcheck|hadolint|knip|nyc|c8\b|golangci|staticcheck|semgrep|sonar-project|gitleaks"
)
_CHECKS = (
    r"\.(github/(workflows|actions)|circleci|buildkite|woodpecker|gitlab|ci|husky|githooks)/.*|(.*/)?("
    rf"\.({CHECKERS})[^/]*|({CHECKERS})(rc|config)?(\.config\.\w+|\.(toml|ini|cfg|conf|jsonc?|ya?ml|properties))?"
    r"|[tj]sconfig[^/]*\.json|CODEOWNERS|Jenkinsfile|\.spike\.toml|prek\.toml|\.?lefthook(-local)?\.\w+"
    r"|\.?(pre-commit-config|gitlab-ci|travis|appveyor|drone|cirrus|azure-pipelines|bitbucket-pipelines)\.ya?ml)"
)
_AGENT_RULES = (
    r"(.*/)?((AGENTS?|CLAUDE|GEMINI|QWEN)(\.\w+)?\.md|(SKILL|WARP|CONVENTIONS|copilot-instructions)\.md|\.mcp\.json"
    r"|\.(cursor|windsurf|cline|roo)?rules(/.*)?|\.aider[^/]*|[^/]*\.(instructions|prompt|agent|chatmode)\.md"
    r"|\.(claude|codex|cursor|gemini|agents?|windsurf|continue|kiro|roo|junie|amazonq|opencode)/.*"
    r"|\.github/(instructions|prompts|agents|skills|chatmodes)/.*)"
)
_DOCS_MATTER = r".*\.(txt|png|jpe?g|gif|webp|svg|ico|\d)|.*/\d+\.[a-z]+"  # the last is a changelog fragment


class Folders:
    """What the paths of a tree say about its folders. `read` gives a file's content, or None if it is not at hand."""

    def __init__(self, files: Collection[str], read: Callable[[str], bytes | None] = lambda _path: None) -> None:
        self._files = files
        self.read = read

    def is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._files

    def has_tests_in(self, folder: str) -> bool:
        return folder in self._test_folders

    def has_tests_below(self, folder: str) -> bool:
        """Tests in a `tests` folder of its own do not count: those are the tests of this folder."""
        prefix = f"{folder}/"
        below = (f"{found}/" for found in self._test_folders)
        return any(found.startswith(prefix) and "/tests/" not in found[len(folder) :] for found in below)

    @cached_property
    def _test_folders(self) -> set[str]:
        return {path.rpartition("/")[0] for path in self._files if is_test_module(path)}


@cache
def names_pattern(*kinds: str) -> re.Pattern[str]:
    """Finds the paths that any language lists under one of `kinds`, such as MANIFEST."""
    listed = [getattr(language, kind) for kind in kinds for language in LANGUAGES]
    return re.compile(rf"(^|/)({'|'.join([*listed, *filter(None, map(_OTHER_NAMES.get, kinds))])})\Z")


def is_test_module(path: str) -> bool:
    """Whether a runner would look for tests in this file, as opposed to helpers or data."""
    return bool(names_pattern("TEST_MODULE").match(path.rpartition("/")[2]))


def classify(path: str, policy: Policy, layout: Folders | None = None) -> PathClass:
    """The policy's lists come first, `!pattern` included. A `layout` settles folders whose name leaves a doubt."""
    if path_matcher(policy.tests)(path):
        return "test"
    if path_matcher(policy.docs)(path):
        return "docs"
    if _is_test(path, layout) and not _is_excepted(path, policy.tests):
        return "test"
    if _is_docs(path, layout) and not _is_excepted(path, policy.docs):
        return "docs"
    return "source"


def kind_of(path: str, layout: Folders | None = None) -> Literal["checks", "dependency", "agent-rules", "prose"] | None:
    """What a file is to a reviewer, if it is neither code nor a test."""
    *folders, name = path.split("/")
    if any(re.fullmatch(rf"{_TEST_FOLDER}|fixtures", folder) for folder in folders[1:]):
        return None  # data for tests, whatever it looks like
    if re.fullmatch(_CHECKS, path) or _is_agent_settings(path):
        return "checks"
    if re.fullmatch(_AGENT_RULES, path):
        return "agent-rules"
    if names_pattern("MANIFEST", "LOCK_FILE").search(path):
        return "dependency"
    is_text = any(re.fullmatch(pattern, name) for pattern in (_PROSE, _WELL_KNOWN_DOC, _BARE_DOC))
    is_matter = re.fullmatch(_DOCS_MATTER, path) and name != "CMakeLists.txt" and not language_of(path)
    return "prose" if (is_text or is_matter) and classify(path, Policy(), layout) == "docs" else None


def _is_agent_settings(path: str) -> bool:
    return any(path == agent.settings_file for agent in AGENTS.values())


def _is_excepted(path: str, patterns: tuple[str, ...]) -> bool:
    return path_matcher(tuple(pattern[1:] for pattern in patterns if pattern.startswith("!")))(path)


def _is_test(path: str, layout: Folders | None) -> bool:
    *folders, name = path.split("/")
    # The runner's own settings stay with the tests: a run that fails for want of them proves nothing.
    if names_pattern("TEST_SUPPORT").match(name) or (is_test_module(name) and not _tests_nothing(path, layout)):
        return True
    if folders and re.fullmatch(_TOP_TEST_FOLDER, folders[0]):
        return True
    return any(_is_test_folder("/".join(folders[: depth + 1]), name, layout) for depth in range(len(folders)))


def _tests_nothing(path: str, layout: Folders | None) -> bool:
    """As `app/ab_test.py`, which only sounds like a test."""
    language = language_of(path)
    if not (layout and language and language.TEST_CODE) or re.fullmatch(_TEST_HELPER, path.rpartition("/")[2]):
        return False
    content = layout.read(path)
    return content is not None and not re.search(language.TEST_CODE.encode(), content)


def _is_test_folder(folder: str, file_name: str, layout: Folders | None) -> bool:
    parent, _, name = folder.rpartition("/")
    if re.fullmatch(_TEST_FOLDER, name):
        return True
    if layout is None:
        return name == "test" and not file_name.endswith(".py")
    if name in _DOUBTFUL_FOLDERS:
        return layout.has_tests_below(folder) or (name == "test" and not layout.is_package(folder))
    return name in _DATA_FOLDERS and layout.has_tests_in(parent) and not layout.is_package(folder)


def _is_docs(path: str, layout: Folders | None) -> bool:
    *folders, name = path.split("/")
    if re.fullmatch(_HOUSEKEEPING, path) or _is_agent_settings(path):
        return True
    if folders and re.fullmatch(_TOP_DOCS_FOLDER, folders[0]):
        is_code = name.endswith((".py", ".go")) and name != "conf.py"
        return not is_code or (folders[0].startswith("doc") and not (layout and layout.is_package(folders[0])))
    if any(re.fullmatch(_RESOURCE_FOLDER, folder) for folder in folders) and not name.startswith("README"):
        return False
    if re.fullmatch(_WELL_KNOWN_DOC, name) or re.fullmatch(_BARE_DOC, name):
        return True
    # Prose that ships inside a package is there to be read by its code, unless it is named like NOTES.md.
    is_shipped = layout is not None and layout.is_package("/".join(folders)) and not name.partition(".")[0].isupper()
    return bool(re.fullmatch(_PROSE, name)) and not is_shipped
