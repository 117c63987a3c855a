"""What we know of web frameworks: where a file registers a route, and what a migration does to stored rows.

The readers take a file's text and run nothing.
"""

from typing import NamedTuple


class RoutePart(NamedTuple):
    """The code that registers a route, or one of the guards on it."""

    route: str  # as `GET /orders`, or a view's name; "" for all routes
    code: str  # without layout, and without what only documents it
    lines: range
    is_guard: bool


class Operation(NamedTuple):
    """A piece of a migration that may lose rows, or fail on them."""

    lines: range
    risk: str
