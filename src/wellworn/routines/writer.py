"""A routine as YAML for a person to review. Reading it back gives the same routine."""

import re
from collections.abc import Iterator, Sequence
from typing import assert_never

from wellworn.messages.model import Json, JsonObject
from wellworn.routines import model
from wellworn.routines.model import Input, Routine, Step, When
from wellworn.routines.project_steps import CHECK, SHELL
from wellworn.routines.step_reader import KEYWORDS, STEP_KEYS

WIDTH = 100

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
# Besides what YAML forbids, the characters that would hide text from a reviewer or turn it round.
_HIDDEN = "\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[\t\n{_HIDDEN}]")
_ESCAPED = re.compile(f'[\\\\"\t\n{_HIDDEN}]')
_UNFIT_FOR_BLOCK = re.compile(f"[\t{_HIDDEN}]| \n|\\A\\s| \\Z|\n\n\\Z")
_UNFIT_FOR_PLAIN = re.compile(
    r"""\A[-+.?:,\[\]{}#&*!|>'"%@`~=<0-9\s] | :\s | \s\# | [:\s]\Z | \A(?i:y|n|yes|no|on|off|true|false|null|)\Z""",
    re.VERBOSE,
)
_UNFIT_FOR_FLOW = re.compile(r"[,\[\]{}:?]")
_FOLD = re.compile(r"(?<=\S) (?=\S)")
_LONGEST_KEY = 200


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
    run = step.arguments.get("run") if step.tool in (SHELL, CHECK) else None
    words = {"run": Names(run)} if isinstance(run, list) and all(isinstance(one, str) for one in run) else {}
    return {step.tool: step.arguments | words | output} if step.arguments or output else step.tool


def _one_or_more(names: Sequence[str]) -> Json:
    return names[0] if len(names) == 1 else Names(names)


def _given(**entries: Json) -> JsonObject:
    """Without the entries that are empty."""
    return {key: value for key, value in entries.items() if value}


def _set(**entries: Json) -> JsonObject:
    """Without the entries that are None."""
    return {key: value for key, value in entries.items() if value is not None}


# JSON values as YAML text that every reader, of YAML 1.1 or 1.2, takes the same way.
#
# The layout is done here because a routine's text is hashed and kept in git: it must not change with a library's
# release.


class Names(list[Json]):
    """A list to write on one line if it fits."""


def lay_out(entries: JsonObject) -> str:
    return "".join(f"{line}\n" for line in _entries(entries, ""))


def _entries(entries: JsonObject, indent: str) -> Iterator[str]:
    for key, value in entries.items():
        written = _scalar(key)
        if len(written) > _LONGEST_KEY:  # YAML wants a long key announced
            yield f"{indent}? {written}"
            written = ""
        yield from _value(f"{indent}{written}:", value, indent + "  ")


def _value(head: str, value: Json, indent: str) -> Iterator[str]:
    """The lines of a value that follows `head`: a key, or the dash of an item."""
    if isinstance(value, str):
        yield from _text(head, value, indent)
    elif not isinstance(value, list | dict) or not value:
        yield f"{head} {_flow(value)}"
    elif isinstance(value, Names) and len(line := f"{head} {_flow(value)}") <= WIDTH:
        yield line
    else:
        lines = _entries(value, indent) if isinstance(value, dict) else _items(value, indent)
        yield f"{head} {next(lines).removeprefix(indent)}" if head.endswith("-") else head
        yield from lines


def _items(items: list[Json], indent: str) -> Iterator[str]:
    for item in items:
        yield from _value(f"{indent}-", item, indent + "  ")


def _text(head: str, text: str, indent: str) -> Iterator[str]:
    line = f"{head} {_scalar(text)}"
    if _UNFIT_FOR_BLOCK.search(text):
        yield line
    elif "\n" in text:
        yield f"{head} |" if text.endswith("\n") else f"{head} |-"
        yield from (indent + part if part else "" for part in text.removesuffix("\n").split("\n"))
    elif len(line) > WIDTH and len(folded := _folded(text, WIDTH - len(indent))) > 1:
        yield f"{head} >-"
        yield from (indent + part for part in folded)
    else:
        yield line


def _folded(text: str, width: int) -> list[str]:
    """Lines that give the text again when joined by single spaces. An expression stays on one line if it can."""
    words: list[str] = []
    for word in _FOLD.split(text):
        if words and len(words[-1]) + len(word) < width and words[-1].rfind("${") > words[-1].rfind("}"):
            words[-1] += f" {word}"
        else:
            words.append(word)
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _flow(value: Json) -> str:
    if isinstance(value, str):
        return _quoted(value) if _UNFIT_FOR_FLOW.search(value) else _scalar(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        mantissa, e, exponent = repr(value).partition("e")
        return f"{mantissa if '.' in mantissa else mantissa + '.0'}{e}{exponent}"  # YAML 1.1 needs the point
    return "null" if value is None else str(value).lower()


def _scalar(text: str) -> str:
    return _quoted(text) if _UNFIT_FOR_PLAIN.search(text) or _NEEDS_ESCAPE.search(text) else text


def _quoted(text: str) -> str:
    if ("\\" in text or '"' in text) and not _NEEDS_ESCAPE.search(text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + _ESCAPED.sub(lambda odd: _ESCAPES.get(odd[0]) or f"\\u{ord(odd[0]):04x}", text) + '"'
