"""A routine as YAML for a person to review. Reading it back gives the same routine."""

from collections.abc import Sequence
from typing import assert_never

from wellworn.messages.model import Json, JsonObject
from wellworn.routines import model
from wellworn.routines.model import Input, Routine, Step, When
from wellworn.routines.step_reader import KEYWORDS, STEP_KEYS
from wellworn.routines.yaml_layout import Names, lay_out


def write_routine(routine: Routine) -> str:
    """The one spelling of a routine, without defaults. It does not check the routine."""
    sections: list[JsonObject] = [{"routine": routine.name, **_given(description=routine.description)}]
    if routine.when is not None:
        sections.append({"when": _when(routine.when)})
    if routine.tools is not None:
        sections.append({"tools": dict(routine.tools) if any(routine.tools.values()) else Names(routine.tools)})
    if routine.inputs:
        sections.append({"inputs": {name: _input(wanted) for name, wanted in routine.inputs.items()}})
    sections.append({"steps": _steps(routine.steps)})
    if routine.outputs:
        sections.append({"outputs": routine.outputs})
    return "\n".join(map(lay_out, sections))


def _when(when: When) -> JsonObject:
    return _given(
        examples=list(when.examples),
        requests=list(when.requests),
        mentions=Names(when.mentions),
        follows=_one_or_more(when.follows),
        read_back=Names(when.read_back),
        not_read_back=Names(when.not_read_back),
        read_back_only=Names(when.read_back_only),
        after=Names(map(_one_or_more, when.after)),
        before=Names(when.before),
        condition=when.condition,
        guarded=when.guarded,
    )


def _input(wanted: Input) -> Json:
    are_their_own = all(phrase == value for phrase, value in wanted.choices.items())
    details = {
        **_given(description=wanted.description),
        **({} if wanted.required else {"default": wanted.default}),
        **_given(**{"from": wanted.source}),
        **_given(tool=_one_or_more(wanted.tools), path=wanted.path, pattern=wanted.pattern),
        **_given(choices=Names(wanted.choices) if are_their_own else dict(wanted.choices)),
        **_given(among=wanted.among, by=Names(wanted.by)),
    }
    if not details:
        return wanted.type
    return details if wanted.type == "string" else {"type": wanted.type, **details}


def _steps(steps: Sequence[Step]) -> list[Json]:
    return [_step(step) for step in steps]


def _step(step: Step) -> Json:
    match step:
        case model.CallTool():
            return _call_tool(step)
        case model.CallRoutine():
            return {"call": {"routine": step.routine, **_given(inputs=step.inputs, output=step.output)}}
        case model.Decision():
            branches = _given(if_true=_steps(step.if_true), if_false=_steps(step.if_false))
            return {"decision": {"condition": step.condition, **branches}}
        case model.ForEach():
            loop = {"var": step.var, "in": step.items, **_given(steps=_steps(step.steps))}
            return {"for_each": loop | _set(collect=step.collect, output=step.output)}
        case model.SetVar():
            return {"set_var": step.values}
        case model.Say():
            return {"say": step.text}
        case model.Confirm():
            return {"confirm": step.text}
        case model.AskUser():
            return {"ask_user": {"question": step.question, "var": step.var}}
        case model.Choose():
            among = Names(step.among) if isinstance(step.among, list) else step.among
            options = {"among": among, **_given(several=step.several, label=step.label)}
            return {"choose": _slot(step, options)}
        case model.Collect():
            return {"collect": _slot(step, {"pattern": step.pattern, **_given(means=step.means)})}
        case model.AskModel():
            return {"ask_model": {"question": step.question, "schema": step.schema, "var": step.var}}
        case model.Verify():
            return {
                "verify": {"condition": step.condition, "message": step.message} if step.message else step.condition
            }
        case model.HandOver():
            return {"hand_over": step.reason} if step.reason else "hand_over"
        case _:
            assert_never(step)


def _slot(step: model.Choose | model.Collect, own: JsonObject) -> JsonObject:
    unasked = _set(default=step.default) | _given(after=Names(step.after))
    return {"var": step.var, **own, **unasked, "question": step.question}


def _call_tool(step: model.CallTool) -> Json:
    output = _set(output=step.output)
    on_error = None if step.on_error is None else _steps(step.on_error)
    options = _set(timeout=step.timeout, retries=step.retries, on_error=on_error)
    if options or step.tool in KEYWORDS or "output" in step.arguments or not STEP_KEYS.isdisjoint(step.arguments):
        return {"call": {"tool": step.tool, **_given(arguments=step.arguments), **output, **options}}
    return {step.tool: step.arguments | output} if step.arguments or output else step.tool


def _one_or_more(names: Sequence[str]) -> Json:
    return names[0] if len(names) == 1 else Names(names)


def _given(**entries: Json) -> JsonObject:
    """Without the entries that are empty."""
    return {key: value for key, value in entries.items() if value}


def _set(**entries: Json) -> JsonObject:
    """Without the entries that are None."""
    return {key: value for key, value in entries.items() if value is not None}
