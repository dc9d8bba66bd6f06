"""The codecs for Bedrock: Converse with ConverseStream, and Anthropic's Messages through InvokeModel."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.messages.model import Assistant, Conversation, Json, JsonObject
from wellworn.providers import anthropic, compatible, strict_json
from wellworn.providers.anthropic import read_request
from wellworn.providers.codec import NO_ANSWER, PARTIAL, Answer, Body, Harmless, ModelCall, NamedCalls, with_format
from wellworn.providers.events import (
    AWS_EVENT_STREAM,
    FAILURE,
    JSON,
    encode,
    is_framed,
    read_frames,
    read_json,
    write_frames,
)
from wellworn.providers.fields import (
    WireError,
    a_text,
    an_object,
    expected,
    objects,
    optional_object,
    parameter_obstacle,
)

_CONVERSE_PATH = re.compile(r"/model/(.+)/converse(-stream)?$")
# These are honoured, or steer sampling, latency or billing so that no answer can violate them.
_KNOWN = frozenset(
    {"additionalModelRequestFields", "additionalModelResponseFieldPaths", "inferenceConfig", "messages", "system"}
    | {"outputConfig", "performanceConfig", "projectIdentifier", "requestMetadata", "serviceTier", "toolConfig"}
)
_SAMPLING = frozenset({"inferenceConfig", "reasoning_effort"})
"""Among the additional fields, those of Nova and of open models. Claude's are Anthropic's own parameters."""
_NO_USAGE = {"usage": {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}, "metrics": {"latencyMs": 0}}
_COUNTS = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cacheWriteInputTokens": "cache_creation_input_tokens",
}

_CHANGES_OF_TOOLS = {"toolAddition": "tool_addition", "toolRemoval": "tool_removal"}

GUARDRAIL_HEADER = "x-amzn-bedrock-guardrailidentifier"
"""InvokeModel takes a guardrail here, and not in the body."""

# Each maker's models take a body of their own. An ARN may not show whose model it stands for.
_INVOKE_PATH = re.compile(r"/model/((?:[a-z-]+\.)?anthropic\.[^/]+|arn:.+)/invoke(-with-response-stream)?$")
_NO_METRICS = dict.fromkeys(("inputTokenCount", "outputTokenCount", "invocationLatency", "firstByteLatency"), 0)


class Converse:
    name = "converse"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and _CONVERSE_PATH.search(path) is not None

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        translated, found = _as_anthropic(request), _CONVERSE_PATH.search(path)
        inference, tools, output, additional = (
            optional_object(request.get(name), name)
            for name in ("inferenceConfig", "toolConfig", "outputConfig", "additionalModelRequestFields")
        )
        asked = {"max_tokens": inference.get("maxTokens"), "stop_sequences": inference.get("stopSequences")}
        asked |= {"tool_choice": _tool_choice(tools.get("toolChoice"))}
        model = found[1] if found else ""
        given = additional | translated | {name: value for name, value in asked.items() if value is not None}
        call = read_request(given, model, harmless | _SAMPLING)
        partial = ":prompt/" in model  # A prompt that Bedrock manages holds messages and tools of its own.
        call = replace(
            call,
            obstacle=(PARTIAL if partial else None)
            or parameter_obstacle(request, _KNOWN | harmless, {"promptVariables": {}})
            or parameter_obstacle(output, {"effort", "textFormat"} | harmless, {})
            or call.obstacle,
            partial=partial,
            stream=bool(found and found[2]),
        )
        form = optional_object(output.get("textFormat"), "outputConfig.textFormat")
        match form:
            case {"structure": {"jsonSchema": {"schema": schema}}}:
                return with_format(call, form.get("type"), schema)
        return with_format(call, form.get("type"))

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            if is_framed(content):
                return anthropic.answer_of(anthropic.assemble(_as_anthropic_events(read_frames(content))))
            response = read_json(content)
            message = {"content": _answer_blocks(response), "stop_reason": response.get("stopReason")}
            return anthropic.answer_of(message | {"usage": _usage(response)})
        except WireError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
        # The API refuses a block of blank text when it comes back.
        content: list[JsonObject] = [{"text": text}] if text.strip() else []
        for name, arguments in calls:
            call_id = compatible.new_call_id(call.conversation.model, "tooluse_")
            content.append({"toolUse": {"toolUseId": call_id, "name": name, "input": arguments}})
        stop = {"stopReason": "tool_use" if calls else "end_turn"}
        if call.stream:
            return Body(AWS_EVENT_STREAM, write_frames(_events(content, stop)))
        return Body(JSON, encode({"output": {"message": {"role": "assistant", "content": content}}} | stop | _NO_USAGE))

    def write_error(self, code: str, message: str) -> Body:
        return Body(JSON, encode({"code": code, "message": message}))


def _tool_choice(choice: Json) -> Json:
    match choice:
        case None:
            return None
        case {"auto": _} | {"any": _}:
            return {"type": "auto" if "auto" in choice else "any"}
        case {"tool": {"name": name}}:
            return {"type": "tool", "name": name}
    raise WireError("toolConfig.toolChoice", "must be auto, any, or tool with a name")


def _usage(holder: JsonObject) -> JsonObject | None:
    usage = optional_object(holder.get("usage"), "usage")
    return {ours: usage[theirs] for theirs, ours in _COUNTS.items() if theirs in usage} or None


def _events(content: list[JsonObject], stop: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(content):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            yield "contentBlockStart", place | {"start": {"toolUse": {key: use[key] for key in ("toolUseId", "name")}}}
            yield "contentBlockDelta", place | {"delta": {"toolUse": {"input": strict_json.dumps(use["input"])}}}
        else:
            yield "contentBlockDelta", place | {"delta": block}
        yield "contentBlockStop", place
    yield "messageStop", stop
    yield "metadata", _NO_USAGE


def _as_anthropic_events(frames: Iterable[tuple[str, JsonObject]]) -> Iterator[JsonObject]:
    """A block of text has no event for its start."""
    begun = []
    for kind, event in frames:
        index = event.get("contentBlockIndex")
        start, more = {"type": "content_block_start", "index": index}, {"type": "content_block_delta", "index": index}
        match kind, event:
            case "contentBlockStart", {"start": {"toolUse": use}}:
                yield start | {"content_block": tool_use(use, "toolUse")}
            case "contentBlockDelta", {"delta": {"toolUse": {"input": piece}}}:
                yield more | {"delta": {"partial_json": piece}}
            case "contentBlockDelta", {"delta": {"text": piece}}:
                if index not in begun:
                    begun.append(index)
                    yield start | {"content_block": {"type": "text"}}
                yield more | {"delta": {"text": piece}}
            case "messageStop" | "metadata", _:
                stop = {"stop_reason": event.get("stopReason")}
                yield {"type": "message_delta", "delta": stop, "usage": _usage(event)}
            case _ if kind == FAILURE:
                yield {"type": "error"}


# Messages and tools in the shape of Bedrock's Converse. It is Anthropic's under other names, and is read as that.


def read_conversation(request: Json) -> Conversation:
    """The model is None unless the body names it, as the SDK's own arguments do. The API takes it from the path."""
    return anthropic.read_conversation(_as_anthropic(request))


