import pytest


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    """These tests start pytest hundreds of times, and loading its plugins is most of each start."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
