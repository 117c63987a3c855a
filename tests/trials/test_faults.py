"""Real signals, hangs and floods."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workspace import PROVEN_FIX

from spike_hooks.checkout.disposable import remove_leftovers
from spike_hooks.checkout.process import LOG_BYTES, CappedBytes, plain_text, run_command

# A daemon that ignores SIGTERM. It holds a lock for as long as it lives, and then says where it runs.
STUBBORN = """
import fcntl, os, signal, sys, time
if os.fork() == 0:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    lock = open(sys.argv[1], "w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    print(os.getcwd(), file=lock, flush=True)
time.sleep(120)
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_released(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def users_state(workspace):
    files = [path for path in workspace.root.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in files if {"objects", "spike"}.isdisjoint(path.parts)}


@pytest.fixture
def lock(tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    (tmp_path / "lock").touch()
    return tmp_path / "lock"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_no_trace(project, lock, number):
    project.commit(PROVEN_FIX)
    project.write({"app/tax.py": "unsaved work"})
    before = users_state(project)
    command = ["spike-hooks", "receipt", "--test", f"python {lock.with_name('stubborn.py')} {lock}"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as receipt:
        eventually(lock.read_text)
        receipt.send_signal(number)
    eventually(lambda: is_released(lock))
    checkout = Path(lock.read_text().strip())
    assert checkout.exists() or number != signal.SIGKILL
    remove_leftovers(project.repo())
    assert not checkout.exists()
    assert users_state(project) == before


@pytest.mark.parametrize("command", ["vet", "receipt"])
def test_sigterm_ends_a_command_that_only_computes(project, tmp_path, command):
    project.commit(PROVEN_FIX)
    script = f"""
import sys
from spike_hooks import cli
from spike_hooks.gate import gate

def compute(*_):
    open("{tmp_path}/computing", "w").close()
    while True:
        pass

gate.run_gate = compute
sys.exit(cli.main({[command, "--base=HEAD^"] if command == "vet" else [command]}))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root, stdout=subprocess.DEVNULL) as process:
        try:
            eventually((tmp_path / "computing").exists)
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            process.kill()


def test_a_timeout_ends_the_whole_group(lock):
    finished = run_command([sys.executable, "stubborn.py", lock], lock.parent, os.environ, 3)
    assert finished.rc is None
    assert lock.read_text()
    eventually(lambda: is_released(lock))


def test_a_background_child_neither_holds_up_the_run_nor_outlives_it(lock):
    script = f"python stubborn.py {lock} & until [ -s {lock} ]; do sleep 0.1; done; echo done; exit 3"
    finished = run_command(["sh", "-c", script], lock.parent, os.environ, 100)
    assert (finished.rc, finished.output) == (3, "done\n")
    eventually(lambda: is_released(lock))


def test_stop_all_ends_the_commands_of_other_threads(lock):
    script = f"""
import os, pathlib, sys, time
from concurrent.futures import ThreadPoolExecutor
from spike_hooks.checkout.process import run_command, stop_all
job = ThreadPoolExecutor().submit(run_command, [sys.executable, "stubborn.py", "{lock}"], ".", os.environ, 100)
while not os.path.getsize("{lock}"):
    time.sleep(0.02)
stop_all()
print(repr(job.exception()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=lock.parent) == b"KeyboardInterrupt()\n"
    eventually(lambda: is_released(lock))


def test_a_checkout_that_cannot_be_written_is_one_line_and_leaves_nothing(project, tmp_path):
    project.commit(PROVEN_FIX | {"app/large.dat": b"0" * 2_000_000})
    project.commit({"app/tax.py": "def apply_tax(net):\n    return net\n"})
    (tmp_path / "temporary").mkdir()
    limited = "ulimit -f 1000; exec spike-hooks receipt"
    done = project.run("sh", "-c", limited, env={"TMPDIR": str(tmp_path / "temporary")})
    assert (done.returncode, done.stdout) == (1, "")
    assert "cannot write a checkout" in done.stderr.splitlines()[-1]
    assert not list((tmp_path / "temporary").iterdir())


def test_a_flood_of_control_sequences_makes_a_small_plain_log(project, guard):
    project.commit(PROVEN_FIX)
    flood = r"""python -c "print('first' + '\033[2J\033]0;title\007\x9bflood\r\n' * 400_000 + 'last')" """
    guard(project, flood, killed=True)
    log = guard.logs["001-with-the-patch"]
    assert LOG_BYTES / 2 < len(log.encode()) <= LOG_BYTES
    assert "\nfirstflood\n" in log
    assert "bytes left out" in log
    assert "flood\nlast\n" in log


@settings(derandomize=True, database=None)
@given(st.text(st.sampled_from("\x1b[]\\\x07\x9b\r\n\t0;mé")))
def test_plain_text_has_no_control_characters(text):
    assert all(letter.isprintable() or letter in "\n\t" for letter in plain_text(text))


@settings(derandomize=True, database=None)
@given(st.lists(st.text("ab", max_size=30)))
def test_the_cap_keeps_both_ends_however_the_stream_is_cut(chunks):
    kept, whole = CappedBytes(16), "".join(chunks)
    for chunk in chunks:
        kept.add(chunk.encode())
    cut = f"{whole[:4]}\n[... {len(whole) - 16} bytes left out ...]\n{whole[-12:]}"
    assert kept.text() == (cut if len(whole) > 16 else whole)
