"""The steps that a run does by itself in a project's folder: their tools, their commands' rules, and how they read."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.routines import model
from wellworn.routines.model import Routine, called_tools
from wellworn.routines.templates import expressions, split, value_or_none

SHELL, CHECK, READ, WRITE, SET_VALUE, INSERT, REPLACE = (
    f"project.{verb}" for verb in ("shell", "check", "read", "write", "set_value", "insert", "replace")
)
CHANGES_FILE = (WRITE, SET_VALUE, INSERT, REPLACE)
"""Their result is a diff."""

_TEXT: JsonObject = {"type": "string"}
_VALUE: JsonObject = {"type": ["string", "number", "boolean"]}
_COMMAND: JsonObject = {"run": {"type": "array", "items": _VALUE, "minItems": 1}, "folder": _TEXT}
_ADDED: JsonObject = {"path": _TEXT, "text": _VALUE, "once": {"type": "boolean"}}
_PLACE: JsonObject = {"path": _TEXT, "after": _TEXT, "before": _TEXT, "under": _TEXT}


def _tool(name: str, properties: JsonObject, *required: str) -> tuple[str, Tool]:
    schema = {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}
    return name, Tool(name, "", schema, read_only=name in (CHECK, READ))


TOOLS = dict(
    (
        _tool(SHELL, _COMMAND, "run"),
        _tool(CHECK, _COMMAND, "run"),
        _tool(READ, _PLACE, "path"),
        _tool(WRITE, _ADDED, "path", "text"),
        _tool(SET_VALUE, _PLACE | {"value": _VALUE}, "path", "after", "value"),
        _tool(INSERT, _ADDED | {"under": _TEXT, "above": _TEXT}, "path", "text"),
        _tool(REPLACE, {"path": _TEXT, "old": _VALUE, "new": _VALUE}, "path", "old", "new"),
    )
)

# Programs that take code as an argument: after an option such as -c, or anywhere.
_INTERPRETER = re.compile(r"(?:ba|da|z|k|fi)?sh|su|pwsh|powershell|cmd|python[\d.]*|node|deno|bun|perl|ruby|php|psql")
_CODE_OPTION = re.compile(r"(?i)-[a-z]*[cep]|--eval|--?command|/c")
_ALL_CODE = re.compile(r"ssh|watch|g?sed|[gm]?awk")
_PLAIN = r"[\w.+@-]*"
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")


def works_in_project(routine: Routine) -> bool:
    return not TOOLS.keys().isdisjoint(called_tools(routine))


def command_fault(template: Json, words: Json = None) -> str | None:
    """Why a command may not run: in it, some value would be more than one plain argument.

    `words` are what the `run` of its step came to. Those that are not known yet are None.
    """
    if not isinstance(template, list) or not template or expressions(template[0]):
        return '"run" must be a list that starts with the name of a program, as in [git, tag, "v${inputs.version}"]'
    interpreted = all_code = options_ended = False
    before = ""
    for written, word in zip(template, words or [None] * len(template), strict=True):
        if not expressions(written):
            program = PurePath(str(written)).stem if str(written).endswith(".exe") else PurePath(str(written)).name
            interpreted |= _INTERPRETER.fullmatch(program) is not None
            all_code |= _ALL_CODE.fullmatch(program) is not None
            options_ended |= written == "--"
        elif isinstance(word, str):
            if not options_ended and passes_for_option(word, written):
                return f'the value for {written} starts with "-", and would be taken for an option'
            is_code = all_code or (interpreted and _CODE_OPTION.fullmatch(before))
            if is_code and not re.fullmatch(_PLAIN.join(map(re.escape, split(written)[::2])), word):
                return f"{written} is read as code, so its values may hold only letters, digits and _ . + @ -"
        before = str(written)
    return None


def passes_for_option(word: str, template: str) -> bool:
    """Whether a value has made an option of an argument that was not written as one."""
    return word[:1] == "-" and template[0] != "-" and not _NEGATIVE.fullmatch(word)


def foreseen_fault(routine: Routine, inputs: JsonObject | None = None) -> str | None:
    """The first `command_fault` that can be told before any step is taken."""
    for step in routine.every_step:
        if isinstance(step, model.CallTool) and step.tool in (SHELL, CHECK):
            run = step.arguments.get("run")
            words = [value_or_none(one, {"inputs": inputs or {}}) for one in run] if isinstance(run, list) else None
            if fault := command_fault(run, words):
                return f"{routine.name}:{step.line}: {fault}."
    return None


def spelled(tool: str, arguments: JsonObject) -> str:
    """A call on one line. A command reads as it would be typed."""
    given = dict(arguments)
    if tool in (SHELL, CHECK) and isinstance(run := given.get("run"), list):
        return f"$ {shlex.join(map(str, run))}" + (f"  (in {given['folder']})" if given.get("folder") else "")
    name = f"{tool.removeprefix('project.')} {given.pop('path', '')}" if tool in TOOLS else tool
    return f"{name} {json.dumps(given, ensure_ascii=False)}" if given else name


def outline(
    steps: Sequence[model.Step], scope: Mapping[str, Json], indent: str = ""
) -> Iterator[tuple[model.Step, str]]:
    """A line for each step that acts or decides, with the values filled in that `scope` gives."""
    inner = f"{indent}  "
    for step in steps:
        match step:
            case model.CallTool():
                yield step, indent + spelled(step.tool, _filled(step.arguments, scope))
                yield from _block(step, "if that fails:", step.on_error or (), scope, indent)
            case model.Decision():
                yield step, f"{indent}if {step.condition}:"
                yield from outline(step.if_true, scope, inner)
                yield from _block(step, "otherwise:", step.if_false, scope, indent)
            case model.ForEach():
                yield from _block(step, f"for each {step.var} in {step.items}:", step.steps, scope, indent)
            case model.Verify():
                yield step, f"{indent}verify {step.condition}"
            case model.CallRoutine():
                yield step, f"{indent}run the routine {spelled(step.routine, _filled(step.inputs, scope))}"
            case model.Confirm():
                yield step, f"{indent}ask for a yes: {_filled(step.text, scope)}"


def _block(
    owner: model.Step, heading: str, steps: Sequence[model.Step], scope: Mapping[str, Json], indent: str
) -> Iterator[tuple[model.Step, str]]:
    if steps:
        yield owner, indent + heading
        yield from outline(steps, scope, f"{indent}  ")


def _filled(template: Json, scope: Mapping[str, Json]) -> Json:
    if isinstance(template, dict):
        return {name: _filled(inner, scope) for name, inner in template.items()}
    if isinstance(template, list):
        return [_filled(inner, scope) for inner in template]
    return template if (value := value_or_none(template, scope)) is None else value
