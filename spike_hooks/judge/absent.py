"""An object that this clone lacks is neither proof nor failure."""

import re
from collections.abc import Iterable

from spike_hooks.checkout.absent import Absent, FailedRun
from spike_hooks.git.patch import Patch
from spike_hooks.model import GuardResult

# A module that a submodule provides can have any name, so a failure of this kind may always be its doing.
_NOT_FOUND = r"No module named|No such file or directory|Cannot find (module|package)|ENOENT|no required module"
_MOST_NAMED = 3


def account_for_absent(result: GuardResult, patch: Patch, absent: list[Absent], last_failure: FailedRun) -> GuardResult:
    """`inconclusive` if the patch changes an absent object or a deciding test needs one; otherwise a notice."""
    if not absent or result.verdict == "killed":
        return result
    changed = {change.path for change in patch.changes}
    if items := [item for item in absent if item.path in changed or _submodule_above(item, changed)]:
        why = "the patch changes it"
    elif result.verdict != "skipped" and (items := _needed(result, patch, absent, last_failure)):
        why = "the deciding tests may need it"
    else:
        notice = f"the tests ran without {_describe(absent)}; {_remedy(absent)}"
        return result._replace(notices=(*result.notices, notice))
    reason = f"this clone lacks {_describe(items)}, and {why}; {_remedy(items)}"
    return result._replace(verdict="inconclusive", reason=reason, fail_to_pass=())


def _submodule_above(item: Absent, changed: set[str]) -> bool:
    return any(item.path[: slash.start()] in changed for slash in re.finditer("/", item.path))


def _needed(result: GuardResult, patch: Patch, absent: list[Absent], last_failure: FailedRun) -> list[Absent]:
    """The guard confirms a verdict by running the deciding tests alone, so the last failing run is theirs."""
    output, read = last_failure
    added = "\n".join(line for line in patch.diff.decode(errors="replace").split("\n") if line.startswith("+"))
    named = _paths_in(f"{output}\n{added}")
    needed = [item for item in absent if item.path in read or not named.isdisjoint(_spellings(item))]
    if not needed and result.verdict in ("failed", "inconclusive") and re.search(_NOT_FOUND, output):
        return [item for item in absent if item.kind != "LFS object"]
    return needed


def _paths_in(text: str) -> set[str]:
    """Each relative path, dotted name or quoted word in `text`, and each folder or package on the way to it."""
    words = re.findall(r"""([\w@+./-]{1,500})(["'`]?)""", text)
    paths = {re.sub(r"^(\.{1,2}/)+", "", word) for word, quote in set(words) if quote or re.search(r"/|\.\w", word)}
    return paths | {path[: step.start()] for path in paths for step in re.finditer("[./]", path)}


def _spellings(item: Absent) -> tuple[str, ...]:
    if item.kind == "LFS object":
        return item.path, item.path.rpartition("/")[2]
    return item.path, item.path.removesuffix(".py").replace("/", ".")


def _describe(items: list[Absent]) -> str:
    others = len({item.path for item in items}) - 1
    more = f" (and {others} more)" if others else ""
    return f"the {items[0].kind} of {items[0].path}{more}"


def _remedy(items: Iterable[Absent]) -> str:
    commands = list(dict.fromkeys(item.remedy for item in items if item.remedy))
    if not commands:
        return "it is fetched once `git fetch` can reach the remote"
    return f"to fetch it, run `{' && '.join(commands[:_MOST_NAMED])}`"
