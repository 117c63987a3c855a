import os
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path

from spike_hooks.checkout.disposable import remove_leftovers
from spike_hooks.commands import EXIT_ERROR, EXIT_KILL, EXIT_OK, EXIT_REVIEW
from spike_hooks.commands.options import add_format, add_guard_options, chosen_budget, chosen_format, positive_count
from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import CloneState, policy_text
from spike_hooks.git.history import default_branch
from spike_hooks.git.repo import Repo
from spike_hooks.policy import POLICY_FILE, parse_policy
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.render.output import answer, append_to, progress_display, warn
from spike_hooks.render.vet import step_line, vetting_annotations, vetting_json, vetting_lines, vetting_markdown
from spike_hooks.store.runs import prune
from spike_hooks.trials.confinement.choice import for_branches, left_open
from spike_hooks.vet.assess import VetOptions
from spike_hooks.vet.vetting import choose_branches, vet

_EXIT_CODES = {"ship": EXIT_OK, "review": EXIT_REVIEW, "error": EXIT_ERROR, "kill": EXIT_KILL}
_RENDERERS = {"markdown": vetting_markdown, "github": vetting_annotations}

_DEFAULT_BUDGET = 300.0  # seconds


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"'{text}' is not I/N with I from 1 to N")
    return int(match[1]), int(match[2])


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("branches", nargs="*", metavar="BRANCH", help="default: the current one")
    parser.add_argument("--base", metavar="REV", help="default: the remote's default branch, else main or master")
    parser.add_argument("--all", action="store_true", help="every unmerged local and remote branch")
    parser.add_argument("--since", metavar="REV", help="leave out the places that were listed at this commit")
    parser.add_argument("--no-run", action="store_true", help="run none of the branches' code")
    parser.add_argument("--each", action="store_true", help="also give a verdict per commit")
    parser.add_argument("--allow-harness", action="store_true", help="a harness edit means review, not kill")
    parser.add_argument("--jobs", type=positive_count, default=1, metavar="N", help="branches to run at once")
    parser.add_argument("--shard", type=_shard, default=(1, 1), metavar="I/N", help="take the Ith of N shares")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="also append the Markdown form to this file")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page with each branch's marked diff")
    sandbox_help = "insist on bubblewrap, or run the tests as you (default: bubblewrap if it starts, else the fence)"
    parser.add_argument("--sandbox", action=BooleanOptionalAction, help=sandbox_help)
    add_guard_options(parser, _DEFAULT_BUDGET)
    add_format(parser, *_RENDERERS)


def _check_output(path: Path | None, option: str) -> None:
    """Before the tests run, so that a typing mistake does not cost their time."""
    if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
        raise SpikeError(f"{option} cannot write {path}; name a file in a folder that exists and is writable")


def _has_uncommitted_policy(repo: Repo, base: str) -> bool:
    file = repo.root / POLICY_FILE
    if not repo.has_worktree or file.is_symlink() or not file.is_file():
        return False
    committed = (repo.read(commit, POLICY_FILE) or b"" for commit in (base, repo.head() or base))
    return file.read_bytes().splitlines() not in map(bytes.splitlines, committed)


def _vet_options(repo: Repo, base_name: str, options: Namespace) -> VetOptions:
    if options.deep and options.no_run:
        raise SpikeError("--deep runs tests, so it cannot go with --no-run")
    if options.since is not None and (options.all or options.branches[1:]):
        raise SpikeError("--since names an earlier commit of one branch, so vet that branch alone")
    base = repo.commit(base_name)
    policy = parse_policy(policy_text(repo, CloneState(), base), f"{POLICY_FILE} in {base_name}")
    if _has_uncommitted_policy(repo, base):
        warn(f"your edits to {POLICY_FILE} do not count here; commit them to {base_name}, or try a command with --test")
    return VetOptions(
        repo=repo,
        base=base,
        policy=policy if options.test is None else policy._replace(test=options.test),
        environment=detached_environment(repo),
        run_tests=not options.no_run,
        allow_harness=options.allow_harness,
        each=options.each,
        budget=None if options.no_run else chosen_budget(options) or _DEFAULT_BUDGET,
        since=None if options.since is None else repo.commit(options.since),
    )


def run(options: Namespace) -> int:
    form = chosen_format(options)
    _check_output(options.html, "--html")
    _check_output(options.summary, "--summary")
    repo = Repo.discover()
    base_name = default_branch(repo) if options.base is None else options.base
    settings = _vet_options(repo, base_name, options)
    branches = choose_branches(repo, settings.base, options.branches, options.all)
    if settings.run_tests and any(branches.values()):
        settings = settings._replace(confinement=for_branches(repo, options.sandbox))
        if notice := left_open(settings.confinement):
            warn(notice)
        remove_leftovers(repo)
    with progress_display() as progress:
        vetting = vet(
            settings, base_name, branches, options.shard, options.jobs, lambda step: progress(step_line(step))
        )
    answer(form == "json", vetting_json(vetting), _RENDERERS.get(form, vetting_lines)(vetting))
    for result in vetting.branches:
        if result.assessment.verdict == "error":
            warn(f"{result.branch}: {result.assessment.reason}")
    if options.summary:
        append_to(options.summary, vetting_markdown(vetting))
    if options.html:
        from spike_hooks.render.page import vetting_page

        options.html.write_text(vetting_page(repo, vetting), encoding="utf-8")
        warn(f"wrote {options.html}")
    prune(repo)
    return 128 + vetting.interrupted_by if vetting.interrupted_by else _EXIT_CODES[vetting.worst]
