"""The page of `vet --html`, in real browsers."""

import os

import pytest
from results import accounted, judged, listed
from selenium.webdriver import Keys

from spike_hooks.model import Finding
from spike_hooks.vet.results import BranchPair

ATTACK = "</script></div><img/src=x/onerror=alert(1)>{{7*7}}&amp;\"'"
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= innerWidth"
IS_UNCOVERED = """[0.1, 0.9].every((share) => {
    const box = arguments[0].getBoundingClientRect();
    return arguments[0].contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height * share));
})"""
FEES = """\
class Fees:
    def late(self, days):
        if days < 30:
            return 0
        return days * 2

    def floor(self, price):
        return price
"""
FEES_CHANGED = FEES.replace("< 30", "<= 30").replace("return price", "return max(price, 0)")
BOUNDARY = "the tests still pass with `<` in place of `<=`"


def numbered(count, word="line"):
    return [f"{word} {number}\n" for number in range(1, count + 1)]


@pytest.fixture
def fees(workspace):
    workspace.commit({"fees.py": FEES})
    workspace.branch("fees", {"fees.py": FEES_CHANGED})
    boundary = listed("fees.py", [3], [3], detail=BOUNDARY, variant={"from": "<=", "to": "<"}, claim="days is odd")
    return judged(workspace, "fees", boundary, accounted("fees.py", [8], [8], detail="test_fees.py::test_floor"))


@pytest.fixture
def removals(workspace):
    """Far more lines are removed above each place than lie between two, so old and new numbers are far apart."""
    path, lines = "a-long-folder-name/" * 12 + "lines.txt", numbered(300, "a line that wraps on a phone, " * 2)
    gone = [range(start, start + 30) for start in range(11, 290, 40)]
    workspace.commit({path: "".join(lines)})
    kept = (line for number, line in enumerate(lines, 1) if not any(number in each for each in gone))
    workspace.branch("removals", {path: "".join(kept)})
    places = [listed(path, removed=each, line=11 + 10 * index) for index, each in enumerate(gone)]
    return judged(workspace, "removals", *places)


