"""The codec for Gemini's generateContent and streamGenerateContent, also on Vertex AI.

Thoughts, and the provider's own tools, are left out of the conversation.
"""

import base64
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import parse_qsl

from wellworn.messages.model import (
    Assistant,
    Call,
    Conversation,
    Json,
    JsonObject,
    Limits,
    Message,
    Result,
    System,
    Tool,
    User,
)
from wellworn.providers.chat_messages import call_of
from wellworn.providers.codec import (
    NO_ANSWER,
    PARTIAL,
    Answer,
    Body,
    Harmless,
    ModelCall,
    NamedCalls,
    TokenUsage,
    history_obstacle,
    is_served_id,
    new_id,
    with_format,
)
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import (
    STATUSES,
    WireError,
    a_name,
    a_text,
    an_object,
    count,
    expected,
    objects,
    optional_object,
    optional_text,
    parameter_obstacle,
    texts,
    whole_number,
)

_NO_USAGE = {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0}
_VERTEX = re.compile(r"/(?:publishers|endpoints)/")
_ERRORS = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 502: "UNAVAILABLE", 503: "UNAVAILABLE"}

_HARMLESS = frozenset(
    {"contents", "generationConfig", "labels", "model", "safetySettings", "serviceTier", "systemInstruction"}
    | {"toolConfig", "tools"}
)
# These are honoured, or steer sampling or routing so that no answer can violate them.
_HARMLESS_IN_CONFIG = frozenset(
    {"maxOutputTokens", "stopSequences", "frequencyPenalty", "mediaResolution", "modelConfig", "presencePenalty"}
    | {"routingConfig", "seed", "temperature", "thinkingConfig", "topK", "topP"}
    | {"responseJsonSchema", "responseMimeType", "responseSchema"}
)
_ASKS_NOTHING: JsonObject = {
    "candidateCount": 1,
    "responseLogprobs": False,
    "responseModalities": ["TEXT"],
}
_FORMATS = {"text/plain": "text", "application/json": "json_object"}

PLACEHOLDER = "skip_thought_signature_validator"
"""The signature for a call that no model made: https://ai.google.dev/gemini-api/docs/thought-signatures#faqs"""
_ENCODED_PLACEHOLDER = base64.b64encode(PLACEHOLDER.encode()).decode()
"""The field holds bytes, which the SDKs decode. This is what they send when they are given the placeholder."""

# A response must be an object, so the API's reference, its SDK and frameworks put the tool's value under one of these.
_ENVELOPES = ("output", "result", "return_value")
_NAMED_ENVELOPES = ({"content"}, {"error"})  # Vercel's AI SDK repeats the function's name beside one of these.

_SNAKE = re.compile(r"_([a-z])")
_TYPES = {1: "string", 2: "number", 3: "integer", 4: "boolean", 5: "array", 6: "object", 7: "null"}
_COUNTS = frozenset({"maxItems", "maxLength", "maxProperties", "minItems", "minLength", "minProperties"})


class GeminiContent:
    name = "gemini"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and path.endswith((":generateContent", ":streamGenerateContent"))

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        model, _, action = path.rpartition("/")[2].rpartition(":")
        vertex = _VERTEX.search(path) is not None
        stream = action == "streamGenerateContent"
        return read_request(request, query, harmless, model=model, stream=stream, vertex=vertex)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            if is_stream(content_type, content):
                return _assemble(read_events(content))
            whole = read_json(content)
            return _assemble(whole if isinstance(whole, list) else [whole])
        except WireError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
        parts: list[JsonObject] = [{"text": text}] if text or not calls else []
        for name, arguments in calls:
            # Vertex AI has refused the id field on some models, and needs none on any.
            known_as = {} if call.particulars["vertex"] else {"id": new_id("")}
            made = known_as | {"name": name, "args": arguments}
            parts.append({"functionCall": made, "thoughtSignature": _ENCODED_PLACEHOLDER})
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
        response = {"candidates": [candidate], "usageMetadata": _NO_USAGE}
        response |= {"modelVersion": call.conversation.model or "wellworn", "responseId": new_id("")}
        if call.particulars["events"]:
            return Body(EVENT_STREAM, write_events([response]))
        return Body(JSON, encode([response] if call.stream else response))

    def write_error(self, code: str, message: str) -> Body:
        number = STATUSES.get(code, 400)
        status = _ERRORS.get(number, "INVALID_ARGUMENT")
        return Body(JSON, encode({"error": {"code": number, "message": message, "status": status}}))


