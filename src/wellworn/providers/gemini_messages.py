"""Contents and tools in the shape of Gemini's generateContent. Thoughts, and the provider's own tools, are left out."""

import base64
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.messages.model import (
    Assistant,
    Call,
    Conversation,
    Json,
    JsonObject,
    Message,
    Result,
    System,
    Tool,
    User,
)
from wellworn.providers.chat_messages import call_of
from wellworn.providers.codec import is_served_id
from wellworn.providers.fields import (
    WireError,
    a_name,
    a_text,
    an_object,
    expected,
    objects,
    optional_object,
    optional_text,
)

PLACEHOLDER = "skip_thought_signature_validator"
"""The signature for a call that no model made: https://ai.google.dev/gemini-api/docs/thought-signatures#faqs"""
ENCODED_PLACEHOLDER = base64.b64encode(PLACEHOLDER.encode()).decode()
"""The field holds bytes, which the SDKs decode. This is what they send when they are given the placeholder."""

# A response must be an object, so the API's reference, its SDK and frameworks put the tool's value under one of these.
_ENVELOPES = ("output", "result", "return_value")
_NAMED_ENVELOPES = ({"content"}, {"error"})  # Vercel's AI SDK repeats the function's name beside one of these.

_SNAKE = re.compile(r"_([a-z])")
_TYPES = {1: "string", 2: "number", 3: "integer", 4: "boolean", 5: "array", 6: "object", 7: "null"}
_COUNTS = frozenset({"maxItems", "maxLength", "maxProperties", "minItems", "minLength", "minProperties"})


def read_conversation(request: Json) -> Conversation:
    """The model is None unless the body names it, as logs do. The API takes it from the path."""
    fields = camel(an_object(request, "the body"), "the body")
    settings = camel(fields.get("config"), "config") | fields  # The SDK's own arguments, as some logs hold them.
    contents = fields.get("contents")
    if contents is None:
        raise expected("contents", "a list", contents)
    system = _read_instruction(settings.get("systemInstruction"))
    messages: list[Message] = [System(system)] if system else []
    awaited: list[Call] = []
    for role, parts in _runs([{"parts": [{"text": contents}]}] if isinstance(contents, str) else listed(contents)):
        if role == "model":
            messages.append(turn := read_model_parts(parts))
            awaited = list(turn.calls)
        elif role == "system":
            messages.append(System(_text_of(parts, "\n")))
        else:
            messages += _read_user_parts(parts, awaited)
    model = optional_text(fields.get("model"), "model").rpartition("/")[2] or None
    return Conversation(tuple(messages), tuple(_read_tools(settings.get("tools"))), model=model)


def read_turn(response: Json) -> Assistant:
    fields = camel(an_object(response, "the body"), "the body")
    if (candidate := first_candidate(fields)) is None:
        raise WireError("candidates", "holds no answer")
    turn = read_model_parts(parts_of(candidate.get("content"), "candidates[0].content"))
    return replace(turn, served=True) if is_served_id(str(fields.get("responseId"))) else turn


def first_candidate(response: JsonObject) -> JsonObject | None:
    candidates = (camel(item, place) for item, place in objects(response.get("candidates"), "candidates"))
    return next((candidate for candidate in candidates if not candidate.get("index")), None)


def parts_of(content: Json, place: str) -> list[tuple[JsonObject, str]]:
    parts = listed(optional_object(content, place).get("parts"))
    return [(camel(part, here), here) for part, here in objects(parts, f"{place}.parts")]


def read_model_parts(parts: list[tuple[JsonObject, str]]) -> Assistant:
    calls: list[Call] = []
    served = False
    for part, place in parts:
        if "functionCall" in part:
            fields = an_object(part["functionCall"], place := f"{place}.functionCall")
            call_id = optional_text(fields.get("id"), f"{place}.id")
            call = call_of(call_id, a_name(fields.get("name"), f"{place}.name"), fields.get("args"))
            served |= is_served_id(call_id) if call_id else is_placeholder(part.get("thoughtSignature"))
            calls.append(call if call_id else replace(call, id=_spare_id(call, len(calls))))
    return Assistant(_text_of(parts, ""), tuple(calls), served)


def is_placeholder(signature: Json) -> bool:
    return signature in (PLACEHOLDER, ENCODED_PLACEHOLDER)


def _runs(contents: Json) -> list[tuple[str, list[tuple[JsonObject, str]]]]:
    """Each role with its parts. A chat that streams keeps every chunk of a turn as a content of its own."""
    runs: list[tuple[str, list[tuple[JsonObject, str]]]] = []
    for content, place in objects(contents, "contents"):
        role = optional_text(content.get("role"), f"{place}.role").lower() or "user"
        if role not in ("user", "model", "function", "tool", "system"):
            raise WireError(f"{place}.role", "must be user or model")
        if role == "model" and runs and runs[-1][0] == role:
            runs[-1][1].extend(parts_of(content, place))
        else:
            runs.append((role, parts_of(content, place)))
    return runs