def read_turn(response: Json) -> Assistant:
    return anthropic.read_turn({"content": _answer_blocks(response)})


def _as_anthropic(request: Json) -> JsonObject:
    """The model, system prompt, messages and tools of a request."""
    request = an_object(request, "the body")
    if not isinstance(request.get("messages"), list):
        raise expected("messages", "a list", request.get("messages"))
    tools = objects(optional_object(request.get("toolConfig"), "toolConfig").get("tools"), "toolConfig.tools")
    return {
        "model": request.get("modelId"),
        "system": list(_blocks(request.get("system"), "system")),
        "messages": [
            {"role": message.get("role"), "content": list(_blocks(message.get("content"), f"{place}.content"))}
            for message, place in objects(request["messages"], "messages")
        ],
        "tools": [_tool(tool["toolSpec"], f"{place}.toolSpec") for tool, place in tools if "toolSpec" in tool],
    }


def _answer_blocks(response: Json) -> list[JsonObject]:
    output = an_object(an_object(response, "the body").get("output"), "output")
    return list(_blocks(an_object(output.get("message"), "output.message").get("content"), "output.message.content"))


def tool_use(raw: Json, place: str) -> JsonObject:
    """It has a type only if the provider runs the tool itself."""
    use = an_object(raw, place)
    call = {"id": use.get("toolUseId"), "name": use.get("name"), "input": use.get("input")}
    return call | {"type": "server_tool_use" if use.get("type") == "server_tool_use" else "tool_use"}


