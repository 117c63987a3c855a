"""Where JavaScript's runners look for their configs and setup code."""

import posixpath
import re

from spike_hooks.project.steps import join

RUNNERS = ("jest", "vitest", "mocha", "ava")
ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".jsx", ".tsx")
_CONFIG_STEMS = ("jest.config", "vitest.config", "vite.config", "ava.config", "vitest.workspace", "vitest.projects")
CONFIGS = frozenset(
    stem + ending for stem in (*_CONFIG_STEMS, ".mocharc") for ending in (*ENDINGS, ".json", ".jsonc", ".yml", ".yaml")
)
_SAMPLE_FOLDERS = {"example", "examples", "fixtures", "__fixtures__", "testdata", "templates", "node_modules"}


def setup_paths(folder: str, name: str) -> list[str]:
    """Where a module that a runner loads first may be; nowhere if it looks like the program under test."""
    name = posixpath.normpath(name.removeprefix("<rootDir>/"))
    if re.search(r"(^|/)(src|lib)/|^(index|\.$)", name) and not re.search(r"(?i)setup|test|spec|jest|mocha", name):
        return []
    stem = re.sub(r"\.[cm]?js$", "", join(folder, name))  # TypeScript's files are imported as .js
    return [join(folder, name), *(stem + index + ending for index in ("", "/index") for ending in ENDINGS)]


def is_sample(path: str) -> bool:
    return not _SAMPLE_FOLDERS.isdisjoint(path.split("/"))
