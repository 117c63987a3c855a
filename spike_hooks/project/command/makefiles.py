"""The commands that make would run for some goals. Both branches of a conditional count."""

import re
from collections.abc import Iterable

from spike_hooks.project.command.shell import UNKNOWN

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_REFERENCE = re.compile(r"\$(?:\(([\w.-]+)\)|\{([\w.-]+)\})")
_DEEPEST_REFERENCE = 5
_LONGEST_VALUE = 10_000


class Makefile:
    def __init__(self) -> None:
        self._variables = {"MAKE": "make", "CURDIR": ".", "PWD": "."}
        self._prerequisites: dict[str, list[str]] = {}
        self._recipes: dict[str, list[str]] = {}

    def read(self, text: str) -> list[str]:
        """Take in one file's rules, and return the files that it includes."""
        includes: list[str] = []
        targets: list[str] = []
        for line in text.replace("\\\n", " ").split("\n"):
            statement = line.partition("#")[0].strip()
            if line.startswith("\t"):
                self._add_recipe(targets, line)
            elif assignment := _ASSIGNMENT.match(statement):
                name, operator, value = assignment.groups()
                self._variables[name] = f"{self._variables.get(name, '')} {value}" if operator == "+" else value
            elif statement.startswith(("include ", "-include ", "sinclude ")):
                includes += self._expanded(statement).split()[1:]
            elif ":" in statement:
                rule, _, recipe = statement.partition(";")
                left, _, right = self._expanded(rule).partition(":")
                targets = left.split()
                for target in targets:
                    self._prerequisites.setdefault(target, []).extend(right.lstrip(":").split())
                self._add_recipe(targets, recipe)
        return includes

    def commands(self, goals: Iterable[str]) -> list[str]:
        pending = list(goals) or self._default_goals()
        for target in pending:  # grows as prerequisites are found
            pending += [name for name in dict.fromkeys(self._prerequisites.get(target, ())) if name not in pending]
        lines = [line for target in pending for line in self._recipes.get(target, ())]
        return [self._expanded(line).lstrip("@+- \t").replace("$$", "$") for line in lines]

    def _add_recipe(self, targets: list[str], line: str) -> None:
        for target in targets:
            self._recipes.setdefault(target, []).append(line)

    def _default_goals(self) -> list[str]:
        first = [target for target in self._prerequisites if not target.startswith(".")][:1]
        return self._variables.get(".DEFAULT_GOAL", "").split() or first

    def _expanded(self, text: str) -> str:
        for _ in range(_DEEPEST_REFERENCE):
            text = _REFERENCE.sub(lambda use: self._variables.get(use[1] or use[2], UNKNOWN), text[:_LONGEST_VALUE])
        return text