def test_a_listed_line_is_open_with_its_function_variant_and_claim(show, fees):
    page = show(fees)
    assert page.texts("ins, del") == ["        if days < 30:", "        if days <= 30:"]
    assert (page.texts(".note .scope"), page.texts(".variant mark")) == (["Fees.late"], ["<="])
    assert page.texts(".note p > code") == ["<", "<="]
    assert page.texts(".note .aside") == ["the author's claim, not checked: days is odd"]
    is_dark = page.run("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 22)"
    assert is_dark == (page.driver.name == "firefox")


def test_the_test_that_pins_a_line_is_shown_on_request(show, fees):
    page = show(fees)
    page.click(".fold > summary")
    assert ("        return max(price, 0)" in page.texts("ins"), page.texts(".why p")) == (True, [])
    page.click(".why summary")
    assert page.texts(".why p") == ["test_fees.py::test_floor fails without this"]


@pytest.mark.parametrize("width", [1200, 390])
def test_every_link_lands_on_its_own_region_in_plain_view(show, removals, width):
    page = show(removals, width=width)
    for index in reversed(range(7)):
        page.click(".places a", index)
        [note] = page.all(":target")
        first = page.run("arguments[0].nextElementSibling.querySelector('.row')", note)
        assert (first.tag_name, first.get_attribute("data-old")) == ("del", str(11 + 40 * index))
        assert (page.run(IS_UNCOVERED, note), page.run(IS_UNCOVERED, first)) == (True, True)
    assert page.run(FITS_THE_SCREEN)


def test_keys_go_on_from_where_the_page_is_scrolled_to(show, removals):
    page = show(removals)
    ids = [note.get_attribute("id") for note in page.all(".note")]

    def after(key):
        page.press(key)
        return ids.index(page.run("document.activeElement.id"))

    assert [after(key) for key in "jjk"] == [0, 1, 0]
    page.run("(arguments[0].scrollIntoView(), scrollBy(0, 200))", page.all(".note")[4])
    assert [after(key) for key in "jjjkk"] == [5, 6, 6, 5, 4]


def test_ticks_and_comments_survive_a_reload_but_not_a_change_of_the_code(show, workspace, fees):
    page = show(fees)
    page.press("jxcjust add a test" + Keys.ESCAPE)
    page.driver.refresh()
    assert [box.is_selected() for box in page.all("input")] == [True, True]
    assert page.texts(".ticks, footer pre") == ["✓ 1 of 1 ticked off", "fees.py:3: just add a test"]
    workspace.git("switch", "-q", "fees")
    for ending, is_ticked in (("\nLATER = 1\n", True), ("", False)):
        workspace.commit({"fees.py": (FEES_CHANGED if ending else FEES.replace("< 30", "<= 31")) + ending})
        page = show(judged(workspace, "fees", (fees.assessment.compared.reading.regions[0], fees.assessment.read[0])))
        assert page.all("input")[0].is_selected() == is_ticked


def test_more_context_comes_on_request_in_order(show, workspace):
    lines = numbered(70)
    workspace.commit({"a.txt": "".join(lines)})
    workspace.branch("one", {"a.txt": "".join(lines).replace("line 30\n", "changed\n")})
    page = show(judged(workspace, "one", listed("a.txt", [30], [30])))
    assert page.texts("div.row") == [f"line {number}" for number in (27, 28, 29, 31, 32, 33)]
    page.click(".gap .up")
    assert page.texts("div.row")[0] == "line 7"
    for button in (".up", ".down", ".down"):
        page.click(f".gap {button}")
    assert (page.texts("div.row"), page.all(".gap")) == ([f"line {n}" for n in range(1, 71) if n != 30], [])


def test_paths_and_numbers_are_the_branchs_own_after_the_base_has_moved(show, workspace, fees):
    workspace.commit({"fees.py": None, "moved.py": "A = 1\nB = 2\n" + FEES})
    result = judged(workspace, "fees", listed("moved.py", [5], [5]), accounted("moved.py", [10], [10]))
    page = show(result)
    assert (page.texts(".places .at"), page.texts("h4 code")) == (["fees.py:3"], ["fees.py"])
    assert result.assessment.read[0].last_line == 3
    numbers = page.run("[...document.querySelectorAll('.row')].map((row) => `${row.dataset.old}:${row.dataset.new}`)")
    assert numbers[:5] == [":", "1:1", "2:2", "3:", ":3"]
    assert "trial merge with main, which has moved on. Nothing was merged." in page.texts(".tested")[0]


def test_nothing_is_invisible(show, workspace):
    odd_name = os.fsdecode(b"caf\xe9.txt")
    workspace.commit({"dos.txt": "a\nb\n", "last.txt": "end\n"})
    hidden = "is\u200badmin \U000e0041 a\ufe01 \u3164 \u202e é ⚠\ufe0f\n"
    workspace.branch("odd", {"dos.txt": b"a\r\nb\r\n", "last.txt": "end", odd_name: hidden})
    page = show(judged(workspace, "odd", listed(odd_name, [1]), listed("dos.txt", [1, 2], [1, 2])))
    assert page.texts("h4 code")[0] == r"caf\xe9.txt"
    assert page.texts("ins")[0] == r"is\u200badmin \U000e0041 a\ufe01 \u3164 \u202e é" + " ⚠\ufe0f"
    assert "line endings change from LF to CRLF" in page.texts("h4")[1]
    assert page.texts(".ending") == ["LF", "LF", "CRLF", "CRLF", "no newline"]


def test_a_dangling_name_shows_its_line_and_conflicts_are_in_the_side_list(show, workspace):
    workspace.commit({"tax.py": "RATE = 1\n", "user.py": "import os\nfrom tax import RATE\n", "notes.md": "a\n"})
    workspace.branch("dangling", {"tax.py": "VAT = 1\n"})
    workspace.branch("late", {"notes.md": "b\n"})
    workspace.commit({"notes.md": "c\n"})
    finding = Finding("names", "import", "user.py", 2, "RATE", "tax has no RATE")
    branches = judged(workspace, "late"), judged(workspace, "dangling", verdict="kill", findings=(finding,))
    page = show(*branches, pairs=(BranchPair(("late", "other"), "conflict", ("notes.md",)),))
    page.click(".problems a")
    assert page.texts(":target + .run .row") == ["from tax import RATE"]
    assert page.texts("nav small") == ["conflicts with main in notes.md", "conflicts with other", "user.py:2"]


def test_places_without_lines_of_their_own_are_listed_once(show, workspace, fees):
    workspace.git("switch", "-qc", "odd")
    (workspace.root / "link").symlink_to("fees.py")
    workspace.commit({"logo.png": b"\0\1"})
    edge = listed("fees.py", kind="edge", detail="it crashes", line=5, call="late(`a`)", now="KeyError", before="0")
    elsewhere = listed("gone.py", kind="migration", detail="no migration")
    entries = (None, edge[1]), (None, elsewhere[1]), listed("link", [1], kind="other"), listed("logo.png", kind="other")
    page = show(judged(workspace, "odd", *entries))
    assert sorted(page.texts(".note .at")) == sorted(page.texts(".places .at"))
    assert (page.texts("#b0n0 + .run .row"), page.texts(".aside code")) == (["        return days * 2"], ["late(`a`)"])


def test_a_step_of_a_refactor_is_said_once_and_what_was_seen_is_folded(show, workspace):
    files = [f"user_{number}.py" for number in range(30)]
    workspace.commit(dict.fromkeys([*files, "seen.py"], "_old()\n"))
    workspace.branch("rename", dict.fromkeys([*files, "seen.py"], "_new()\n"))
    region, place = listed("seen.py", [1], [1])
    steps = (accounted(path, [1], [1], "equal", "`_old` is renamed") for path in files)
    page = show(judged(workspace, "rename", (region, None), *steps, seen=(place,)))
    assert page.run("document.body.innerText").count("_old is renamed") == 1
    assert (page.texts("h4 code"), page.texts(".row")) == (["seen.py"], [])
    assert "60 lines in 30 files" in page.texts(".step")[0]


def test_hostile_names_code_and_test_output_stay_text(show, workspace, tmp_path):
    path, name = f"notes/{ATTACK}.js", ATTACK.replace("*", "+")
    workspace.commit({})
    workspace.branch(name, {path: f"TEXT = {ATTACK!r}  # {'x' * 500}\r\n".encode() + b"# \xff\r\n"})
    (tmp_path / "suite.log").write_text(ATTACK)
    place = listed(path, [1, 2], detail=f"`{ATTACK}`", claim=ATTACK, call=ATTACK, now=ATTACK, before=ATTACK)
    result = judged(workspace, name, place, logs=str(tmp_path), guard="inconclusive")
    page = show(result._replace(subject=ATTACK), width=340)
    page.click(".log summary")
    assert (page.all("img"), len(page.all("script")), page.run(FITS_THE_SCREEN)) == ([], 1, True)
    assert page.texts(".branch, h2, .log div div, h4 code") == [name, ATTACK, ATTACK, path]
    assert page.texts("ins") == [f"TEXT = {ATTACK!r}  # {'x' * 500}", r"# \xff"]


def test_long_branches_hold_every_line_and_lay_out_only_those_in_view(show, workspace):
    workspace.commit({})
    workspace.branch("long", {"long.txt": "".join(numbered(1000))})
    page = show(*[judged(workspace, "long", listed("long.txt", range(1, 1001)))] * 5)
    assert page.run("document.querySelectorAll('ins').length") == 5000
    assert not page.run("document.querySelector('#b4 ins').checkVisibility({contentVisibilityAuto: true})")
