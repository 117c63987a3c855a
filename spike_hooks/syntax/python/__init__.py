"""Python."""

CHECKER = "python"
SOURCE = r".*\.py[iw]?"
MANIFEST = r"pyproject\.toml|setup\.(cfg|py)|Pipfile|(([^/]*[-_.])?requirements[^/]*|requirements/.*)\.(txt|in)"
LOCK_FILE = r"(uv|poetry|pdm|Pipfile|pixi)\.lock|pylock(\.[^/]*)?\.toml|constraints[^/]*\.txt|environment\.ya?ml"
TEST_MODULE = r"(test_.*|.*_tests?|tests?)\.py"
TEST_SUPPORT = r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|.*\.ambr"
TEST_CODE = r"def test|class Test|TestCase|assert|pytest|unittest|doctest"
PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
SETTINGS_FILES = (*PYTEST_FILES, "pyproject.toml", "tox.ini", "setup.cfg")
