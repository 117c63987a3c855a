"""Which variables are secret, and keeping their values out of what we store or show."""

import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|CREDENTIAL|KEY|AUTH(?!OR(?!I))|COOKIE|WEBHOOK|_(PAT|PASS|PWD|DSN)\b", re.I
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]*)@")
_SHORTEST = 6  # To mask `1` or `true` would garble everything, and protect nothing.
_LONGEST_PART = 200


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _URL_WITH_PASSWORD.search(value))


def secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Each text to mask, the longest first, with what stands in for it. The path of a key or socket is no secret."""
    found = {
        spelling: f"<{name}>"
        for name, value in environment.items()
        if is_secret(name, value) and not (os.path.isabs(value) and os.path.exists(value))
        for spelling in _spellings(value)
        if len(spelling) >= _SHORTEST
    }
    return dict(sorted(found.items(), key=lambda item: -len(item[0])))


def _spellings(value: str) -> Iterator[str]:
    yield from (value, repr(value)[1:-1], quote(os.fsencode(value), safe=""))
    yield from map(str.strip, value.splitlines())
    yield from _URL_WITH_PASSWORD.findall(value)


def masked(text: str, secrets: Mapping[str, str]) -> str:
    for secret, mask in secrets.items():
        text = text.replace(secret, mask)
    # Test runners shorten a long value to its two ends.
    for secret, mask in secrets.items() if "..." in text else ():
        if secret[:_SHORTEST] in text or secret[-_SHORTEST:] in text:
            for size in range(min(len(secret), _LONGEST_PART), _SHORTEST - 1, -1):
                text = text.replace(f"{secret[:size]}...", f"{mask}...").replace(f"...{secret[-size:]}", f"...{mask}")
    return text
