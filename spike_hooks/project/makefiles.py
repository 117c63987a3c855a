"""The commands that make would run for some goals. Both branches of a conditional count."""

import re
from collections.abc import Iterable, Iterator

from spike_hooks.project.steps import UNKNOWN

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_REFERENCE = re.compile(r"(?<!\$)\$(?:\(([\w.-]+)\)|\{([\w.-]+)\}|([@*<^]))")
_FUNCTION = re.compile(r"(?<!\$)\$[({]([\w-]+)[ :](?:[^(){}]|\([^()]*\))*[)}]")
_DEEPEST_REFERENCE = 5
_LONGEST_VALUE = 10_000
_MOST_TARGETS = 500


class Makefile:
    def __init__(self, variables: Iterable[str]) -> None:
        """`variables` are the NAME=VALUE words of the command line, which override the file's own."""
        self._variables = {"MAKE": "make", "RM": "rm", "CC": "cc", "CURDIR": ".", "PWD": "."}
        self._overrides = {name: value for name, _, value in (word.partition("=") for word in variables)}
        self._prerequisites: dict[str, list[str]] = {}
        self._recipes: dict[str, list[str]] = {}

    def read(self, text: str) -> list[str]:
        """Take in one file's rules, and return the files that it includes."""
        includes: list[str] = []
        targets: list[str] = []
        for line in re.sub(r"(?ms)^define .*?^endef", "", text.replace("\\\n", " ")).split("\n"):
            statement = line.partition("#")[0].strip()
            recipe = line if line.startswith("\t") else ""
            if not recipe and (assignment := _ASSIGNMENT.match(statement)):
                name, operator, value = assignment.groups()
                self._variables[name] = f"{self._variables.get(name, '')} {value}" if operator == "+" else value
            elif not recipe and statement.startswith(("include ", "-include ", "sinclude ")):
                includes += self._expanded(statement).split()[1:]
            elif not recipe and ":" in statement:
                rule, _, recipe = statement.partition(";")
                left, _, right = self._expanded(rule).partition(":")
                targets = left.split()
                for target in targets:
                    self._prerequisites.setdefault(target, []).extend(right.replace(":", " ").split())
            for target in targets if recipe.strip() else ():
                self._recipes.setdefault(target, []).append(recipe)
        return includes

    def commands(self, goals: Iterable[str]) -> Iterator[str]:
        """A goal whose name or rule only make could work out gives the command `UNKNOWN`."""
        first = [target for target in self._prerequisites if not target.startswith(".")][:1]
        pending = list(goals) or self._variables.get(".DEFAULT_GOAL", "").split() or first
        if any(UNKNOWN in goal or not self._rules(goal) for goal in pending):
            yield UNKNOWN
        for target in pending:  # grows as prerequisites are found
            for rule, stem in self._rules(target).items():
                needs = [name.replace("%", stem) for name in self._prerequisites[rule] if name != "|"]
                pending += [
                    name for name in dict.fromkeys(needs) if name not in pending and len(pending) < _MOST_TARGETS
                ]
                self._variables |= {"@": target, "*": stem, "<": "".join(needs[:1]), "^": " ".join(needs)}
                yield from (UNKNOWN for name in needs if UNKNOWN in name)
                for line in self._recipes.get(rule, ()):
                    yield self._expanded(line).lstrip("@+- \t").replace("$$", "$")

    def _rules(self, target: str) -> dict[str, str]:
        """The rules for a target, each with what its `%` stands for."""
        rules = {target: ""} if target in self._prerequisites else {}
        for pattern in () if target in self._recipes else self._recipes:
            if "%" in pattern and (match := re.fullmatch(re.escape(pattern).replace("%", "(.+)", 1), target)):
                rules[pattern] = match[1]
        return rules

    def _expanded(self, text: str) -> str:
        variables = self._variables | self._overrides
        for _ in range(_DEEPEST_REFERENCE):
            text = _REFERENCE.sub(lambda use: variables.get(use[1] or use[2] or use[3], UNKNOWN), text[:_LONGEST_VALUE])
        return _FUNCTION.sub(UNKNOWN, text)