def _tool(raw: Json, place: str) -> JsonObject:
    spec = an_object(raw, place)
    schema = optional_object(spec.get("inputSchema"), f"{place}.inputSchema").get("json")
    return {"name": spec.get("name"), "description": spec.get("description"), "input_schema": schema}


def _blocks(content: Json, place: str) -> Iterator[JsonObject]:
    """A block has one key, which is its type. Any that no routine can read is given as media."""
    for block, here in objects(content, place):
        kind = next((key for key, value in block.items() if value is not None), "cachePoint")
        match kind, block.get(kind):
            case "cachePoint", _:
                pass
            case ("text", text) | ("guardContent", {"text": {"text": text}}):
                yield {"type": "text", "text": text}
            case "json", value:
                yield {"type": "text", "text": json.dumps(value, ensure_ascii=False)}
            case "citationsContent", {"content": cited}:
                yield from _blocks(cited, f"{here}.citationsContent.content")
            case "reasoningContent", _:
                yield {"type": "thinking"}
            case "toolUse", use:
                yield tool_use(use, f"{here}.toolUse")
            case "toolResult", dict(result):
                yield {
                    "type": "tool_result",
                    "tool_use_id": result.get("toolUseId"),
                    "content": list(_blocks(result.get("content"), f"{here}.toolResult.content")) or None,
                    "is_error": result.get("status") == "error",
                }
            case "toolAddition" | "toolRemoval", {"tool": dict(tool)}:
                yield {"type": _CHANGES_OF_TOOLS[kind], "tool": {"type": "tool_reference", "name": tool.get("name")}}
            case _:
                yield {"type": "media"}


class AnthropicOnBedrock(anthropic.AnthropicMessages):
    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and _INVOKE_PATH.search(path) is not None

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        a_text(an_object(request, "the body").get("anthropic_version"), "anthropic_version")
        found = _INVOKE_PATH.search(path)
        return replace(read_request(request, found[1] if found else None, harmless), stream=bool(found and found[2]))

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            return anthropic.answer_of(
                anthropic.assemble(_invoked_events(content)) if is_framed(content) else read_json(content)
            )
        except ValueError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
        message = anthropic.served_message(call, text, calls)
        if not call.stream:
            return Body(JSON, encode(message))
        *events, last = anthropic.events_of(message)
        events.append(last | {"amazon-bedrock-invocationMetrics": _NO_METRICS})
        chunks = (("chunk", {"bytes": b64encode(encode(event)).decode()}) for event in events)
        return Body(AWS_EVENT_STREAM, write_frames(chunks))


def _invoked_events(content: bytes) -> Iterator[JsonObject]:
    for kind, payload in read_frames(content):
        if kind == FAILURE:
            yield {"type": "error"}
        elif kind == "chunk":
            yield an_object(read_json(b64decode(a_text(payload.get("bytes"), "bytes"))), "an event")
