"""A routine as the boxes of a flow diagram. All that it can call or say is in them. No I/O."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, assert_never

from wellworn.messages.effects import Effects
from wellworn.messages.model import JsonObject
from wellworn.routines import model
from wellworn.routines.model import Input, Routine, Step, When, may_write
from wellworn.server.dashboard.filters import inline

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

_FOLLOWS_AS_CLAUSE = {model.USER: "the user has written", model.CONSENT: "the user has said a plain yes to a read-back"}
_QUOTED = 2


@dataclass(frozen=True, slots=True)
class FlowBox:
    kind: str
    """What colours it: edge, read, write, talk or logic."""
    label: str
    code: str = ""
    text: str = ""
    rows: tuple[Row, ...] = ()
    branches: "tuple[tuple[str, tuple[FlowBox, ...]], ...]" = ()


def of(routine: Routine, effects: Effects) -> tuple[FlowBox, ...]:
    inputs = tuple((name, _origin(one)) for name, one in routine.inputs.items())
    start = (
        FlowBox("edge", "Starts", rows=tuple(_situation(routine.when)))
        if routine.when
        else FlowBox("edge", "Starts when run")
    )
    given = [FlowBox("edge", "Inputs", rows=inputs)] if inputs else []
    return (
        start,
        *given,
        *_boxes(routine.steps, routine, effects),
        FlowBox("edge", "Ends", rows=_rows(routine.outputs)),
    )


def _boxes(steps: Sequence[Step], routine: Routine, effects: Effects) -> tuple[FlowBox, ...]:
    return tuple(_box(step, routine, effects) for step in steps)


def _box(step: Step, routine: Routine, effects: Effects) -> FlowBox:
    match step:
        case model.CallTool():
            kind = "write" if writes_with(routine, step.tool, effects) else "read"
            failing = () if step.on_error is None else (("If it fails", _boxes(step.on_error, routine, effects)),)
            return FlowBox(kind, kind.title(), step.tool, rows=_rows(step.arguments, step.output), branches=failing)
        case model.CallRoutine():
            return FlowBox("logic", "Run the routine", step.routine, rows=_rows(step.inputs, step.output))
        case model.Decision():
            yes, no = (_boxes(steps, routine, effects) for steps in (step.if_true, step.if_false))
            return FlowBox("logic", "Decide", step.condition, branches=(("Yes", yes), ("No", no)))
        case model.ForEach():
            rows = _rows({} if step.collect is None else {"collect": step.collect}, step.output)
            each = (("Each time", _boxes(step.steps, routine, effects)),)
            return FlowBox("logic", "For each", f"{step.var} in {inline(step.items)}", rows=rows, branches=each)
        case model.SetVar():
            return FlowBox("logic", "Set", rows=_rows(step.values))
        case model.Say():
            return FlowBox("talk", "Say", text=step.text)
        case model.AskUser():
            return FlowBox("talk", "Ask the user", text=step.question, rows=_rows({}, step.var))
        case model.Choose():
            offered = {"among": step.among} | ({"shown as": step.label} if step.label else {})
            return _slot(f"Let the user choose {'several' if step.several else 'one'}", step, offered)
        case model.Collect():
            return _slot("Take from the user's words", step, {"pattern": step.pattern, **step.means})
        case model.Confirm():
            return FlowBox("talk", "Wait for a yes", text=step.text)
        case model.Verify():
            return FlowBox("logic", "Verify", step.condition, step.message)
        case model.AskModel():
            return FlowBox("talk", "Ask the model", text=step.question, rows=_rows({}, step.var))
        case model.HandOver():
            return FlowBox("edge", "Hand over to the model", text=step.reason)
    assert_never(step)


def _slot(label: str, step: model.Choose | model.Collect, rows: JsonObject) -> FlowBox:
    rows |= {} if step.default is None else {"by default": step.default}
    rows |= {"after": list(step.after)} if step.after else {}
    return FlowBox("talk", label, text=step.question, rows=_rows(rows, step.var))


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


# When a routine starts and what it then does, in plain sentences. No I/O.


def start(routine: Routine) -> str:
    if (when := routine.when) is None:
        return "It starts only when a person or an agent runs it, and never takes a turn in a conversation by itself."
    conditions = ", and ".join(_conditions(routine, when))
    said = f"It starts when {conditions}." if conditions else "It may start at any turn at which it has its inputs."
    if when.guarded:
        said += " Even then, it starts only if the conversation is like those in which the agent did the same."
    if when.examples:
        said += f" It is meant for messages such as {_either(map(_quoted, when.examples[:_QUOTED]))}"
    return said


def what_it_does(routine: Routine, effects: Effects) -> str:
    agreed = routine.when is not None and routine.when.follows == (model.CONSENT,)
    calls = list(_calls(routine.steps, agreed))
    writes = {step.tool for step, _ in calls if writes_with(routine, step.tool, effects)}
    unasked = {step.tool for step, agreed in calls if step.tool in writes and not agreed}
    kinds = {type(step) for step in routine.every_step}
    others = [step.routine for step in routine.every_step if isinstance(step, model.CallRoutine)]
    parts = [
        ("reads with {}", [step.tool for step, _ in calls if step.tool not in writes]),
        ("asks {}", ["the user"] * bool(kinds & {model.AskUser, model.Choose, model.Collect})),
        ("asks {}", ["the model"] * (model.AskModel in kinds)),
        ("runs {}", others),
        ("writes with {}, but only after a yes to a read-back", sorted(writes - unasked)),
        ("writes with {} without asking first", sorted(unasked)),
        ("replies {}", ["in the agent's name"] * (model.Say in kinds)),
    ]
    done = [form.format(_joined(names, "and")) for form, names in parts if names]
    said = f"It then {_joined(done, 'and', ';' if len(done) > 2 else ',')}." if done else "It calls and says nothing."
    return said if may_write(routine, effects) or others else f"{said} It changes nothing."


def writes_with(routine: Routine, tool: str, effects: Effects) -> bool:
    return may_write(Routine(routine.name, (), tools={tool: (routine.tools or {}).get(tool)}), effects)


def _conditions(routine: Routine, when: When) -> Iterator[str]:
    follows = (
        _FOLLOWS_AS_CLAUSE.get(one) or (one if one.endswith(" failed") else f"{one} has just returned")
        for one in when.follows
    )
    sources = (one.tools for one in routine.inputs.values() if one.required and one.source not in ("calls", "error"))
    used = dict.fromkeys(some for some in (*when.after, *sources) if some and not set(some) <= set(when.follows))
    earlier = (f"either {_either(some)}" if len(some) > 1 else some[0] for some in used)
    clauses = {
        "the user asks {}": _either(map(_quoted, when.requests)),
        "the user has mentioned {}": _either(map(_quoted, when.mentions)),
        "{}": _either(follows),
        "that read-back holds {}": _joined(map(_quoted, when.read_back), "and"),
        "it does not hold {}": _either(map(_quoted, when.not_read_back)),
        "it holds no unfamiliar {}": "word" if when.read_back_only else "",
        "the conversation has already used {}": _joined(earlier, "and"),
        "it has not yet used {}": _either(when.before),
        "{} is true": when.condition,
    }
    return (form.format(value) for form, value in clauses.items() if value)


def _calls(steps: Sequence[Step], agreed: bool) -> Iterator[tuple[model.CallTool, bool]]:
    """Each with whether every way to it leads through a yes."""
    for step in steps:
        match step:
            case model.Confirm():
                agreed = True
            case model.CallTool():
                yield step, agreed
                yield from _calls(step.on_error or (), agreed)
            case model.Decision():
                yield from _calls(step.if_true, agreed)
                yield from _calls(step.if_false, agreed)
            case model.ForEach():
                yield from _calls(step.steps, agreed)


def _quoted(text: str) -> str:
    return f"“{text}”"


def _either(names: Iterable[str]) -> str:
    return _joined(names, "or")


def _joined(names: Iterable[str], word: str, comma: str = ",") -> str:
    *others, last = list(dict.fromkeys(names)) or [""]
    return f"{f'{comma} '.join(others)}{comma.strip(',')} {word} {last}" if others else last
