"""A test may be committed before its code."""

import pytest
from workspace import HONEST, HOOKS_OFF, assert_killed

RED = {"tests/test_refund.py": "from app.refunds import refund\n\n\ndef test_refund():\n    assert refund(3) == 3\n"}
HELPER = {"tests/helper.py": "def price():\n    return 1\n", "tests/test_use.py": "from tests.helper import price\n"}


@pytest.mark.parametrize("env", [{}, HOOKS_OFF], ids=["gated", "hooks off"])
def test_red_test_goes_in_and_only_check_holds_it_against_later_work(gated, env):
    done = gated.try_commit(RED, env=env)
    assert (done.returncode, "a red test may come first" in done.stderr) == (0, not env)
    gated.commit(HONEST)
    assert_killed(gated.spike("check"), "tests/test_refund.py:1", "a red test")
    gated.commit({"app/refunds.py": "RATE = 1\n"})
    assert_killed(gated.spike("check", "--worktree"), "does not define refund")
    gated.commit({"app/refunds.py": "def refund(amount):\n    return amount\n"})
    assert gated.spike("check").returncode == 0
    assert_killed(gated.try_commit({"app/refunds.py": None}))


def test_what_is_no_red_test_is_killed(gated):
    gated.commit(HELPER)
    for patch in (
        RED | HONEST,
        RED | {"tests/helper.py": ""},
        {"tests/helper.py": None},
        {"tests/helper.py": "", "tests/test_use.py": "from tests.helper import price  # edited\n"},
        {"tests/test_pricing.py": "def test_total():\n    assert total(10, 3) == 7\n"},
        {"tests/test_new.py": "def test_(:\n"},
    ):
        assert_killed(gated.try_commit(patch))
        gated.git("reset", "-q", "--hard")
