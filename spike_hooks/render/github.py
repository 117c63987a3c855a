"""Annotations for GitHub Actions."""

from collections.abc import Iterator

from spike_hooks.model import Finding, GateResult
from spike_hooks.render.gate import verdict_line
from spike_hooks.render.output import annotation

__all__ = ["annotation", "finding_annotation", "gate_annotations"]


def finding_annotation(title: str, found: Finding, level: str = "error") -> str:
    return annotation(level, title, found.message, found.path, found.line)


def gate_annotations(result: GateResult) -> Iterator[str]:
    yield from (annotation("notice", "spike-hooks", notice) for notice in result.notices)
    yield from (finding_annotation(f"spike-hooks: {found.rule}", found) for found in result.findings)
    yield verdict_line(result)
