import sys
from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree
from spike_hooks.errors import SpikeError
from spike_hooks.git.trees import staged_tree, working_tree
from spike_hooks.local.sealing import accept, propose
from spike_hooks.model import SCHEMA
from spike_hooks.render.evidence import text_lines
from spike_hooks.render.gate import finding_lines
from spike_hooks.render.output import answer, confirm, plural, tell


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--worktree", action="store_true", help="seal unstaged harness edits too, for `commit -a`")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(options: Namespace) -> int:
    repo = open_worktree()
    proposal = propose(repo, [staged_tree(repo), *([working_tree(repo)] if options.worktree else [])])
    findings = proposal.findings
    tell(*text_lines(proposal.diff.decode(errors="replace")), *finding_lines(findings, most=len(findings)))
    if not options.yes and not sys.stdin.isatty():
        raise SpikeError(
            "sealing is the owner's decision, and there is no terminal to ask on; the owner may pass --yes"
        )
    if findings:
        if not options.yes and not confirm(f"Accept {plural(len(findings), 'finding')}?"):
            raise SpikeError("nothing was sealed")
        accept(repo, proposal)
    nothing = "nothing to seal" + ("" if options.worktree else "; stage the change, or pass --worktree")
    summary = f"sealed {plural(len(findings), 'finding')}" if findings else nothing
    answer(options.json, {"schema": SCHEMA, "sealed": findings}, [summary])
    return EXIT_OK
