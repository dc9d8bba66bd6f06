"""A Gemini generateContent request: its conversation, and what it asks of the answer."""

from dataclasses import replace
from urllib.parse import parse_qsl

from wellworn.messages.model import Json, JsonObject, Limits
from wellworn.providers.codec import PARTIAL, Harmless, ModelCall, history_obstacle
from wellworn.providers.errors import WireError
from wellworn.providers.fields import parameter_obstacle, texts, whole_number
from wellworn.providers.gemini_fields import camel, json_schema
from wellworn.providers.gemini_messages import read_conversation
from wellworn.providers.structured_output import with_format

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
