"""Annotations for GitHub Actions."""

from collections.abc import Iterator

from spike_hooks.model import Finding, GateResult
from spike_hooks.render.gate import verdict_line


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation(level: str, title: str, message: str, path: str = "", line: int = 1) -> str:
    place = f"file={_property(path)},line={line}," if path else ""
    return f"::{level} {place}title={_property(title)}::{_data(message)}"


def finding_annotation(title: str, found: Finding, level: str = "error") -> str:
    return annotation(level, title, found.message, found.path, found.line)


def gate_annotations(result: GateResult) -> Iterator[str]:
    yield from (annotation("notice", "spike-hooks", notice) for notice in result.notices)
    yield from (finding_annotation(f"spike-hooks: {found.rule}", found) for found in result.findings)
    yield verdict_line(result)
