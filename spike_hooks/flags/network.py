"""Source code that reaches for the network more often than it did.

Uses are counted by library across the whole patch, so code that moves or is reworded stays quiet.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from spike_hooks.flags.edits import LARGEST_PARSED, Edits, Version, flags_by_path
from spike_hooks.languages.javascript.hints import in_javascript
from spike_hooks.languages.python.hints import in_python
from spike_hooks.languages.roles.hints import DOWNLOADER, Use
from spike_hooks.languages.tokens import Code
from spike_hooks.model import Flag

_GO_APIS = {
    "net/http": "Get|Head|Post|PostForm|NewRequest(WithContext)?",
    "net": r"Dial\w*|Lookup\w+",
    "crypto/tls": r"Dial\w*",
    "net/smtp": "Dial|SendMail",
    "net/rpc": r"Dial\w*",
    "google.golang.org/grpc": r"Dial\w*|NewClient",
}


def added_network_calls(edits: Edits) -> list[Flag]:
    balance: Counter[str] = Counter()
    suspects = []
    for edit in edits.files:
        old, new = _uses(edit.old), _uses(edit.new)
        if old is None or new is None:
            continue
        growth = Counter(use.library for use in new)
        growth.subtract(use.library for use in old)
        balance.update(growth)
        old_lines = {line.strip() for line in edit.old.text.split("\n")} if new else set()
        lines = edit.new.text.split("\n")
        grown = sorted((use for use in new if growth[use.library] > 0), key=lambda use: (use.line, use.name))
        fresh = [use for use in grown if "".join(lines[use.line - 1 : use.line]).strip() not in old_lines]
        suspects += [(edit.new.path, use) for use in fresh or grown]
    found = [(path, f"line {use.line}: {use.name}") for path, use in suspects if balance[use.library] > 0]
    return flags_by_path("network-call", found)


def _uses(file: Version) -> list[Use] | None:
    """None for a file that cannot be read."""
    if file.path_class != "source" or not file.text:
        return []
    uses = _READERS[file.language](file.text) if len(file.text) <= LARGEST_PARSED else None
    return None if uses is None else list(uses)


def _in_go(text: str) -> Iterator[Use]:
    if not any(f'"{package}"' in text for package in _GO_APIS):
        return
    code = Code(text, go=True)
    packages = {}
    for index, token in enumerate(code.tokens):
        if (package := code.string(index)) in _GO_APIS:
            before = code.tokens[index - 1]
            is_renamed = before.kind == "word" and before.line == token.line and before.text != "import"
            packages[before.text if is_renamed else package.rpartition("/")[2]] = package
        elif token.text in packages and code[index + 1] == "." != code[index - 1]:
            member = code[index + 4] if code[index + 2] == "DefaultClient" else code[index + 2]
            if re.fullmatch(_GO_APIS[packages[token.text]], member):
                yield Use(packages[token.text], token.line, f"{token.text}.{member}")


def _in_shell(text: str) -> Iterator[Use]:
    for number, line in enumerate(text.split("\n"), 1):
        for program in DOWNLOADER.findall(line.partition("#")[0]):
            yield Use(program, number, program)


_READERS: dict[str, Callable[[str], Iterable[Use] | None]] = {
    "python": in_python,
    "javascript": in_javascript,
    "go": _in_go,
    "shell": _in_shell,
}
