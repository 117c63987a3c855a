"""`init` and `uninstall`. Each works out every file first, so that bad input changes none."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import tomlkit

from spike_hooks.errors import SpikeError
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Repo, split_nul
from spike_hooks.git.trees import working_tree
from spike_hooks.install import framework, hooks_path, lefthook, plain
from spike_hooks.install.agents import with_hook, without_hook
from spike_hooks.install.files import Document, Journal, rewrite
from spike_hooks.install.launcher import launcher_path, refuse_tracked_python, write_launcher
from spike_hooks.invocation import AGENTS, HOOK_IDS
from spike_hooks.local.snapshot import ensure_snapshot
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.project.detect import questions, setup_command, test_command
from spike_hooks.project.other_runners import results_advice
from spike_hooks.store.audit import delete_audit
from spike_hooks.store.snapshot import delete_every_snapshot

_HEADER = "# The harness's settings. Once committed, a change to this file needs the owner's `spike-hooks seal`.\n"
Runner = Literal["plain", "pre-commit"]


class InitOptions(NamedTuple):
    test: str | None
    runner: Runner | None  # None: pre-commit if the repository has its config
    source: tuple[str, str] | None  # the repository and revision that pre-commit installs us from
    agents: Sequence[str]
    keep_shared_hooks: bool = False


class Installed(NamedTuple):
    runner: Runner
    test: str
    written: tuple[str, ...]
    to_commit: tuple[str, ...]
    needs_seal: bool
    setup: str
    questions: tuple[str, ...]
    ignored: tuple[str, ...]  # agents' settings that git ignores, and that so reach no other clone or worktree


def _with_test(document: Document, test: str) -> Document:
    """Change one key and no comment."""
    if parse_policy(document.encode()).test == test:
        return document
    settings = tomlkit.parse(document.text)
    settings["test"] = test
    return document._replace(text=settings.as_string())


def _plan_policy(repo: Repo, test: str | None) -> tuple[Document, str]:
    """The file as it should be, keeping any settings that it has, and the test command that follows from it."""
    if (repo.root / POLICY_FILE).exists():
        document = Document.read(repo, POLICY_FILE)
    elif (committed := repo.read("HEAD", POLICY_FILE)) is not None:
        parse_policy(committed)
        document = Document(POLICY_FILE, committed.decode())
    else:
        tree = working_tree(repo)
        test = test_command(repo, tree, Policy()) if test is None else test
        setup = {"setup": command} if test and (command := setup_command(repo, tree)) else {}
        document = Document(POLICY_FILE, _HEADER + tomlkit.dumps({"test": test, **setup}))
    if test is not None:
        return _with_test(document, test), test
    return document, test_command(repo, repo.tree_of(repo.head()), parse_policy(document.encode()))


def _names(repo: Repo, paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(str(path.relative_to(repo.root) if path.is_relative_to(repo.root) else path) for path in paths)


def _choose_runner(repo: Repo, options: InitOptions) -> Runner:
    has_hooks_path = options.keep_shared_hooks or hooks_path.scope(repo) is not None
    can_use_framework = not has_hooks_path or framework.runs_at(repo, hooks_path.hooks_dir(repo), "pre-commit")
    if options.runner == "pre-commit" and not can_use_framework:
        raise SpikeError("pre-commit does not install while core.hooksPath is set; use --plain, or unset it")
    uses_framework = (repo.root / framework.CONFIG_FILE).exists() and can_use_framework
    return options.runner or ("pre-commit" if uses_framework else "plain")


def _differs(repo: Repo, document: Document) -> bool:
    return not (repo.root / document.name).exists() or Document.read(repo, document.name) != document


def _husky_folders(repo: Repo) -> list[Path]:
    """The hooks folder of each worktree, if core.hooksPath names one of the kind that husky generates."""
    folder = hooks_path.hooks_dir(repo)
    if folder.name != "_" or not folder.is_relative_to(repo.root):
        return []
    fields = split_nul(repo.run("worktree", "list", "--porcelain", "-z"))
    roots = [Path(field.removeprefix("worktree ")) for field in fields if field.startswith("worktree ")]
    return [root / folder.relative_to(repo.root) for root in roots if (root / ".git").exists()]


def _install_hooks(repo: Repo, runner: Runner, options: InitOptions, journal: Journal) -> list[Path]:
    written = hooks_path.forward_to_shared(repo) if options.keep_shared_hooks else []
    folder = hooks_path.hooks_dir(repo)
    for other in _husky_folders(repo):
        written += plain.stand_in_for_husky(other)
    by_lefthook = lefthook.configured_stages(lefthook.read_config(repo))
    # Unasked, we do not switch on the other hooks of a config that this clone has never installed.
    if options.runner == "pre-commit" and not framework.runs_at(repo, folder, "pre-commit"):
        framework.install_framework(repo)
        journal.note(folder / "pre-commit", None, (folder / "pre-commit").read_bytes())
        written.append(folder / "pre-commit")
    for stage in HOOK_IDS:
        if stage == "pre-commit" and runner == "pre-commit" and framework.runs_at(repo, folder, stage):
            written += plain.remove(folder, stage)
        elif stage not in by_lefthook or not plain.is_lefthooks(folder / stage):
            written += plain.install(folder, stage)
    return written


def _rewrites_our_lines(repo: Repo, name: str) -> bool:
    """Our committed hook entries are harness, so bringing an earlier version's up to date needs a seal."""
    now = (repo.root / name).read_bytes()
    return any(b"spike_hooks=" in line and line not in now for line in (repo.read("HEAD", name) or b"").splitlines())


