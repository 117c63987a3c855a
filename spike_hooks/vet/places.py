"""A `review` always says where to look, also when every line is accounted for."""

from collections.abc import Iterator

from spike_hooks.git.patch import Patch
from spike_hooks.model import ToRead
from spike_hooks.receipts.evaluate import Evaluation

_QUOTED_LENGTH = 30


def places_of_review(patch: Patch, evaluation: Evaluation, conflicts: tuple[str, ...], reason: str) -> Iterator[ToRead]:
    """Where each flag, harness edit or conflict is. With none of those, the first change stands for the branch."""
    gate, guard, reading = evaluation
    causes = [(flag.path, flag.detail, f"{flag.kind}: {flag.detail}") for flag in guard.flags]
    causes += [(path, "", reason) for path in (*(found.path for found in gate.findings), *gate.adopted, *conflicts)]
    paths = [region.path for region in reading.regions] or [change.path for change in patch.changes]
    for path, quoted, detail in dict.fromkeys(causes or [(path, "", reason) for path in paths[:1]]):
        regions = sorted(
            (it for it in reading.regions if it.path == path), key=lambda it: it.kind in ("inert", "equal")
        )
        added = [line for region in regions for line in region.added]
        lines = (patch.repo.read(patch.tree, path) or b"").decode(errors="replace").split("\n") if added else []
        start = quoted.partition("; ")[0][:_QUOTED_LENGTH]
        line = next((line for line in added if start in " ".join(lines[line - 1].split())), next(iter(added), 1))
        yield ToRead(path, line, 1, "other", detail, line)
