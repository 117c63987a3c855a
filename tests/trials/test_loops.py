"""An endless loop in JavaScript fails its test. The tests of warm trials have Python's."""

import os
import shutil

from workspace import require

from spike_hooks.policy import Policy
from spike_hooks.record.trial import Edit, Selection, Trial, Variant
from spike_hooks.trials.loops import ENDLESS
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.suite import Suite

SOURCE = "exports.countdown = function (n) {\n  while (n > 0) n -= 1;\n  return n;\n};\n"
TEST = 'require("node:test")("ends", () => require("node:assert").equal(require("./shop").countdown(5), 0));\n'


def test_an_endless_loop_fails_its_test(workspace, tmp_path):
    require(shutil.which("node"), "Node.js")
    workspace.commit({"shop.js": SOURCE, "shop.test.js": TEST})
    repo, command, only = workspace.repo(), "node --test", Selection(("shop.test.js::ends",))
    tree, start = repo.tree_of("HEAD"), SOURCE.index("-= 1")
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    with PreparedCheckout(repo, [tree], command, Policy(command), environment) as checkout:
        suite = Suite(checkout, command, Policy(command))
        assert suite.run(Trial(Variant(tree), only), tmp_path / "log").is_green
        outcome = suite.run(Trial(Variant(tree, (Edit("shop.js", start, start + 4, b"-= 0"),)), only), tmp_path / "log")
    assert not outcome.problem
    assert ENDLESS in outcome.failures[only.tests[0]].errors[0].text
