"""Real browsers, each started once."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from workspace import require

from spike_hooks.render.page import vetting_page
from spike_hooks.vet.results import Vetting


def _program(name):
    require(shutil.which(name), name)
    return shutil.which(name)


def _chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = _program("chromium"), True
    offline = ("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND")
    # It cannot start with its sandbox as root.
    for argument in ("--headless", "--disable-gpu", *offline, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _firefox():
    """In the dark, as Chromium is in the light."""
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = shutil.which("firefox") or _program("firefox-esr"), True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


class Page:
    def __init__(self, driver):
        self.driver = driver

    def resize(self, width, height=700):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)

    def run(self, expression, *arguments):
        """Its value, once the page has settled."""
        settled = "for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);"
        return self.driver.execute_script(f"return (async () => {{ {settled} return {expression}; }})()", *arguments)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of the elements that are not folded away."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((it) => it.checkVisibility())"
        return self.run(f"{shown}.map((it) => it.textContent.replace(/\\s*\\n\\s*/g, ' '))", selector)

    def click(self, selector, index=0):
        element = self.all(selector)[index]
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def press(self, keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(keys).perform()


@pytest.fixture(scope="module", params=[_chromium, _firefox], ids=["chromium", "firefox"])
def browser(request):
    with request.param() as driver:
        driver.complaints = []
        driver.script.add_javascript_error_handler(driver.complaints.append)
        driver.script.add_console_message_handler(driver.complaints.append)
        yield driver


@pytest.fixture
def show(browser, workspace, tmp_path):
    """Opens the page of some branches. It must ask for nothing else, and raise no error."""
    page = Page(browser)

    def visit(*branches, width=1200, pairs=()):
        file = tmp_path / "page.html"
        file.write_text(vetting_page(workspace.repo(), Vetting(workspace.head(), "main", branches, pairs)), "utf-8")
        page.resize(width)
        browser.get("about:blank")
        browser.get(file.as_uri())
        return page

    yield visit
    assert page.run("performance.getEntriesByType('resource').length") == 0
    page.run("localStorage.clear()")
    complaints, browser.complaints[:] = browser.complaints[:], []
    assert complaints == []
