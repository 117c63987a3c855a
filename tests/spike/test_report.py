"""Reports from ledgers that were copied here."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workspace import PROVEN_FIX, Workspace

from spike_hooks.spike.report import build_report

RESULTS = {"won": (0, 1, True), "lost": (1, None, False), "vacuous": (0, 0, False)}


def attempt(result, label="bug", seconds=1, **fields):
    test_rc, guard_rc, accepted = RESULTS[result]
    sizes = {"diff_lines": 10 * seconds, "files": 1, "tokens": None, "seconds": seconds}
    return {
        "run": "r",
        "label": label,
        "base": "abc",
        **sizes,
        "test_rc": test_rc,
        "guard_rc": guard_rc,
        "accepted": accepted,
    } | fields


def ledger(*attempts):
    return "".join(json.dumps(each) + "\n" for each in attempts)


@pytest.fixture
def folder(tmp_path):
    """No repository."""
    return Workspace(tmp_path)


def test_ten_field_ledgers_merge_into_a_row_per_label(folder):
    first = ledger(attempt("won", seconds=4, tokens=5), attempt("vacuous", seconds=9), attempt("won", label="other"))
    second = ledger(attempt("lost", seconds=1, tokens=7), attempt("won", seconds=2), attempt("lost", spike=None))
    folder.write({"a.jsonl": first, "b é.jsonl": ("\ufeff\r\n" + second.replace("\n", "\r\n\r\n")).encode()})
    done = folder.spike("report", "a.jsonl", "b é.jsonl", "--json")
    bug, other = json.loads(done.stdout)["labels"]
    assert done.stderr == ""
    expected = {"attempts": 4, "accepted": 2, "discarded": 1, "median_secs": 4, "max_diff_lines": 90, "tokens": 12}
    assert bug == bug | expected | {"label": "bug", "decision": "restart"}
    assert (other["decision"], other["tokens"]) == ("adopt", None)


@pytest.mark.parametrize(
    "bad",
    [
        "{torn",
        "[1]",
        '{"run": "r"}',
        ledger(attempt("won", accepted="yes")),
        ledger(attempt("won", attempt={"spike": 1})),
    ],
)
def test_bad_line_is_named_and_the_rest_is_reported(folder, bad):
    folder.write({"l.jsonl": ledger(attempt("won")) + "\n" + bad.strip() + "\n" + ledger(attempt("lost"))})
    done = folder.spike("report", "l.jsonl", "--json")
    assert (done.returncode, "l.jsonl:3" in done.stderr) == (0, True)
    assert json.loads(done.stdout)["labels"][0]["attempts"] == 2


def test_copied_ledger_carries_its_rules_and_counts_once(project, folder):
    project.spike("start", "--hypothesis", "It <b>travels</b>", "--label", "floor", "--attempts", "2")
    project.write(PROVEN_FIX)
    project.spike("receipt", "--worktree")
    project.spike("receipt", "--worktree")
    folder.write(dict.fromkeys(("one.jsonl", "two.jsonl"), project.read(".git/spike/receipts.jsonl")))
    [row] = folder.json("report", "one.jsonl", "two.jsonl")["labels"]
    assert (row["attempts"], row["accepted"], row["decision"]) == (1, 1, "narrow")
    assert "It &lt;b&gt;travels" in folder.spike("report", "one.jsonl", "--format", "markdown").stdout


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["won", "lost"]), min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_order_changes_nothing_and_one_more_win_never_worsens_the_decision(results, random):
    def report(results):
        [row] = build_report([attempt(result) for result in results], []).labels
        return row

    ranks = ["kill", "narrow", "adopt"]
    assert report(random.sample(results, len(results))) == report(results)
    assert ranks.index(report([*results, "won"]).decision) >= ranks.index(report(results).decision)