def _assemble(chunks: Iterable[Json]) -> Answer:
    head: JsonObject = {}
    parts: list[tuple[JsonObject, str]] = []
    finish = None
    for chunk in chunks:
        head |= (fields := _camel(chunk, "the body"))
        if candidate := _first_candidate(fields):
            parts += _parts_of(candidate.get("content"), "candidates[0].content")
            finish = candidate.get("finishReason", finish)
    turn = _read_model_parts(parts)
    if is_served_id(str(head.get("responseId"))):
        turn = replace(turn, served=True)
    # Arguments that are streamed in pieces are not put together.
    whole = not any(part.get("functionCall", {}).get("willContinue") for part, _ in parts)
    model = optional_text(head.get("modelVersion"), "modelVersion") or None
    complete = finish in ("STOP", 1) and whole and "error" not in head
    return Answer(turn, model, _read_usage(head.get("usageMetadata")), complete)


def _read_usage(raw: Json) -> TokenUsage | None:
    if not (usage := _camel(raw, "usageMetadata")):
        return None
    return TokenUsage(
        count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
        count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount"),
        count(usage, "cachedContentTokenCount"),
    )


# A Gemini generateContent request: its conversation, and what it asks of the answer.


def read_request(request: Json, query: str, harmless: Harmless, *, model: str, stream: bool, vertex: bool) -> ModelCall:
    conversation = replace(read_conversation(request), model=model)
    fields = _camel(request, "the body")
    config = _camel(fields.get("generationConfig"), "generationConfig")
    calling = _camel(
        _camel(fields.get("toolConfig"), "toolConfig").get("functionCallingConfig"), "functionCallingConfig"
    )
    form = next((value.partition(";")[0] for name, value in parse_qsl(query) if name in ("alt", "$alt")), "json")
    partial = "cachedContent" in fields
    call = ModelCall(
        conversation=conversation,
        limits=_read_limits(calling),
        obstacle=(PARTIAL if partial else None)
        or parameter_obstacle(fields, _HARMLESS | harmless, {})
        or parameter_obstacle(config, _HARMLESS_IN_CONFIG | harmless, _ASKS_NOTHING)
        or parameter_obstacle(
            calling, {"mode", "allowedFunctionNames"} | harmless, {"streamFunctionCallArguments": False}
        )
        or (None if form in ("json", "sse") else "the request asks for an answer that is not JSON")
        or history_obstacle(conversation.messages),
        partial=partial,
        stream=stream,
        stops=texts(config.get("stopSequences"), "stopSequences"),
        max_tokens=whole_number(config, "maxOutputTokens"),
        particulars={"events": form == "sse", "vertex": vertex},
    )
    if "responseSchema" in config or "responseJsonSchema" in config:
        schema = config.get("responseJsonSchema") or json_schema(config.get("responseSchema"))
        return with_format(call, "json_schema", schema)
    kind = str(config.get("responseMimeType", "text/plain"))
    return with_format(call, _FORMATS.get(kind, kind))


def _read_limits(calling: JsonObject) -> Limits:
    allowed = frozenset(texts(calling.get("allowedFunctionNames"), "allowedFunctionNames")) or None
    match str(calling.get("mode", "AUTO")).upper():
        case "AUTO" | "VALIDATED" | "MODE_UNSPECIFIED":
            return Limits(tools=allowed)
        case "ANY":
            return Limits(text=False, tools=allowed)
        case "NONE":
            return Limits(tools=frozenset())
    raise WireError("functionCallingConfig.mode", "must be AUTO, ANY, VALIDATED or NONE")


