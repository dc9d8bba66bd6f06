"""Messages and tools in the shape of Bedrock's Converse. It is Anthropic's under other names, and is read as that."""

import json
from collections.abc import Iterator

from wellworn.messages.model import Assistant, Conversation, Json, JsonObject
from wellworn.providers import anthropic_messages
from wellworn.providers.errors import expected
from wellworn.providers.fields import an_object, objects, optional_object

_CHANGES_OF_TOOLS = {"toolAddition": "tool_addition", "toolRemoval": "tool_removal"}


def read_conversation(request: Json) -> Conversation:
    """The model is None unless the body names it, as the SDK's own arguments do. The API takes it from the path."""
    return anthropic_messages.read_conversation(as_anthropic(request))


def read_turn(response: Json) -> Assistant:
    return anthropic_messages.read_turn({"content": answer_blocks(response)})


def as_anthropic(request: Json) -> JsonObject:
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


def answer_blocks(response: Json) -> list[JsonObject]:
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
