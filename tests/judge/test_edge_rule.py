"""The rule for edge inputs, on outcomes that are written down."""

from functools import partial
from itertools import count

import pytest

from spike_hooks.change.change import Change
from spike_hooks.judge.edges import EdgeInputs
from spike_hooks.judge.runs import Runs
from spike_hooks.model import Reading, Region, ToRead
from spike_hooks.policy import Policy
from spike_hooks.record.edges import Argument, Call, Edge, EdgeReport, Effect
from spike_hooks.record.outcome import Coverage, Outcome
from spike_hooks.record.record import Record
from spike_hooks.syntax.python.signs import kinds_taken

TEST, LINE = "test_shop.py::test_page", ("shop.py", 2)
NEW = "def new(size): pass\ndef _new(size): pass\n"
CRASH, REFUSAL = ("crashed", "IndexError: out of range"), ("refused", "ValueError: empty")


@pytest.fixture
def rule(workspace):
    workspace.commit({"shop.py": "def page(rows, size):\n    return rows[:size]\n"})
    workspace.commit({"shop.py": "def page(rows, size):\n    return rows[: size or 2]\n" + NEW})
    change = Change(workspace.patch(), Policy("pytest"), "pytest")

    def make(before, now, given=(), function="page", type_name="int"):
        """`before` and `now` have the ending and the value for each kind of edge."""
        argument, call = partial(Argument, function, "size", ""), Call(function, 0)
        possible = tuple(Edge(TEST, "shop.py", argument(kind), call, call) for kind in now)
        clock = count()

        def bench(trial):
            outcome = Outcome({TEST: "passed"}, {}, coverage=Coverage({"shop.py": {2: frozenset([TEST])}}))
            side, ran = (now, (LINE,)) if trial.variant.tree == change.patch.tree else (before, ())
            tried = trial.edges.tried if trial.edges else ()
            endings = {edge: side[edge.argument.kind] for edge in tried if edge.argument.kind in side}
            effects = {
                it: Effect("page(0)", how, text.format(next(clock)), ran, type_name, True)
                for it, (how, text) in endings.items()
            }
            return outcome._replace(edges=EdgeReport(possible, frozenset(map(argument, given)), effects))

        return EdgeInputs(Runs(change, Record(bench)))

    return make


@pytest.mark.parametrize(
    ("before", "now", "given", "sentence"),
    [
        (("returned", "[]"), CRASH, (), "`page(0)` raises IndexError here. On the base it returned []"),
        (REFUSAL, CRASH, (), "`page(0)` raises IndexError here. On the base it raised ValueError: empty"),
        (CRASH, CRASH, (), None),
        (("returned", "[]"), REFUSAL, (), None),
        (("returned", "[]"), CRASH, ("empty",), None),
        (("returned", "[]"), ("returned", "[1]"), (), None),
    ],
)
def test_only_a_new_accident_that_no_test_knows_of_is_listed(rule, before, now, given, sentence):
    marks = rule({"empty": before}, {"empty": now}, given).marks()
    assert [mark.status.detail for mark in marks] == [sentence] * bool(sentence)


@pytest.mark.parametrize(
    ("function", "type_name", "error", "is_listed"),
    [
        ("new", "list", "ZeroDivisionError: division by zero", True),
        ("new", "int", "ZeroDivisionError: division by zero", False),
        ("new", "str", "IndexError: list index out of range", False),
        ("new", "timedelta", "IndexError: list index out of range", True),
        ("new", "dict", "KeyError: 'net'", False),
        ("_new", "list", "ZeroDivisionError: division by zero", False),
        ("page", "list", "ZeroDivisionError: division by zero", False),
    ],
)
def test_without_an_answer_from_the_base_only_a_slip_in_new_code_is_listed(rule, function, type_name, error, is_listed):
    assert bool(list(rule({}, {"empty": ("crashed", error)}, (), function, type_name).marks())) == is_listed


def test_another_type_needs_a_sign(rule):
    assert not list(rule({"none": ("returned", "[]")}, {"none": CRASH}).marks())


@pytest.mark.parametrize(
    ("old_none", "new_none", "is_listed"), [("[3]", "[1, 2]", True), ("[3]", "[3]", False), ("[]", "[1, 2]", False)]
)
def test_a_truth_test_that_now_takes_zero_for_none(rule, old_none, new_none, is_listed):
    before = {"empty": ("returned", "[]"), "none": ("returned", old_none)}
    now = {"empty": ("returned", "[1, 2]"), "none": ("returned", new_none)}
    assert bool(list(rule(before, now, ["none"]).marks())) == is_listed


@pytest.mark.parametrize(
    ("kind", "value", "failing", "now"),
    [
        ("unproven", "1", (), "returns 1"),
        ("unproven", "{}", (), None),
        ("unproven", "<function page>", (), None),
        ("unproven", "1", (TEST,), None),
        ("proven", "1", (), None),
    ],
)
def test_a_listed_line_gains_the_call_unless_a_clock_or_the_fix_is_the_cause(rule, kind, value, failing, now):
    reading = Reading((ToRead("shop.py", 2, 1, "unproven", "why"),), (Region("shop.py", (2,), (), kind),))
    (place,) = rule({"empty": ("returned", "[]")}, {"empty": ("returned", value)}).with_calls(reading, failing).read
    assert place.now == now


@pytest.mark.parametrize(
    ("function", "kinds"),
    [
        ("f(x): return [x]", set()),
        ("f(x: list[str] | None): pass", {"none"}),
        ("f(x: 'Optional[Union[int, str]]'): pass", {"none", "text"}),
        ("f(y, x=0.5, *, z=None): pass", {"float"}),
        ("f(x): return int(x)", {"text", "float"}),
        ("f(x): return x or 1", {"none"}),
        ("f(x): return 1 or x", set()),
        ("f(x): return x is not None", {"none"}),
        ("f(x): return isinstance(x, (str, bytes))", {"text"}),
    ],
)
def test_signs(function, kinds):
    found = kinds_taken(f"class A:\n    def {function}".encode())
    assert {kind for *parameter, kind in found if parameter == ["A.f", "x"]} == kinds
