"""The codec for Bedrock's Converse and ConverseStream."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import anthropic, compatible, strict_json
from wellworn.providers.anthropic_request import read_request
from wellworn.providers.aws_events import AWS_EVENT_STREAM, FAILURE, is_framed, read_frames, write_frames
from wellworn.providers.codec import NO_ANSWER, PARTIAL, Answer, Body, Calls, Harmless, ModelCall
from wellworn.providers.converse_messages import answer_blocks, as_anthropic, tool_use
from wellworn.providers.errors import WireError
from wellworn.providers.events import JSON, encode, read_json
from wellworn.providers.fields import optional_object, parameter_obstacle
from wellworn.providers.structured_output import with_format

_PATH = re.compile(r"/model/(.+)/converse(-stream)?$")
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


class Converse:
    name = "converse"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and _PATH.search(path) is not None

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        translated, found = as_anthropic(request), _PATH.search(path)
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
            message = {"content": answer_blocks(response), "stop_reason": response.get("stopReason")}
            return anthropic.answer_of(message | {"usage": _usage(response)})
        except WireError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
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
