"""The codec for Gemini's generateContent and streamGenerateContent, also on Vertex AI."""

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import parse_qsl

from wellworn.messages.model import Json, JsonObject, Limits
from wellworn.providers.codec import (
    NO_ANSWER,
    PARTIAL,
    Answer,
    Body,
    Calls,
    Harmless,
    ModelCall,
    TokenUsage,
    history_obstacle,
    is_served_id,
    new_id,
)
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import STATUSES, WireError, count, optional_text, parameter_obstacle, texts, whole_number
from wellworn.providers.gemini_messages import (
    ENCODED_PLACEHOLDER,
    camel,
    first_candidate,
    json_schema,
    parts_of,
    read_conversation,
    read_model_parts,
)
from wellworn.providers.structured_output import with_format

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

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
        parts: list[JsonObject] = [{"text": text}] if text or not calls else []
        for name, arguments in calls:
            # Vertex AI has refused the id field on some models, and needs none on any.
            known_as = {} if call.particulars["vertex"] else {"id": new_id("")}
            made = known_as | {"name": name, "args": arguments}
            parts.append({"functionCall": made, "thoughtSignature": ENCODED_PLACEHOLDER})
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
        head |= (fields := camel(chunk, "the body"))
        if candidate := first_candidate(fields):
            parts += parts_of(candidate.get("content"), "candidates[0].content")
            finish = candidate.get("finishReason", finish)
    turn = read_model_parts(parts)
    if is_served_id(str(head.get("responseId"))):
        turn = replace(turn, served=True)
    # Arguments that are streamed in pieces are not put together.
    whole = not any(part.get("functionCall", {}).get("willContinue") for part, _ in parts)
    model = optional_text(head.get("modelVersion"), "modelVersion") or None
    complete = finish in ("STOP", 1) and whole and "error" not in head
    return Answer(turn, model, _read_usage(head.get("usageMetadata")), complete)


def _read_usage(raw: Json) -> TokenUsage | None:
    if not (usage := camel(raw, "usageMetadata")):
        return None
    return TokenUsage(
        count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
        count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount"),
        count(usage, "cachedContentTokenCount"),
    )


# A Gemini generateContent request: its conversation, and what it asks of the answer.


def read_request(request: Json, query: str, harmless: Harmless, *, model: str, stream: bool, vertex: bool) -> ModelCall:
    conversation = replace(read_conversation(request), model=model)
    fields = camel(request, "the body")
    config = camel(fields.get("generationConfig"), "generationConfig")
    calling = camel(camel(fields.get("toolConfig"), "toolConfig").get("functionCallingConfig"), "functionCallingConfig")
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
