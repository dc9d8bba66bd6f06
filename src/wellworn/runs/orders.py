"""What a run was asked to do. It is checked before anything happens, and kept whole, so no later edit changes it."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from wellworn.errors import LibraryError, RoutineError, RunError, did_you_mean
from wellworn.files import read_text
from wellworn.language.secrets import is_secret_name
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.checker import ROUTINE_NAME, check_routine
from wellworn.routines.interpreter import input_fault
from wellworn.routines.model import (
    AskModel,
    AskUser,
    CallRoutine,
    CallTool,
    Choose,
    Collect,
    Confirm,
    Input,
    Routine,
    called_tools,
    walk,
)
from wellworn.routines.project_steps import foreseen_fault, works_in_project
from wellworn.routines.reader import read_routine
from wellworn.routines.templates import sole_expression
from wellworn.routines.values import check_size
from wellworn.runs.function_tools import as_json
from wellworn.runs.receipts import CONFIRM
from wellworn.runs.toolbox import ToolBox
from wellworn.runs.tools import KEY, Runnable

_MAX_BYTES = 4_000_000

_read = lru_cache(maxsize=64)(read_routine)


@dataclass(frozen=True)
class Order:
    """The first entry of a journal. Its fields are a stored format: add to them, with defaults, and rename none."""

    texts: list[list[str]]
    """The file's name and the YAML: of the routine, then of each one that it calls."""
    version: int | None = None
    learned: bool = False
    inputs: JsonObject = field(default_factory=dict)
    answers: list[list[Json]] = field(default_factory=list)
    """Variables with the answers that were given beforehand. Each answers one question."""
    tool_files: list[str] = field(default_factory=list)
    secret_names: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    """Those found so far, which a process with another environment could not know."""
    folder: str = ""
    """The working folder of the process that started it, in which the tools of Python files go on working."""
    project: str = ""
    """The folder of its commands and file steps."""
    unapproved: list[str] = field(default_factory=list)
    """Those of its routines that no person had promoted."""

    @cached_property
    def routines(self) -> dict[str, Routine]:
        return {routine.name: routine for routine in (_read(text, file) for file, text in self.texts)}

    @property
    def routine(self) -> Routine:
        return next(iter(self.routines.values()))

    @cached_property
    def in_project(self) -> bool:
        return any(map(works_in_project, self.routines.values()))

    @property
    def bound_inputs(self) -> JsonObject:
        return {name: one.default for name, one in self.routine.inputs.items()} | self.inputs

    def tools_from(self, box: ToolBox, own: Mapping[str, Runnable]) -> dict[str, Runnable]:
        """The tools that it calls. Raises `RoutineError` if one is missing, or does not take what it would be given."""
        names = {name for routine in self.routines.values() for name in called_tools(routine)}
        found = box.find(names - own.keys()) | dict(own)
        specs = {name: replace(one.spec, parameters=_without_key(one.spec.parameters)) for name, one in found.items()}
        problems = [
            problem
            for (file, _), routine in zip(self.texts, self.routines.values(), strict=True)
            for problem in check_routine(_as_run(routine), file, tools=specs, routines=self.routines)
        ]
        if problems:
            raise RoutineError(problems)
        return {name: found[name] for name in names}

    def knowing_secrets(self, tools: Mapping[str, Runnable]) -> "Order":
        """With the names that the tools declare secret, and the inputs and variables that go whole to a secret."""
        names = {*self.secret_names, *(name for tool in tools.values() for name in tool.secrets)}
        handed = (
            sole_expression(template) or ""
            for routine in self.routines.values()
            for step in walk(routine.steps)
            if isinstance(step, CallTool)
            for name, template in step.arguments.items()
            if name in tools[step.tool].secrets or is_secret_name(name)
        )
        names |= {name for source in handed if (name := source.removeprefix("inputs.")).isidentifier()}
        return replace(self, secret_names=sorted(names))

    def given(self, inputs: Mapping[str, object], answers: Iterable[tuple[str, object]]) -> "Order":
        order = replace(
            self,
            inputs=checked_json(dict(inputs), "The inputs"),
            answers=checked_json([[name, value] for name, value in answers], "The answers"),
        )
        if fault := input_fault(self.routine, order.inputs):
            raise RunError(fault[0].upper() + fault[1:] + ("" if fault.endswith((".", "?")) else "."))
        for routine in self.routines.values():
            if unsafe := foreseen_fault(routine, order.bound_inputs if routine is self.routine else None):
                raise RunError(unsafe)
        steps = [step for routine in self.routines.values() for step in walk(routine.steps)]
        asked = {step.var for step in steps if isinstance(step, AskUser | AskModel | Choose | Collect)}
        asked |= {CONFIRM for step in steps if isinstance(step, Confirm)}
        for name, _ in order.answers:
            if name not in asked:
                raise RunError(f'"{self.routine.name}" asks no question for "{name}".{did_you_mean(name, asked)}')
        return order


