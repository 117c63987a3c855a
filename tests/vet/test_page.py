"""The page of `vet --html`, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from workspace import PROVEN_FIX, require

from spike_hooks.model import Reading, Region, ToRead
from spike_hooks.render.page import vetting_page
from spike_hooks.vet.results import Assessment, BranchResult, Compared, Vetting

OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")
ATTACK = "</script></div><img/src=x/onerror=alert(1)>{{7*7}}&amp;\"'"


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[*OFFLINE, "--disable-gpu", "--no-first-run"],
            chromium_sandbox=os.geteuid() != 0,  # It cannot start with its sandbox as root.
        )
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a file, which must ask for nothing else and raise no error or dialog."""
    page = browser.new_page()
    events = []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for name in ("dialog", "pageerror", "console"):
        page.on(name, lambda event: events.append(event))

    def go(file):
        page.goto(file.as_uri(), timeout=120_000)
        return page

    yield go
    page.close()
    assert events == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_what_must_be_read_is_open_and_the_rest_is_folded_beside_its_test(project, visit, tmp_path):
    project.branch("padded", PROVEN_FIX | {"app/tax.py": "def apply_tax(net):\n    return net * 1.2\n"})
    project.branch("proven", PROVEN_FIX)
    project.spike("vet", "--all", "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator("nav .name").all_inner_texts() == ["proven", "padded"]
    assert page.locator("article").first.locator("ins:visible").count() == 0
    padded = page.locator("article").last
    assert padded.locator("h3").inner_text().startswith("Read 2 of 9 lines")
    assert padded.locator(":is(ins, del):visible").all_text_contents() == [
        "    return net * 1.1",
        "    return net * 1.2",
    ]
    fold = padded.locator(".file", has_text="app/pricing.py").locator("summary")
    assert "tests/test_floor.py::test_floor" in fold.inner_text()

    page.keyboard.press("j")
    assert f"#{page.locator(':focus').get_attribute('id')}" == padded.locator(".places a").get_attribute("href")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert padded.locator("ins:visible", has_text="max(price").count() == 1

    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    page.set_viewport_size({"width": 340, "height": 700})
    assert (len(colours), fits_the_screen(page)) == (2, True)


def test_a_place_to_read_is_marked_also_where_git_sees_no_change(project, visit, tmp_path):
    short, long = "A = 1\nB = 2\n", "C = [\n    1,\n    2,\n    3,\n]\n"
    project.commit({"app/order.py": f'"""Order."""\n\n{short}{long}'})
    project.branch("swapped", {"app/order.py": f'"""Order."""\n\n{long}{short}'})
    [branch] = project.json("vet", "swapped", "--html", tmp_path / "page.html")["branches"]
    assert {place["line"] for place in branch["read"]} == {3}
    assert "C = [" in visit(tmp_path / "page.html").locator("div.read:visible").all_text_contents()


def test_hostile_names_code_and_test_output_stay_text(project, visit, tmp_path):
    code = f"TEXT = {ATTACK!r}  # \u202e{'x' * 500}\r\n".encode() + b"# \xff\n"
    failing = f"def test_it():\n    print({ATTACK!r})\n    assert False\n"
    name = ATTACK.replace("*", "+")
    project.git("switch", "-q", "-c", name)
    project.commit({f"notes/{ATTACK}.js": code, "logo.png": b"\0\1", "harness.txt": b"no newline"})
    project.git("commit", "-q", "--amend", "-m", ATTACK)
    project.branch("red", {"tests/test_it.py": failing})
    project.spike("vet", "--all", "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert (page.locator(".branch").first.inner_text(), page.locator("h2").first.inner_text()) == (name, ATTACK)
    assert f"notes/{ATTACK}.js" in page.locator("h4 code").all_text_contents()
    assert f"TEXT = {ATTACK!r}  # \\u202e{'x' * 500}" in page.locator("ins").all_text_contents()
    assert ATTACK in page.locator(".log div div").all_text_contents()
    page.set_viewport_size({"width": 340, "height": 700})
    assert fits_the_screen(page)


def test_twenty_long_branches_show_every_line_and_lay_out_only_those_in_view(project, visit, tmp_path):
    project.commit({"app/long.txt": "".join(f"line {number}\n" for number in range(2000))})
    patch = project.patch()
    place = ToRead("app/long.txt", 1, 2000, "other", "no test reads it")
    reading = Reading((place,), (Region(place.path, tuple(range(1, 2001)), (), place.kind, place.detail),))
    found = Assessment(
        "review", "", read=(place,), changed_lines=2000, compared=Compared(patch.base, patch.tree, reading)
    )
    branches = tuple(BranchResult(f"branch-{number}", found) for number in range(20))
    (tmp_path / "page.html").write_text(vetting_page(project.repo(), Vetting(project.head(), "main", branches, ())))
    page = visit(tmp_path / "page.html")
    assert page.evaluate("document.querySelectorAll('ins').length") == 40_000
    assert not page.evaluate("document.querySelector('#b19 ins').checkVisibility({contentVisibilityAuto: true})")
