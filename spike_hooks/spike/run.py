"""Playing a spike's attempts unattended. Each step is recorded, so that a second `run` goes on from there."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from spike_hooks.checkout.process import run_command, write_log
from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.local.snapshot import clone_state
from spike_hooks.model import Json, Progress
from spike_hooks.receipts.record import make_receipt
from spike_hooks.spike.attempts import new_attempt, required_spike, updating_spike
from spike_hooks.spike.clone import agent_clone
from spike_hooks.store.files import lock, read_record, worktree_dir, write_record
from spike_hooks.store.queue import Job
from spike_hooks.store.runs import read_outcome, run_dir
from spike_hooks.store.spikes import Rules, Spike, attempt_ref, read_spike, save_progress, spike_folder

_VERSION = 1
# A usage or syntax error, a program that cannot be executed, and one that is not found.
_NOT_STARTED = (2, 126, 127)
_START_SECONDS = 30
_WITH_INPUT = 'exec /bin/sh -c "$1" < "$2"'


class AgentCommand(NamedTuple):
    command: str
    environment: Mapping[str, str]
    budget: float  # seconds for finding what is left to read in each attempt


class _Work(NamedTuple):
    """What an agent handed in."""

    commit: str
    seconds: float
    tokens: int | None
    rc: int | None


def _run_id(rules: Rules, number: int) -> str:
    return f"{rules.id}.{number}"


def _base_and_task(rules: Rules, number: int) -> tuple[str, str]:
    if rules.fixes:
        return rules.fixes[number - 1].base, rules.fixes[number - 1].task
    if rules.must_pass and not rules.task:
        return rules.base, f"Make these tests pass without editing them: {', '.join(rules.must_pass)}"
    return rules.base, rules.task or rules.hypothesis


def _play(repo: Repo, spike: Spike, number: int, agent: AgentCommand, progress: Progress) -> _Work:
    rules = spike.rules
    base, task = _base_and_task(rules, number)
    policy = trusted_policy(repo, clone_state(repo), (rules.base,))._replace(test=rules.test)
    ref, log = attempt_ref(rules.id, number), spike_folder(repo, rules.id) / f"attempt-{number}.log"
    progress("making its clone")
    with agent_clone(repo, base, policy, agent.environment) as clone:
        task_file, tokens_file = clone.scratch / "task", clone.scratch / "tokens"
        task_file.write_text(task, encoding="utf-8")
        environment = clone.environment | {"SPIKE_TASK": task, "SPIKE_TOKENS_FILE": str(tokens_file)}
        seconds = min(rules.minutes * 60 / rules.attempts, spike.seconds_left)
        progress(f"the agent is working, for at most {seconds:.0f} s")
        argv = ["/bin/sh", "-c", _WITH_INPUT, "sh", agent.command, str(task_file)]
        done = run_command(argv, clone.root, environment, seconds)
        write_log(log, done.output, environment)
        commit = clone.hand_in(ref, f"Attempt {number} of spike {rules.id}")
        tokens = tokens_file.read_bytes().strip() if tokens_file.is_file() else b""
    if done.rc in _NOT_STARTED and done.seconds < _START_SECONDS and repo.tree_of(commit) == repo.tree_of(base):
        repo.run("update-ref", "-d", ref)
        last_line = done.output.strip().rpartition("\n")[2][:200]
        raise SpikeError(
            f"the agent did not start (exit code {done.rc}: {last_line}), and no attempt was used; "
            "it runs in a clone, so name a script of your own by its full path"
        )
    return _Work(
        commit, round(done.seconds, 2), int(tokens) if tokens.isdigit() and len(tokens) < 16 else None, done.rc
    )


def _judge(repo: Repo, rules: Rules, number: int, work: _Work, agent: AgentCommand, progress: Progress) -> Json:
    base, task = _base_and_task(rules, number)
    ending = "the agent ran out of time" if work.rc is None else f"the agent exited with {work.rc}" if work.rc else ""
    fix = rules.fixes[number - 1].commit if rules.fixes else None
    attempt = new_attempt(rules, number)._replace(task=task, step=1, agent_seconds=work.seconds, fix=fix, cause=ending)
    job = Job(
        run=_run_id(rules, number),
        root=str(repo.root),
        bases=(base,),
        tree=repo.tree_of(work.commit),
        commit=work.commit,
        label=rules.label,
        tokens=work.tokens,
        environment=dict(agent.environment),
        test=rules.test,
        deep_budget=agent.budget,
        attempt=attempt,
    )
    receipt = make_receipt(repo, job, progress)
    # Beside the receipt's own logs, so that `show` prints it.
    if (log := spike_folder(repo, rules.id) / f"attempt-{number}.log").exists():
        log.replace(run_dir(repo, job.run) / "agent.log")
    return receipt


def _attempt(repo: Repo, spike: Spike, agent: AgentCommand, progress: Progress) -> Json | None:
    """The next attempt's receipt; None if the spike is over."""
    rules, number = spike.rules, spike.used + 1

    def show(step: str) -> None:
        progress(f"attempt {number} of {rules.attempts}: {step}")

    record = spike_folder(repo, rules.id) / f"attempt-{number}.json"
    if handed_in := read_record(record, _VERSION):
        work = _Work(**handed_in)
    elif spike.is_running:
        work = _play(repo, spike, number, agent, show)
        write_record(record, _VERSION, work._asdict())
    else:
        return None
    receipt = read_outcome(repo, _run_id(rules, number)) or _judge(repo, rules, number, work, agent, show)
    with updating_spike(repo):
        save_progress(repo, read_spike(repo, rules.id)._replace(used=number))
    return receipt


@contextmanager
def _taken_over(repo: Repo) -> Iterator[str]:
    """The spike's id. Meanwhile, commits in the user's tree are no attempts."""
    with required_spike(repo) as spike:
        rules = spike.rules
        if not spike.is_open:
            raise SpikeError(f"attempt {spike.used} is under way by hand; close it first with `{suggest('next')}`")
        save_progress(repo, spike._replace(unattended=True))
    try:
        yield rules.id
    finally:
        with updating_spike(repo):
            spike = read_spike(repo, rules.id)
            is_half_done = (spike_folder(repo, rules.id) / f"attempt-{spike.used + 1}.json").exists()
            save_progress(repo, spike._replace(unattended=bool(rules.fixes) or is_half_done or not spike.is_running))


def run_attempts(repo: Repo, agent: AgentCommand, progress: Progress) -> Iterator[Json]:
    """Each attempt's receipt, as it is made."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock(worktree_dir(repo) / "run.lock", wait=False))
        except BlockingIOError:
            raise SpikeError("another `run` is playing this spike; wait for it, or end it") from None
        name = stack.enter_context(_taken_over(repo))
        while receipt := _attempt(repo, read_spike(repo, name), agent, progress):
            yield receipt
