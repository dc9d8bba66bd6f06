"""A routine as the boxes of a flow diagram. All that it can call or say is in them. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, assert_never

from wellworn.messages.effects import Effects
from wellworn.messages.model import JsonObject
from wellworn.routines import model
from wellworn.routines.model import Input, Routine, Step, When
from wellworn.server.dashboard.filters import inline
from wellworn.server.dashboard.outline import writes_with

Row: TypeAlias = tuple[str, str]

_SOURCES = {
    "user": "from the user's words",
    "message": "from the user's last message",
    "named": "what the agent has spoken of, from",
    "request": "from the request",
    "read_back": "from the agent's read-back",
    "prompt": "from the system prompt",
    "result": "from the result of",
    "results": "from all results of",
    "records": "the records, as they now are, of",
    "calls": "the latest calls to",
    "arguments": "from the arguments of",
    "error": "from the error of",
}
_FOLLOWS = {model.USER: "a message from the user", model.CONSENT: "a plain yes"}


@dataclass(frozen=True, slots=True)
class Box:
    kind: str
    """What colours it: edge, read, write, talk or logic."""
    label: str
    code: str = ""
    text: str = ""
    rows: tuple[Row, ...] = ()
    branches: "tuple[tuple[str, tuple[Box, ...]], ...]" = ()


def of(routine: Routine, effects: Effects) -> tuple[Box, ...]:
    inputs = tuple((name, _origin(one)) for name, one in routine.inputs.items())
    start = (
        Box("edge", "Starts", rows=tuple(_situation(routine.when))) if routine.when else Box("edge", "Starts when run")
    )
    given = [Box("edge", "Inputs", rows=inputs)] if inputs else []
    return (start, *given, *_boxes(routine.steps, routine, effects), Box("edge", "Ends", rows=_rows(routine.outputs)))


def _boxes(steps: Sequence[Step], routine: Routine, effects: Effects) -> tuple[Box, ...]:
    return tuple(_box(step, routine, effects) for step in steps)


def _box(step: Step, routine: Routine, effects: Effects) -> Box:
    match step:
        case model.CallTool():
            kind = "write" if writes_with(routine, step.tool, effects) else "read"
            failing = () if step.on_error is None else (("If it fails", _boxes(step.on_error, routine, effects)),)
            return Box(kind, kind.title(), step.tool, rows=_rows(step.arguments, step.output), branches=failing)
        case model.CallRoutine():
            return Box("logic", "Run the routine", step.routine, rows=_rows(step.inputs, step.output))
        case model.Decision():
            yes, no = (_boxes(steps, routine, effects) for steps in (step.if_true, step.if_false))
            return Box("logic", "Decide", step.condition, branches=(("Yes", yes), ("No", no)))
        case model.ForEach():
            rows = _rows({} if step.collect is None else {"collect": step.collect}, step.output)
            each = (("Each time", _boxes(step.steps, routine, effects)),)
            return Box("logic", "For each", f"{step.var} in {inline(step.items)}", rows=rows, branches=each)
        case model.SetVar():
            return Box("logic", "Set", rows=_rows(step.values))
        case model.Say():
            return Box("talk", "Say", text=step.text)
        case model.AskUser():
            return Box("talk", "Ask the user", text=step.question, rows=_rows({}, step.var))
        case model.Choose():
            offered = {"among": step.among} | ({"shown as": step.label} if step.label else {})
            return _slot(f"Let the user choose {'several' if step.several else 'one'}", step, offered)
        case model.Collect():
            return _slot("Take from the user's words", step, {"pattern": step.pattern, **step.means})
        case model.Confirm():
            return Box("talk", "Wait for a yes", text=step.text)
        case model.Verify():
            return Box("logic", "Verify", step.condition, step.message)
        case model.AskModel():
            return Box("talk", "Ask the model", text=step.question, rows=_rows({}, step.var))
        case model.HandOver():
            return Box("edge", "Hand over to the model", text=step.reason)
    assert_never(step)


def _slot(label: str, step: model.Choose | model.Collect, rows: JsonObject) -> Box:
    rows |= {} if step.default is None else {"by default": step.default}
    rows |= {"after": list(step.after)} if step.after else {}
    return Box("talk", label, text=step.question, rows=_rows(rows, step.var))


def _rows(values: JsonObject, output: str | None = None) -> tuple[Row, ...]:
    return (*((name, inline(value)) for name, value in values.items()), *([("kept as", output)] if output else []))


def _situation(when: When) -> Iterator[Row]:
    rows = {
        "on a request": " or ".join(when.requests),
        "on a mention of": ", ".join(when.mentions),
        "right after": " or ".join(_FOLLOWS.get(one, one) for one in when.follows),
        "to a read-back with": ", ".join(when.read_back),
        "and without": ", ".join(when.not_read_back),
        "and no other words than": ", ".join(when.read_back_only),
        "once these have run": ", ".join(" or ".join(either) for either in when.after),
        "and not yet": ", ".join(when.before),
        "if": when.condition,
        "only if": "the conversation is like those that it was learned from" if when.guarded else "",
    }
    return ((name, value) for name, value in rows.items() if value)


def _origin(given: Input) -> str:
    if given.source is None:
        return given.type if given.required else f"{given.type}, by default {inline(given.default)}"
    where = " ".join(filter(None, (_SOURCES[given.source], " or ".join(given.tools))))
    return f"{where}, at {given.path}" if given.path else where