def _is_ignored(repo: Repo, name: str) -> bool:
    return repo.attempt("check-ignore", "-q", "--", name).returncode == 0


def install(repo: Repo, options: InitOptions) -> Installed:
    hooks_path.refuse_shared(repo, options.keep_shared_hooks)
    refuse_tracked_python(repo)
    runner = _choose_runner(repo, options)
    policy, test = _plan_policy(repo, options.test)
    setup = parse_policy(policy.encode()).setup
    agents = [AGENTS[name] for name in dict.fromkeys(options.agents)]
    documents = [with_hook(Document.read(repo, agent.settings_file), agent) for agent in agents]
    if runner == "pre-commit":
        documents.append(framework.with_gate(Document.read(repo, framework.CONFIG_FILE), options.source))
    if options.runner != "plain" and (config := lefthook.read_config(repo)):
        documents.append(lefthook.with_commands(config, hooks_path.hooks_dir(repo)))

    committed_policy = repo.read("HEAD", POLICY_FILE)
    ensure_snapshot(repo, policy.text if committed_policy is None else None)
    write_launcher(repo)
    journal = Journal(repo)
    written = []
    if is_new_policy := _differs(repo, policy):
        rewrite(repo.root / POLICY_FILE, policy.encode())
        written.append(repo.root / POLICY_FILE)
    for document in documents:
        if _differs(repo, document):
            journal.write(repo.root / document.name, document.encode())
            written.append(repo.root / document.name)
    written += _install_hooks(repo, runner, options, journal)

    in_tree = [path for path in written if path.is_relative_to(repo.root) and not path.is_relative_to(repo.common_dir)]
    to_commit = [name for name in _names(repo, in_tree) if not _is_ignored(repo, name)]
    changes_policy = is_new_policy and committed_policy not in (None, policy.encode())
    needs_seal = changes_policy or any(_rewrites_our_lines(repo, name) for name in to_commit)
    ignored = tuple(agent.settings_file for agent in agents if _is_ignored(repo, agent.settings_file))
    asked = tuple(questions(repo, working_tree(repo), test)) if is_new_policy and options.test is None else ()
    if not parse_policy(policy.encode()).results and options.test != "":
        asked += tuple(results_advice(TreeFiles(repo, working_tree(repo))))
    names = _names(repo, dict.fromkeys(written))
    return Installed(runner, test, names, tuple(to_commit), needs_seal, setup, asked, ignored)


def _settings_without_us(repo: Repo) -> list[Document]:
    """Each settings file that mentions us, as it would be without our entries."""
    documents = [without_hook(Document.read(repo, agent.settings_file), agent) for agent in AGENTS.values()]
    config = Document.read(repo, framework.CONFIG_FILE)
    if any(hook_id in config.text for hook_id in HOOK_IDS.values()):
        documents.append(framework.without_our_hooks(config))
    if (commands := lefthook.read_config(repo)) and lefthook.COMMAND in commands.text:
        documents.append(lefthook.without_commands(commands))
    return [document for document in documents if document != Document.read(repo, document.name)]


def uninstall(repo: Repo) -> tuple[str, ...]:
    """Returns the files that changed. `.spike.toml` and the ledger stay."""
    documents = _settings_without_us(repo)
    journal = Journal(repo)
    changed = []
    for document in documents:
        path = repo.root / document.name
        if not journal.restore(path):
            rewrite(path, document.encode())
        changed.append(path)
    # core.hooksPath may have been set since `init`.
    folders = [
        (repo.common_dir / "hooks").resolve(),
        *([hooks_path.hooks_dir(repo)] if hooks_path.is_own(repo) else []),
        *_husky_folders(repo),
    ]
    for folder in dict.fromkeys(folders):
        changed += [path for stage in HOOK_IDS for path in plain.remove(folder, stage)]
        if journal.restore(folder / "pre-commit"):
            changed.append(folder / "pre-commit")
            if (kept := folder / "pre-commit.legacy").exists():
                kept.rename(folder / "pre-commit")
    changed += hooks_path.stop_forwarding(repo)
    journal.close()
    launcher_path(repo).unlink(missing_ok=True)
    delete_every_snapshot(repo)
    delete_audit(repo)
    return _names(repo, dict.fromkeys(changed))
