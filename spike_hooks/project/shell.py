"""Shell text as the simple commands that it holds. Nothing is run: what only a shell could know is `UNKNOWN`."""

import posixpath
import re
from contextlib import suppress

from spike_hooks.project.steps import SHELLS, UNKNOWN, Command, join
from spike_hooks.syntax.treesitter import Node, parse, text

_LONGEST_VALUE = 1000


def last_step(source: bytes) -> int | None:
    """The offset just after the last `&&` that stands outside all brackets; None if there is none."""
    pending = [parse("bash", source)]
    while pending and not (node := pending.pop()).has_error:
        if node.type == "&&":
            return node.end_byte
        if node.type in ("program", "list", "pipeline", "redirected_statement"):
            pending += node.children
    return None


class Script:
    """Goes through a script once, in the order of its text, taking every branch."""

    def __init__(self, source: str, folder: str, path: str) -> None:
        """It starts in `folder`, and `path` is the file that holds it."""
        self.commands: list[Command] = []
        self.captured: list[Command] = []  # those inside `$(...)`
        self.assignments: list[str] = []  # as written
        self._folders = [folder]  # as `pushd` stacks them
        self._variables = dict.fromkeys(("0", "BASH_SOURCE"), f"{UNKNOWN}/{path}")
        root = parse("bash", source.encode(errors="replace"))
        with suppress(RecursionError):
            self._visit(root)
            if not root.has_error:
                return
        self.commands.append(Command(folder, [UNKNOWN]))

    def _visit(self, node: Node) -> None:
        if node.type == "command":
            self._command(node)
        elif node.type == "variable_assignment":
            name, *value = node.named_children
            self.assignments.append(text(node))
            self._variables[text(name)] = "".join(map(self._value, value))[:_LONGEST_VALUE]
        elif node.type in ("command_substitution", "process_substitution"):
            self._value(node)
        else:
            outer = list(self._folders)
            for child in node.named_children:
                self._visit(child)
            self._folders = outer if node.type == "subshell" else self._folders

    def _command(self, node: Node) -> None:
        words: list[str] = []
        for child in node.named_children:
            if child.type == "variable_assignment" or child.type.endswith("_redirect"):
                self._visit(child)
            else:
                is_split = text(child).startswith("$") or text(child).endswith('[@]}"')
                words += self._value(child).split() if is_split else [self._value(child)]
        redirect = node.next_named_sibling
        if len(words) == 1 and words[0] in SHELLS and redirect and redirect.type == "file_redirect":
            words += map(self._value, redirect.named_children if text(redirect).startswith("<") else ())
        if words[:1] in (["cd"], ["pushd"]):
            target = "" if words[-1] in ("cd", "-") else join(self._folders[-1], words[-1])
            self._folders[len(self._folders) - (words[0] == "cd") :] = [target]
        elif words[:1] == ["popd"]:
            self._folders = self._folders[:-1] or self._folders
        else:
            self.commands.append(Command(self._folders[-1], words))

    def _value(self, node: Node) -> str:
        source, parts = text(node), node.named_children
        if node.type in ("command_substitution", "process_substitution"):
            return self._output(node)
        if node.type in ("simple_expansion", "expansion"):
            name, operator = (
                re.sub(r"\[.*", "", text(parts[0])) if parts else "",
                node.child_by_field_name("operator"),
            )
            if name in self._variables:
                return posixpath.dirname(self._variables[name]) if source.endswith("%/*}") else self._variables[name]
            has_default = operator and operator.type in (":-", ":=", "-", "=")
            return "".join(map(self._value, parts[1:])) if has_default else UNKNOWN
        if node.type in ("raw_string", "ansi_c_string"):
            return source.removeprefix("$")[1:-1]
        if parts or node.type == "string":
            return (" " if node.type == "array" else "").join(map(self._value, parts))
        return re.sub(r"(?s)\\(.)", r"\1", source)

    def _output(self, node: Node) -> str:
        """Known only for the commands with which a script finds its own folder."""
        outer, self.commands, self._folders = (self.commands, self._folders), [], list(self._folders)
        for child in node.named_children:
            self._visit(child)
        inner, (self.commands, self._folders) = self.commands, outer
        self.captured.extend(inner)
        folder, words = inner[-1] if inner else ("", [])
        if words[:1] == ["pwd"]:
            return f"{UNKNOWN}/{folder}"
        if words[:1] == ["dirname"]:
            return posixpath.dirname(words[-1])
        return words[-1] if words[:1] in (["realpath"], ["readlink"]) else UNKNOWN
