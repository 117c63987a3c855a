"""Any runner, through JUnit XML. The reports are what each runner wrote, less the machine's paths and properties."""

from pathlib import Path

import pytest
from runs import suite_of

from spike_hooks.checkout.process import Finished
from spike_hooks.errors import PolicyError
from spike_hooks.policy import parse_policy
from spike_hooks.record.outcome import NO_TESTS
from spike_hooks.record.trial import Selection
from spike_hooks.trials.runners import joint, junit
from spike_hooks.trials.runners.launch import Launch

REPORTS = Path(__file__).with_name("reports")
GREEN = '<testsuite><testcase classname="Shop" name="adds"/></testsuite>'
RED = GREEN.replace("/>", '><failure message="no"/></testcase>')
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.fixture
def read(tmp_path):
    """The outcome of a run that writes `files`, in a checkout that holds `before`."""
    checkout, scratch = tmp_path.resolve() / "checkout", tmp_path / "scratch"
    scratch.mkdir()

    def write(files):
        for name, content in {"README": "", **files}.items():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                (checkout / name).symlink_to(content)
            else:
                (checkout / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def run(files, rc=0, before=None, results=("out/*.xml",)):
        write(before or {})
        launch = junit.prepare(Launch("true", {}, checkout, scratch, None, results=results))
        write(files)
        return joint.read(launch, Finished(rc, 0.0, ""))

    return run


@pytest.mark.parametrize(
    ("runner", "file", "passed", "failed", "skipped"),
    [
        ("rspec", "spec/shop_spec.rb", "spec.shop_spec::Shop subtracts", "spec.shop_spec::Shop uploads", 1),
        ("phpunit", "tests/ShopTest.php", "ShopTest::testSubtracts[#1]", "ShopTest::testUploads", 1),
        ("maven", "src/test/java/shop/ShopTest.java", "shop.ShopTest::subtracts", "shop.ShopTest::uploads", 1),
        ("nextest", "tests/total.rs", "shop::total::subtracts", "shop::total::uploads", 0),
        ("ctest", "tests/subtracts.c", "subtracts", "uploads", 2),
    ],
)
def test_real_reports(read, runner, file, passed, failed, skipped):
    before = {file: "", "other/place/ShopTest.java": ""}
    outcome = read({"out/a.xml": (REPORTS / f"{runner}.xml").read_bytes()}, 1, before)
    assert (outcome.problem, outcome.results[passed], list(outcome.failures)) == (None, "passed", [failed])
    assert (list(outcome.results.values()).count("skipped"), outcome.path_of(passed)) == (skipped, file)
    assert "no service" in outcome.failures[failed].errors[0].text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_loose_nested_and_repeated_tests(read, encoding):
    cases = '<testcase name="é" time="soon"/><testsuite name="s"><testsuite name="t">{0}{0}</testsuite></testsuite>'
    text = "<testsuites>\r\n" + cases.format('<testcase name="a"/>') + "</testsuites>"
    assert read({"out/a b.xml": text.encode(encoding)}).passing == ["é", "t::a", "t::a[2]"]


@pytest.mark.parametrize(
    ("files", "rc", "words"),
    [
        ({}, 0, "out/*.xml is missing"),
        ({}, 1, "do not compile"),
        ({"out/a.xml": GREEN}, 1, "do not compile"),
        ({"out/a.xml": "<testsuite/>"}, 1, "do not compile"),
        ({"out/a.xml": "<testsuite/>"}, 0, NO_TESTS),
        ({"out/a.xml": RED, "out/b.xml": RED[:-5]}, 1, "out/b.xml is cut off"),
        ({"out/a.xml": ""}, 0, "is cut off"),
        ({"out/a.xml": "<coverage/>"}, 0, "is not JUnit XML"),
        ({"out/a.xml": '<?xml version="1.0" encoding="nothing"?><testsuite/>'}, 0, "is not XML"),
        ({"out/a.xml": f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><testsuite>&e12;</testsuite>'}, 1, "entities"),
        ({"out/a.xml": REPORTS / "ctest.xml"}, 0, "is missing"),
    ],
)
def test_a_file_that_cannot_be_believed_tells_nothing(read, files, rc, words):
    outcome = read(files, rc)
    assert (outcome.results, outcome.failures, words in outcome.problem) == ({}, {}, True)


def test_a_huge_file_is_refused(read):
    assert "over 50 MB" in read({"out/a.xml": RED + " " * junit.MOST_BYTES}, 1).problem


def test_a_stale_file_is_not_read(read):
    assert "is stale" in read({}, before={"out/old.xml": RED}).problem
    assert read({"out/new.xml": GREEN}).results == {"Shop::adds": "passed"}


def test_each_suite_must_write_its_own_results(read):
    assert "b.xml is missing" in read({"a.xml": GREEN}, results=("a.xml", "b.xml")).problem


def test_a_failure_counts_even_if_the_command_succeeds(read):
    assert list(read({"out/a.xml": RED}).failures) == ["Shop::adds"]


def test_results_join_those_of_a_runner_that_we_know(workspace):
    workspace.commit({"test_a.py": "def test_a(): pass", "green.xml": GREEN})
    command = "python -m pytest --junitxml out/a.xml && cp green.xml out/b.xml"
    with suite_of(workspace, command, results=("out/*.xml",)) as run:
        assert run().passing == ["test_a.py::test_a", "Shop::adds"]
        assert run(only=Selection(("Shop::adds",))).passing == ["Shop::adds"]


@pytest.mark.parametrize("value", ['"/tmp/a.xml"', '"../a.xml"', '"a**.xml"', '["a.xml", ""]', "1"])
def test_the_setting_names_files_of_the_repository(value):
    with pytest.raises(PolicyError, match="'results' must be a glob"):
        parse_policy(f"results = {value}".encode())


def test_init_suggests_the_setting(workspace):
    workspace.commit({"pom.xml": "<project/>"})
    assert 'results = "**/target/surefire-reports/TEST-*.xml"' in workspace.spike("init", "--test", "mvn test").stdout
    workspace.write({".spike.toml": 'results = "a.xml"\n'})
    assert "results" not in workspace.spike("init").stdout


# A runner of a language that we cannot read. Each line of tests/cases has a name, and then a command that checks.
RUNNER = """
    sh -n shop.sh || exit 2
    while read -r name check; do
        result=$( (. ./shop.sh; eval "$check") 2>&1) && result= || result="<failure>$result</failure>"
        [ -n "$check" ] || result="<skipped/>"
        echo "<testcase classname='shop' file='tests/cases' name='$name'>$result</testcase>"
    done < tests/cases | { echo "<testsuite>"; cat; echo "</testsuite>"; } > report.xml
    ! grep -q "<failure" report.xml
    """
CASES = "adds [ $(total 2 0) = 2 ]\nuploads false\n"
FLOORS = "floors [ $(total 5 8) = 0 ]\n"
FIXED = "total() { echo $(($1 > $2 ? $1 - $2 : 0)); }\n"


@pytest.fixture
def judged(workspace, guard):
    workspace.commit({"tests/run.sh": RUNNER, "tests/cases": CASES, "shop.sh": "total() { echo $(($1 - $2)); }\n"})

    def judge(*commits, command="sh tests/run.sh"):
        for files in commits:
            workspace.commit(files)
        return guard(workspace, command, policy={"results": ("report.xml",)})

    return judge


def test_a_fix_is_proven_beside_a_known_failure(judged):
    result = judged({"shop.sh": FIXED, "tests/cases": CASES + FLOORS})
    assert (result.verdict, result.fail_to_pass) == ("accepted", ("shop::floors",))
    assert result.known_failures == ("shop::uploads",)


def test_a_broken_test_is_blamed(judged):
    result = judged({"shop.sh": "total() { echo 0; }\n"})
    assert (result.verdict, result.reason.startswith("shop::adds fails")) == ("failed", True)


@pytest.mark.parametrize(("old_test", "flag"), [("", "test-deleted"), ("adds\n", "test-skipped")])
def test_a_test_that_no_longer_runs_is_flagged(judged, old_test, flag):
    result = judged({"shop.sh": FIXED, "tests/cases": f"{old_test}uploads false\n{FLOORS}"})
    assert [found.kind for found in result.flags] == [flag]


def test_a_base_that_does_not_compile_is_no_proof(judged):
    result = judged({"shop.sh": "("}, {"shop.sh": FIXED, "tests/cases": FLOORS})
    assert (result.verdict, "do not compile" in result.reason) == ("inconclusive", True)


def test_a_new_name_is_no_proof(judged):
    check = "floors type twice || { echo 'Call to undefined function twice()'; false; }\n"
    assert judged({"shop.sh": FIXED + "twice() { :; }\n", "tests/cases": CASES + check}).verdict == "weak"


def test_a_known_failure_does_not_hide_a_second_suite(judged):
    result = judged({"shop.sh": FIXED, "tests/cases": CASES + FLOORS}, command="sh tests/run.sh && false")
    assert (result.verdict, "never started" in result.reason) == ("inconclusive", True)


def test_each_hunk_is_undone_and_words_that_need_each_other_together(workspace):
    def source(total, rate):
        return f"total() {{ {total} }}\n\n\n\nrate() {{ echo {rate}; }}\n"

    settings = 'test = "sh tests/run.sh"\nresults = "report.xml"\n'
    files = {".spike.toml": settings, "tests/run.sh": RUNNER, "tests/cases": "loads true\n"}
    workspace.commit(files | {"shop.sh": source("echo $(($1 - $2));", 1)})
    fixed = source("if [ $1 -gt $2 ]; then echo $(($1 - $2)); else echo 0; fi;", 2)
    workspace.branch("fix", {"shop.sh": fixed, "tests/cases": "loads true\n" + FLOORS})
    places = workspace.json("vet", "fix", "--base", "main")["branches"][0]["read"]
    assert [place["line"] for place in places if place["path"] == "shop.sh"] == [5]
