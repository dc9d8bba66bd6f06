"""A JSON Schema of routine files, for editors.

It accepts whatever the reader accepts, and refuses wrong keys and shapes. Variables, expressions and tools are left to
the checker.
"""

from typing import get_args

from wellworn.messages.effects import Effect
from wellworn.messages.model import JsonObject
from wellworn.routines.checker import ROUTINE_NAME
from wellworn.routines.model import InputOrigin, InputType
from wellworn.routines.step_reader import KEYWORDS, STEP_KEYS

_TEXT: JsonObject = {"type": ["string", "number", "boolean"]}
_MAP: JsonObject = {"type": ["object", "null"]}
_STEPS: JsonObject = {"$ref": "#/definitions/steps"}


def routine_schema() -> JsonObject:
    """In draft 7, which the most editors know."""
    routine = _record(
        "routine steps",
        routine=_told(
            {"type": ["string", "boolean"], "pattern": f"^{ROUTINE_NAME.pattern}$"}, "The name of the routine."
        ),
        description=_told(_TEXT, "What it is for."),
        when=_told(_when(), "The situation in which serving may start it. Without it, the routine is only run."),
        tools=_told(
            {"anyOf": [_some(_TEXT), {"type": "object", "additionalProperties": {"enum": [*get_args(Effect), None]}}]},
            "All that it may call: a list, or a map from each name to read or write.",
        ),
        inputs=_told(_MAP | {"additionalProperties": _input()}, "The values that it is given, read as inputs.<name>."),
        steps=_told(_STEPS, "What it does, in order."),
        outputs=_told(_MAP, "Names and values that it ends with."),
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Wellworn routine",
        **routine,
        "definitions": {"steps": _some({"$ref": "#/definitions/step"}), "step": _step()},
    }


def _step() -> JsonObject:
    output = _told(_TEXT, "The variable that receives the result.")
    var = _told(_TEXT, "The variable that receives the answer.")
    condition = _told(_TEXT, "An expression that comes to true or false.")
    call_tool = _record(
        "tool",
        tool=_TEXT,
        arguments=_MAP,
        output=output,
        timeout=_told({"type": "number", "exclusiveMinimum": 0}, "Seconds to wait for each attempt."),
        retries=_told({"type": "integer", "minimum": 0}, "Further attempts at a read, or a write that takes a key."),
        on_error=_told({"allOf": [_STEPS], "not": {"type": "null"}}, "Steps for a failure, whose text is in error."),
    )
    loop = _record(
        "var in",
        var=_told(_TEXT, "The variable that holds each item."),
        **{"in": _told({}, "The list.")},
        steps=_STEPS,
        collect=_told({}, "What to keep of each round."),
        output=output,
    )
    slot = {
        "var": var,
        "question": _told(_TEXT, "What is asked if the customer has not said it."),
        "default": _told({}, "What is taken if the customer says nothing of it."),
        "after": _told(_some(_TEXT), "Words, one of which must come just before a value that is given unasked."),
    }
    choose = _record(
        "var among question",
        among=_told({}, "The list of options."),
        label=_told(_TEXT, "What the customer sees of an option, which is in item."),
        several={"type": "boolean"},
        **slot,
    )
    collect = _record(
        "var pattern question",
        pattern=_told(_TEXT, "A kind, or a regular expression."),
        means=_told(_MAP, "What people write, and the value that is taken for it."),
        **slot,
    )
    arguments = _MAP | {"properties": {"output": output}, "propertyNames": {"not": {"enum": sorted(STEP_KEYS)}}}
    keywords = {
        "choose": _told({"anyOf": [choose, arguments]}, "Take the option that the customer names, or ask which."),
        "collect": _told({"anyOf": [collect, arguments]}, "Take a value from the customer's words, or ask for it."),
        "ask_model": _told(
            _record("question schema var", question=_TEXT, schema=_MAP, var=var),
            "Ask the model one question, whose answer must fit a JSON Schema.",
        ),
        "ask_user": _told(_record("question var", question=_TEXT, var=var), "Ask the user, and keep the answer."),
        "call": _told(
            {"anyOf": [call_tool, _record("routine", routine=_TEXT, inputs=_MAP, output=output)]},
            "Call a tool with options, or another routine.",
        ),
        "confirm": _told(_short(_record("text", text=_TEXT)), "Read the text back, and go on only after a plain yes."),
        "decision": _told(
            _record("condition", condition=condition, if_true=_STEPS, if_false=_STEPS), "Take one branch."
        ),
        "for_each": _told(loop, "Take the steps for each item of a list."),
        "hand_over": _told({"anyOf": [{"type": "null"}, _TEXT, _record("", reason=_TEXT)]}, "End, and give way."),
        "say": _told(_short(_record("text", text=_TEXT)), "Tell the user something."),
        "set_var": _told(_MAP, "Set variables, from top to bottom."),
        "verify": _told(
            _short(_record("condition", condition=condition, message=_TEXT)), "Fail unless the condition holds."
        ),
    }
    keyed = {"type": "object", "minProperties": 1, "maxProperties": 1, "properties": keywords}
    bare = {"type": "string", "not": {"enum": sorted({*KEYWORDS} - {"hand_over", "set_var"})}}
    return {"anyOf": [keyed | {"additionalProperties": _told(arguments, "A tool, with its arguments.")}, bare]}


def _input() -> JsonObject:
    kind = {"enum": list(get_args(InputType))}
    long = _record(
        "",
        type=kind,
        description=_TEXT,
        default=_told({}, "Makes the input optional."),
        **{"from": _told({"enum": list(get_args(InputOrigin))}, "Where serving finds it.")},
        tool=_some(_TEXT),
        path=_TEXT,
        pattern=_told(_TEXT, "A regular expression."),
        choices={"anyOf": [{"type": "object"}, _some(_TEXT)]},
        among=_TEXT,
        by=_some(_TEXT),
    )
    return {"anyOf": [kind, {"type": "null"}, long]}


def _when() -> JsonObject:
    lists = ("examples", "requests", "mentions", "follows", "read_back", "not_read_back", "read_back_only", "before")
    others = {"after": _some(_some(_TEXT)), "condition": _TEXT, "guarded": {"type": "boolean"}}
    return _record("", **dict.fromkeys(lists, _some(_TEXT)), **others)


def _record(required: str, /, **properties: JsonObject) -> JsonObject:
    needs = {"required": required.split()} if required else {}
    return {"type": "object", "properties": properties, **needs, "additionalProperties": False}


def _some(item: JsonObject) -> JsonObject:
    """A list, for which one item may stand alone."""
    return {"anyOf": [{"type": ["array", "null"], "items": item}, item]}


def _short(record: JsonObject) -> JsonObject:
    return {"anyOf": [_TEXT, record]}


def _told(schema: JsonObject, description: str) -> JsonObject:
    # Draft 7 ignores whatever stands beside a $ref.
    return {"description": description, **({"allOf": [schema]} if "$ref" in schema else schema)}
