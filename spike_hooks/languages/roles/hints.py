"""What the readers of network calls share."""

import re
from typing import NamedTuple, Protocol

VERBS = "get|post|put|patch|delete|head|options|request|stream|send"
DOWNLOADER = re.compile(r"(?:^|[;&|(`])[ \t]*+(curl|wget)(?= |$)", re.MULTILINE)


class Use(NamedTuple):
    library: str
    line: int
    name: str


class HintReader(Protocol):
    """Finds what the flags look for in source."""