def _read_user_parts(parts: list[tuple[JsonObject, str]], awaited: list[Call]) -> Iterator[Message]:
    others = [(part, place) for part, place in parts if "functionResponse" not in part]
    for part, place in parts:
        if "functionResponse" in part:
            yield _read_result(part["functionResponse"], awaited, f"{place}.functionResponse")
    if others or not parts:
        yield User(_text_of(others, "\n"), media=any("text" not in part for part, _ in others))


def _read_result(raw: Json, awaited: list[Call], place: str) -> Result:
    """It answers the call with its id, or else the first open call of its name, which leaves `awaited`."""
    fields = an_object(raw, place)
    call_id, name = optional_text(fields.get("id"), f"{place}.id"), optional_text(fields.get("name"), f"{place}.name")
    answered = [call for call in awaited if call.id == call_id] or [call for call in awaited if call.name == name]
    if answered:
        awaited.remove(answered[0])
    value = fields.get("response")
    if isinstance(value, dict) and value.get("name") == name and value.keys() - {"name"} in _NAMED_ENVELOPES:
        value = {"output": value["content"]} if "content" in value else {"error": value["error"]}
    error = isinstance(value, dict) and len(value) == 1 and bool(value.get("error"))
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _ENVELOPES:
        (value,) = value.values()
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return Result(answered[0].id if answered else call_id or name, text, error, media=bool(fields.get("parts")))


def _spare_id(call: Call, position: int) -> str:
    # Not from the turn's place in the transcript: a call must get the same id in a response and in the next request.
    digest = zlib.crc32(json.dumps([call.name, call.arguments], sort_keys=True).encode())
    return f"call_{digest:08x}_{position}"


def _text_of(parts: Iterable[tuple[JsonObject, str]], separator: str) -> str:
    said = ((part, place) for part, place in parts if "text" in part and not part.get("thought"))
    return separator.join(a_text(part["text"], f"{place}.text") for part, place in said)


def _read_instruction(raw: Json) -> str:
    return raw if isinstance(raw, str) else _text_of(parts_of(raw, "systemInstruction"), "\n")


def _read_tools(raw: Json) -> Iterator[Tool]:
    for group, place in objects(listed(raw), "tools"):
        declarations = listed(camel(group, place).get("functionDeclarations"))
        for item, here in objects(declarations, f"{place}.functionDeclarations"):
            fields = camel(item, here)
            schema = fields.get("parametersJsonSchema") or json_schema(fields.get("parameters"))
            yield Tool(
                a_name(fields.get("name"), f"{here}.name"),
                optional_text(fields.get("description"), f"{here}.description"),
                optional_object(schema, f"{here}.parameters"),
            )


def camel(value: Json, place: str) -> JsonObject:
    """An object that may be missing, without its nulls, and with `function_call` spelt `functionCall`."""
    return {
        _SNAKE.sub(lambda found: found[1].upper(), name) if "_" in name else name: field
        for name, field in optional_object(value, place).items()
        if field is not None
    }


def listed(value: Json) -> Json:
    """The API takes one object in place of a list of them."""
    return [value] if isinstance(value, dict) else value


def json_schema(schema: Json) -> Json:
    """The JSON Schema that a Gemini schema stands for, so that a tool is the same on every API."""
    if not isinstance(schema, dict):
        return schema
    fields = camel(schema, "parameters")
    written: JsonObject = {}
    for name, value in fields.items():
        if name == "type":
            if kind := _type(value):
                written[name] = [kind, "null"] if fields.get("nullable") and isinstance(kind, str) else kind
        elif name in ("properties", "defs", "$defs") and isinstance(value, dict):
            written["$defs" if name == "defs" else name] = {key: json_schema(each) for key, each in value.items()}
        elif name == "anyOf" and isinstance(value, list):
            written[name] = [*map(json_schema, value), *([{"type": "null"}] if fields.get("nullable") else [])]
        elif name in ("items", "additionalProperties"):
            written[name] = json_schema(value)
        elif name == "ref":
            written["$ref"] = str(value).replace("#/defs/", "#/$defs/")
        elif name in _COUNTS and isinstance(value, str) and value.isdecimal() and len(value) < 20:
            written[name] = int(value)  # Protobuf writes 64-bit numbers as text.
        elif name not in ("nullable", "propertyOrdering"):
            written[name] = value
    return written


def _type(value: Json) -> Json:
    if isinstance(value, str):
        return None if value == "TYPE_UNSPECIFIED" else value.lower()
    return _TYPES.get(value) if isinstance(value, int) else value