def find_order(library: Library, routine: str | os.PathLike[str], *, live_only: bool = False) -> Order:
    """A routine of the library or, unless `live_only`, of a file, with all the routines that it calls.

    Those are looked for beside the file, as NAME.yaml, and then in the library.
    """
    folder = None
    if live_only or (isinstance(routine, str) and ROUTINE_NAME.fullmatch(routine)):
        entry = _entry(library, str(routine), live_only)
        order = Order([[entry.name, entry.text]], entry.version, entry.origin == "learned")
    else:
        folder = Path(routine).parent
        order = Order([[str(routine), read_text(Path(routine), _MAX_BYTES, RunError)]])
    texts, known = list(order.texts), {order.routine.name}
    for file, text in texts:  # which grows
        for step in walk(_read(text, file).steps):
            if isinstance(step, CallRoutine) and step.routine not in known:
                known.add(step.routine)
                texts.append(_called(library, folder, step.routine, live_only))
    order = replace(order, texts=texts)
    for (file, _), one in zip(texts, order.routines.values(), strict=True):
        if problems := check_routine(one, file, routines=order.routines):
            raise RoutineError(problems)
    if order.in_project:
        approved = {one.text for one in library.list() if one.state == "live" and one.decided_by == "person"}
        named = zip(order.routines, texts, strict=True)
        order = replace(order, unapproved=[name for name, (_, text) in named if text not in approved])
    return order


def _called(library: Library, folder: Path | None, name: str, live_only: bool) -> list[str]:
    if folder is None or not ROUTINE_NAME.fullmatch(name) or not (file := folder / f"{name}.yaml").is_file():
        return [name, _entry(library, name, live_only).text]
    text = read_text(file, _MAX_BYTES, RunError)
    if (found := _read(text, str(file)).name) != name:
        raise RunError(f'{file}: holds the routine "{found}", and not "{name}". Rename one of them.')
    return [str(file), text]


def _entry(library: Library, name: str, live_only: bool) -> Entry:
    try:
        entry = library.get(name)
    except LibraryError as error:
        raise RunError(str(error)) from error
    if entry.state in ("suspended", "retired") or (live_only and entry.state != "live"):
        raise RunError(f"{name} is {entry.state}, so it is not run. To allow it: wellworn routines promote {name}")
    return entry


def _as_run(routine: Routine) -> Routine:
    """Without the tools that it only allows, or that serving waits for, which need not be at hand."""
    inputs = {name: Input(one.type, required=one.required, default=one.default) for name, one in routine.inputs.items()}
    return replace(routine, tools=None, when=None, inputs=inputs)


def _without_key(schema: JsonObject) -> JsonObject:
    required = schema.get("required")
    return schema | {"required": [name for name in required if name != KEY]} if isinstance(required, list) else schema


def checked_json(value: object, what: str) -> Json:
    try:
        json.dumps(value, skipkeys=True, default=_refuse_hidden)
        plain = as_json(value)
        check_size(plain)
    except (ValueError, RecursionError) as error:
        raise RunError(f"{what} cannot be kept: {error}.") from error
    return plain


def _refuse_hidden(value: object) -> None:
    if hasattr(value, "get_secret_value"):
        raise ValueError("a SecretStr would become stars. Give its text, for an argument that is declared secret")


def from_text(text: str, is_text: bool) -> Json:
    """A value that was typed: JSON if it can be read as such and text is not what is wanted."""
    try:
        return text if is_text else json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        return text
