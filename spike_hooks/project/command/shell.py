"""Shell text as simple commands. Nothing is run; whatever only a shell could know becomes `UNKNOWN`."""

import posixpath
import re
from collections.abc import Iterator

UNKNOWN = "\x01"

_TOKEN = r"""(?s)\#[^\n]*|\d*[<>]+&?|[;&|()\n]|(?:[^\s;&|()<>'"\\]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++"""
_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "export", "local", "readonly"}
# Programs that run the rest of their arguments as a command: alone, or after the word given.
_WRAPPERS = {
    **dict.fromkeys(("env", "exec", "command", "time", "nice", "nohup", "timeout", "xvfb-run", "stdbuf"), ""),
    **dict.fromkeys(("npx", "bunx", "uvx", "cross-env", "c8", "nyc", "dotenv", UNKNOWN), ""),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pipx", "conda", "micromamba"), "run"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bundle"), "exec"),
}
_FOLDER_OPTIONS = ("-C", "--chdir", "--directory")
_WRAPPER_VALUE_OPTIONS = {
    *_FOLDER_OPTIONS,
    *("-u", "-n", "-s", "-k", "-e", "-p", "--name", "--package", "--python", "--project", "--env-file", "--from"),
    *("--with", "--with-editable", "--with-requirements", "--extra", "--group", "--only-group", "--no-group"),
    "--reporter",
}


def join(folder: str, path: str) -> str:
    """`path` from the repository's root. One that starts from an unknown folder is taken to start there."""
    if UNKNOWN in path:
        folder, path = "", path.rpartition(UNKNOWN)[2].lstrip("/")
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def option_values(words: list[str], *options: str) -> list[str]:
    """The values given as `-f X`, `-fX` or `--file=X`."""
    values = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        for option in options:
            prefix = f"{option}=" if option.startswith("--") else option
            if word == option or word.startswith(prefix):
                values.append(following if word == option else word.removeprefix(prefix))
    return values


def operands(words: list[str], value_options: set[str]) -> list[str]:
    """The words that are neither options nor their values."""
    pairs = zip(["", *words], words, strict=False)
    return [word for previous, word in pairs if not word.startswith("-") and previous not in value_options]


def commands(text: str, folder: str, script: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each command with the folder that it runs in. `script` is the path of the file that holds the text."""
    variables: dict[str, str] = {}
    outer_folders = []
    for words in _split(_without_substitutions(text, script), variables):
        if words == ["("] or words[0] == "pushd":
            outer_folders.append(folder)
        elif words[0] in (")", "popd") and outer_folders:
            folder = outer_folders.pop()
        if words[0] in ("cd", "pushd"):
            folder = join(folder, words[-1]) if words[-1] not in ("cd", "-") else ""
        elif words[0] not in ("(", ")"):
            inner_folder, command = _unwrapped(folder, words, variables)
            if command:
                yield inner_folder, command


def _without_substitutions(text: str, script: str) -> str:
    text = text.replace("\\\n", "")
    if "<<" in text:  # a here-document is data, and an apostrophe in it would swallow the commands after it
        text = re.sub(r"""(?ms)(?<!<)<<-? *["']?([A-Za-z]\w*)["']?([^\n]*+)\n.*?(?:^\t*\1$|\Z)""", r"\2", text)
    if "$" not in text and "`" not in text:
        return text
    own_folder = f"{UNKNOWN}/{posixpath.dirname(script)}/."
    text = re.sub(r"""(?:\$\(|`)dirname[- ]+"?\$\{?(?:0|BASH_SOURCE)[^\s)`]*[)`]|\$\{0%/\*\}""", own_folder, text)
    text = re.sub(r"""\$\( *cd[- ]+"?([^\s"&;]+)"?[^()\n]*pwd[^()\n]*\)""", r"\1", text)
    # A program whose output is captured is being tested or consulted; it is not the one that judges.
    return re.sub(r"\$\((?:[^()]|\([^()]*+\))*+\)|`[^`]*+`", UNKNOWN, text)


def _split(text: str, variables: dict[str, str]) -> Iterator[list[str]]:
    words: list[str] = []
    is_redirection = False
    for token in [*(text.split() if _is_plain(text) else re.findall(_TOKEN, text)), "\n"]:
        if token in ";&|()\n":
            if words:
                yield words
            if token in "()":
                yield [token]
            words = []
        elif token[-1] in "<>&" and token.lstrip("0123456789")[0] in "<>":
            is_redirection = token != "<" or words not in (["sh"], ["bash"])  # `sh < script` runs it
            continue
        elif not is_redirection and token[0] != "#" and (words or token not in _KEYWORDS):
            words += _expanded(token, variables)
        is_redirection = False


def _is_plain(text: str) -> bool:
    # Most test commands are, and compiling the pattern would take longer than all the rest.
    return set(text).isdisjoint(";&|()<>#'\"\\\n")


def _expanded(word: str, variables: dict[str, str]) -> list[str]:
    is_split = word[0] == "$"
    if "$" in word:
        pattern = r"\$(?:\{(\w+)(?::?[-=]([^}]*+))?[^}]*+\}|(\w+|[@*]))"
        word = re.sub(pattern, lambda use: variables.get(use[1] or use[3], use[2] or UNKNOWN)[:1000], word)
    if not _is_plain(word):
        word = re.sub(r"""(?s)'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", lambda part: "".join(part.groups("")), word)
    return word.split() if is_split else [word]


def _unwrapped(folder: str, words: list[str], variables: dict[str, str]) -> tuple[str, list[str]]:
    """The command behind assignments and wrappers such as `env` and `uv run`."""
    while words:
        name, equals, value = words[0].partition("=")
        program = posixpath.basename(words[0])
        subcommand = _WRAPPERS.get(program)
        if equals and name.isidentifier():
            variables[name] = value
            words = words[1:]
        elif subcommand == "" or (subcommand and subcommand in words[1:4]):
            start = words.index(subcommand) + 1 if subcommand else 1
            while start < len(words) and words[start][:1] in "-0123456789" and words[start] != "-m":
                start += 2 if words[start] in _WRAPPER_VALUE_OPTIONS else 1
            folder = join(folder, "".join(option_values(words[:start], *_FOLDER_OPTIONS)[-1:]))
            words = ["python", *words[start:]] if words[start : start + 1] == ["-m"] else words[start:]
        else:
            break
    return folder, words
