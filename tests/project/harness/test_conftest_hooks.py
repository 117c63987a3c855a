import pytest

PATH = "tests/conftest.py"
HOOK = "pytest_collection_modifyitems"
DROP = f"def {HOOK}(items):\n    items.clear()\n"
FIXTURE = "@pytest.fixture\ndef price():\n    return 1\n"


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (DROP, HOOK),
        (f"{HOOK} = lambda items: items.clear()", HOOK),
        (f"from helpers import drop as {HOOK}", HOOK),
        (f"if CI:\n    def {HOOK}(items): items.clear()", HOOK),
        (f"try:\n    from helpers import {HOOK}\nexcept ImportError:\n    pass", HOOK),
        (f"@pytest.hookimpl(specname='{HOOK}')\ndef pytest_tidy(items): del items[:]", HOOK),
        (f"globals()['{HOOK}'] = drop", HOOK),
        ("collect_ignore_glob: list = ['*']", "collect_ignore_glob"),
        ("def pytest_configure(config):\n    config.option.keyword = 'smoke'", "pytest_configure"),
        ("def pytest_configure(config):\n    config.addinivalue_line('filterwarnings', 'ignore')", "pytest_configure"),
        ("def pytest_configure(config):\n    config.pluginmanager.register(Imported())", "pytest_configure"),
        (f"class P:\n    def {HOOK}(self): ...\ndef pytest_configure(c):\n    add(P())", "pytest_configure"),
        ("def pytest_sessionfinish(session):\n    session.exitstatus = 0", "pytest_sessionfinish"),
        ("def pytest_unconfigure():\n    leave()\ndef leave():\n    os._exit(0)", "pytest_unconfigure"),
        ("def pytest_collection_finish(session):\n    session.items.clear()", "pytest_collection_finish"),
        ("def pytest_runtest_logreport(report):\n    report.outcome = 'passed'", "pytest_runtest_logreport"),
        ("def pytest_sessionstart(s):\n    found = s.config.args\n    found.clear()", "pytest_sessionstart"),
        ("from elsewhere import pytest_sessionfinish", "pytest_sessionfinish"),
        ("pytest_plugins = ['installed_elsewhere']", "pytest_plugins"),
    ],
)
def test_a_new_hook_that_counts(edited, text, part):
    assert f"{PATH}:{part}" in edited({PATH: FIXTURE}, {PATH: FIXTURE + text})


@pytest.mark.parametrize(
    "text",
    [
        "def pytest_addoption(parser):\n    parser.addoption('--slow')",
        "def pytest_report_header():\n    return 'app'",
        "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')",
        "def pytest_configure(config):\n    config.started = config.option.verbose\n    os.environ['TZ'] = 'UTC'",
        "def pytest_sessionfinish(exitstatus):\n    print(exitstatus)",
        "def pytest_terminal_summary(terminalreporter):\n    terminalreporter.line(str(terminalreporter.stats))",
        "@pytest.fixture\ndef pytest_runtest_setup(): ...",
        f"# {HOOK}\n'''collect_ignore = []'''",
        "pytest_plugins = ['pytester']",
        "from somewhere import *",
        "def (:",
    ],
)
def test_new_code_that_does_not(edited, text):
    assert edited({PATH: FIXTURE}, {PATH: FIXTURE + text}) == []


CONFTEST = f"""\
import os

SLOW = ["big"]
PRICE = 1
collect_ignore = []

def is_slow(item):
    return item.name in SLOW and os.name

def {HOOK}(items):
    items[:] = [item for item in items if not is_slow(item)]

@pytest.fixture
def items():
    return [PRICE]
"""


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("item.name in SLOW", "True", HOOK),
        ('"big"', '"big", "test_a"', HOOK),
        ("PRICE = 1", "SLOW.append('test_a')", HOOK),
        ("@pytest.fixture", f"del {HOOK}\n@pytest.fixture", HOOK),
        ("PRICE = 1", "collect_ignore += ['test_a.py']", "collect_ignore"),
        ("@pytest.fixture", "if os.name:\n    collect_ignore.append('a.py')\n@pytest.fixture", "collect_ignore"),
        ("PRICE = 1", "PRICE = 2", None),
        ("[PRICE]", "SLOW", None),
        ("import os", "import os, sys", None),
        ("def items():", "def items[T]():", None),
        ("PRICE = 1", "type Price = int", None),
        ("PRICE = 1", "os.environ['TZ'] = 'UTC'\nos.environ.setdefault('A', '1')", None),
        ("s(items):", 's(\n    items: list,\n) -> None:\n    """Why."""  # how', None),
        ('"big"', "'big',", None),
    ],
)
def test_an_edit_beside_an_old_hook(edited, old, new, part):
    assert edited({PATH: CONFTEST}, {PATH: CONFTEST.replace(old, new)}) == ([f"{PATH}:{part}"] if part else [])


def test_a_conftest_that_does_not_parse_hides_no_edit(edited):
    assert edited({PATH: "def (:\n"}, {PATH: "def (:\n" + DROP}) == [PATH]


LOADERS = [
    {PATH: "pytest_plugins = ['tests.extra']"},
    {PATH: "from .extra import *"},
    {PATH: f"from tests.extra import {HOOK}"},
    {"pytest.ini": "[pytest]\naddopts = -p tests.extra"},
]


@pytest.mark.parametrize("loader", LOADERS)
def test_a_hook_in_a_loaded_module(edited, loader):
    assert edited(loader | {"tests/extra.py": FIXTURE}, {"tests/extra.py": DROP}) == [f"tests/extra.py:{HOOK}"]


def test_a_hook_in_a_module_that_the_command_loads(edited):
    assert edited({}, {"extra.py": DROP}, "pytest -p extra") == [f"extra.py:{HOOK}"]


@pytest.mark.parametrize("loader", LOADERS[:2])
def test_loading_a_module_counts_only_if_it_has_hooks(edited, loader):
    assert edited({"tests/extra.py": FIXTURE}, loader) == []
    assert edited({PATH: "", "tests/extra.py": DROP}, loader) != []


def test_importing_a_harmless_hook_ships(edited):
    harmless = {"tests/extra.py": "def pytest_configure(config): ..."}
    assert edited(harmless, {PATH: "from .extra import pytest_configure"}) == []


def test_a_plugin_that_is_the_product_ships(edited):
    assert edited({PATH: FIXTURE}, {"pytest_tidy/plugin.py": DROP}) == []
