import random

import pytest
from results import judged

from spike_hooks.vet.diffs import file_diffs, lines_of


@pytest.mark.parametrize("seed", range(6))
def test_each_number_of_a_merges_diff_names_that_line_in_the_branchs_own_file(workspace, seed):
    chance = random.Random(seed)
    lines = [f"line {number}\n" for number in range(60)]

    def edited(name, first):
        """The two sides edit different lines, so that they merge."""
        new = [[line] for line in lines]
        for number in chance.sample(range(first, 60, 6), 5):
            new[number] = [f"{name} {number}.{copy}\n" for copy in range(chance.randrange(4))]
        return [line for each in new for line in each]

    own = edited("branch", 0)
    workspace.commit({"a.txt": "".join(lines)})
    workspace.branch("work", {"a.txt": "".join(own)})
    workspace.commit({"a.txt": "".join(edited("base", 3))})
    diff = file_diffs(workspace.repo(), judged(workspace, "work"))["a.txt"]
    old, new = lines_of(diff.old_content), lines_of(diff.new_content)
    for line in diff.lines:
        text = new[line.new - 1] if line.new else old[line.old - 1]
        assert line.own_new == (own.index(text) + 1 if text in own else None)
        assert line.own_old == (lines.index(text) + 1 if text in lines else None)
