"""`next` keeps every byte that it would delete or overwrite, or refuses before it moves anything."""

import pytest

from spike_hooks.errors import SpikeError
from spike_hooks.spike.reset import keep_and_reset
from spike_hooks.store.spikes import current_spike

NOTEBOOK = "code\noutput precious\n"


@pytest.fixture
def started(project):
    project.git("config", "filter.strip.clean", "grep -v output")
    attributes = "*.ipynb filter=strip\n*.txt text\n"
    project.commit({".gitattributes": attributes, ".gitignore": "*.out\n", "old.ipynb": "code\n", "third": "file"})
    project.commit({".spike.toml": 'test = "true"\n'})
    assert project.spike("start", "--hypothesis", "h", "--label", "l", "--task", "t").returncode == 0
    return project


def reset(workspace):
    return keep_and_reset(workspace.repo(), current_spike(workspace.repo()))


def test_filtered_hidden_and_ignored_bytes_are_kept_as_they_were_on_disk(started):
    started.git("update-index", "--assume-unchanged", "app/tax.py")
    started.write({"third": None, "harness/limits.txt": None, ".git/info/exclude": "/harness\n"})
    (started.root / "harness").rmdir()
    work = {
        "old.ipynb": NOTEBOOK,  # Git sees no change in it.
        "new\nline.ipynb": NOTEBOOK,
        "dos.txt": "one\r\n",
        "app/tax.py": "hidden = 1\n",
        "third/deep/result.out": "in the way of a file",
        "harness": "in the way of a folder",
    }
    started.write({path: text.encode() for path, text in work.items()})
    ref = reset(started)
    assert {path: started.repo().read(ref, path).decode() for path in work} == work
    assert started.git("status", "--porcelain") == ""
    assert started.read("third") == "file"


def test_a_repository_in_the_way_is_refused_and_nothing_moves(started):
    started.write({"third": None, "third/inner/work": "precious", "app/tax.py": "edited"})
    started.git("init", "-q", "third/inner")
    with pytest.raises(SpikeError, match="third/inner is a repository"):
        reset(started)
    assert (started.read("third/inner/work"), started.read("app/tax.py")) == ("precious", "edited")
    assert started.git("for-each-ref", "refs/spike") == ""
