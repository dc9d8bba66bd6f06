"""What the checks of one routine share: its surroundings, the problems found, and the check of an expression."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wellworn.errors import Problem, did_you_mean
from wellworn.messages.model import Json, Tool
from wellworn.routines.expressions import ExpressionError, fields, names, shown, wrong_calls
from wellworn.routines.model import Routine
from wellworn.routines.templates import condition_source, expressions, strings

MAX_VALUE_DEPTH = 24

Variables: TypeAlias = dict[str, str]
"""Each variable that has been seen: an empty string if it is surely set, else why it may not be."""

_TOOL_NAME = re.compile(r"[\w][\w.:/-]{0,199}")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Spot:
    """A part of a routine: how a message names it, and its first line."""

    label: str
    line: int


@dataclass(slots=True)
class Findings:
    routine: Routine
    file: str
    tools: Mapping[str, Tool] | None
    routines: Mapping[str, Routine] | None
    lines_of: Mapping[str, Sequence[int]]
    whole: bool
    problems: list[Problem] = field(default_factory=list)

    def report(self, spot: Spot, message: str, near: str | None = None) -> None:
        """Note a problem, on the line where the key or text `near` stands if that is known."""
        lines = self.lines_of.get(near, ()) if near else ()
        line = next((line for line in lines if line >= spot.line), spot.line)
        self.problems.append(Problem(self.file, line, f"{spot.label} {message}"))

    def lack(self, spot: Spot, message: str, near: str | None = None) -> None:
        """Note that something is missing, unless it may lie in a part of the file that could not be read."""
        if self.whole:
            self.report(spot, message, near)

    def check_tool(self, spot: Spot, verb: str, name: str, also: Iterable[str] = ()) -> None:
        if not _TOOL_NAME.fullmatch(name):
            self.report(spot, f'{verb} "{name}", which cannot be the name of a tool.', name)
        elif self.tools is not None and name not in self.tools:
            hint = did_you_mean(name, [*self.tools, *also])
            self.report(spot, f'{verb} "{name}", but there is no such tool.{hint}', name)

    def check_json(self, spot: Spot, value: Json) -> bool:
        """Whether YAML can spell the value. What is built in Python, not read from a file, may be anything."""
        if fault := _json_fault(value, MAX_VALUE_DEPTH):
            self.report(spot, f"holds {fault}.")
        return not fault

    def check_template(
        self, spot: Spot, template: Json, variables: Variables, inputs: Collection[str] | None = None
    ) -> None:
        if self.check_json(spot, template):
            for text in strings(template):
                self._check_text(spot, text, variables, inputs, condition=False)

    def check_condition(self, spot: Spot, condition: str, variables: Variables) -> None:
        if not condition.strip():
            self.lack(spot, "has no condition.")
        elif self.check_json(spot, condition):
            self._check_text(spot, condition, variables, None, condition=True)

    def _check_text(
        self, spot: Spot, text: str, variables: Variables, inputs: Collection[str] | None, condition: bool
    ) -> None:
        try:
            for source in [condition_source(text)] if condition else expressions(text):
                quoted = f'"{" ".join(text.split())[:80]}"' if condition else shown(source)
                for fault in wrong_calls(source):
                    self.report(spot, f"has {quoted}, but {fault}", text)
                for fault in self._unset(source, variables, self.routine.inputs if inputs is None else inputs):
                    self.lack(spot, f"reads {quoted}, but {fault}", text)
        except ExpressionError as error:
            self.report(spot, f"has {error}.", text)

    def _unset(self, source: str, variables: Variables, inputs: Collection[str]) -> Iterable[str]:
        for name in sorted(names(source) - {"inputs"}):
            if name not in variables:
                hint = (
                    f' Did you mean "inputs.{name}"?' if name in inputs else did_you_mean(name, [*variables, "inputs"])
                )
                yield f'nothing sets "{name}" before it.{hint}'
            elif variables[name]:
                yield f'"{name}" {variables[name]}.'
        for name in sorted(fields(source, "inputs").difference(inputs)):
            if name in self.routine.inputs:
                yield f'the input "{name}" does not stand above it.'
            else:
                yield f'there is no input "{name}".{did_you_mean(name, inputs)}'


def _json_fault(value: Json, depth: int) -> str:
    if isinstance(value, str):
        return "half of a surrogate pair" if not value.isascii() and _SURROGATE.search(value) else ""
    if isinstance(value, float):
        return "" if math.isfinite(value) else "a number that is infinite or undefined"
    if value is None or isinstance(value, int):
        return "a number that is too large" if value and value.bit_length() > 1000 else ""
    if not isinstance(value, list | dict):
        return f"a {type(value).__name__}, which is not JSON"
    if not depth:
        return f"a value that is nested more than {MAX_VALUE_DEPTH} deep"
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        return "a key that is not a string"
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next((fault for part in parts if (fault := _json_fault(part, depth - 1))), "")