def read_conversation(request: Json) -> Conversation:
    """The model is None unless the body names it, as logs do. The API takes it from the path."""
    fields = _camel(an_object(request, "the body"), "the body")
    settings = _camel(fields.get("config"), "config") | fields  # The SDK's own arguments, as some logs hold them.
    contents = fields.get("contents")
    if contents is None:
        raise expected("contents", "a list", contents)
    system = _read_instruction(settings.get("systemInstruction"))
    messages: list[Message] = [System(system)] if system else []
    awaited: list[Call] = []
    for role, parts in _runs([{"parts": [{"text": contents}]}] if isinstance(contents, str) else listed(contents)):
        if role == "model":
            messages.append(turn := _read_model_parts(parts))
            awaited = list(turn.calls)
        elif role == "system":
            messages.append(System(_text_of(parts, "\n")))
        else:
            messages += _read_user_parts(parts, awaited)
    model = optional_text(fields.get("model"), "model").rpartition("/")[2] or None
    return Conversation(tuple(messages), tuple(_read_tools(settings.get("tools"))), model=model)


def read_turn(response: Json) -> Assistant:
    fields = _camel(an_object(response, "the body"), "the body")
    if (candidate := _first_candidate(fields)) is None:
        raise WireError("candidates", "holds no answer")
    turn = _read_model_parts(_parts_of(candidate.get("content"), "candidates[0].content"))
    return replace(turn, served=True) if is_served_id(str(fields.get("responseId"))) else turn


def _first_candidate(response: JsonObject) -> JsonObject | None:
    candidates = (_camel(item, place) for item, place in objects(response.get("candidates"), "candidates"))
    return next((candidate for candidate in candidates if not candidate.get("index")), None)


def _parts_of(content: Json, place: str) -> list[tuple[JsonObject, str]]:
    parts = listed(optional_object(content, place).get("parts"))
    return [(_camel(part, here), here) for part, here in objects(parts, f"{place}.parts")]


def _read_model_parts(parts: list[tuple[JsonObject, str]]) -> Assistant:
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
    return signature in (PLACEHOLDER, _ENCODED_PLACEHOLDER)


def _runs(contents: Json) -> list[tuple[str, list[tuple[JsonObject, str]]]]:
    """Each role with its parts. A chat that streams keeps every chunk of a turn as a content of its own."""
    runs: list[tuple[str, list[tuple[JsonObject, str]]]] = []
    for content, place in objects(contents, "contents"):
        role = optional_text(content.get("role"), f"{place}.role").lower() or "user"
        if role not in ("user", "model", "function", "tool", "system"):
            raise WireError(f"{place}.role", "must be user or model")
        if role == "model" and runs and runs[-1][0] == role:
            runs[-1][1].extend(_parts_of(content, place))
        else:
            runs.append((role, _parts_of(content, place)))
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
    return raw if isinstance(raw, str) else _text_of(_parts_of(raw, "systemInstruction"), "\n")


def _read_tools(raw: Json) -> Iterator[Tool]:
    for group, place in objects(listed(raw), "tools"):
        declarations = listed(_camel(group, place).get("functionDeclarations"))
        for item, here in objects(declarations, f"{place}.functionDeclarations"):
            fields = _camel(item, here)
            schema = fields.get("parametersJsonSchema") or json_schema(fields.get("parameters"))
            yield Tool(
                a_name(fields.get("name"), f"{here}.name"),
                optional_text(fields.get("description"), f"{here}.description"),
                optional_object(schema, f"{here}.parameters"),
            )


def _camel(value: Json, place: str) -> JsonObject:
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
    fields = _camel(schema, "parameters")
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
