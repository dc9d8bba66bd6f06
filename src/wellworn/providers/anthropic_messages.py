"""Messages and tools in the shape of Anthropic's Messages. Thinking, and the provider's own tools, are left out."""

from collections.abc import Iterator

from wellworn.messages.model import Assistant, Conversation, Json, JsonObject, Message, Result, System, Tool, User
from wellworn.providers.chat_messages import call_of, read_content, read_returned
from wellworn.providers.errors import WireError, expected
from wellworn.providers.fields import a_name, a_text, an_object, objects, optional_object, optional_text
from wellworn.providers.ids import is_served_id
from wellworn.providers.turns import with_whole_turns


def read_conversation(request: Json) -> Conversation:
    request = an_object(request, "the body")
    if not isinstance(request.get("messages"), list):
        raise expected("messages", "a list", request.get("messages"))
    system = read_content(request.get("system"), "system")[0]
    messages: list[Message] = [System(system)] if system else []
    for item, place in objects(request["messages"], "messages"):
        match item.get("role"):
            case "user":
                messages += _read_user(item.get("content"), f"{place}.content")
            case "assistant":
                messages.append(_read_assistant(item.get("content"), f"{place}.content"))
            case "system":
                messages.append(System(read_content(item.get("content"), place)[0]))
            case _:
                raise WireError(f"{place}.role", "must be user, assistant or system")
    model = optional_text(request.get("model"), "model") or None
    return Conversation(with_whole_turns(messages, "\n"), tuple(_read_tools(request.get("tools"))), model=model)


def read_turn(response: Json) -> Assistant:
    content = an_object(response, "the body").get("content")
    if content is None:
        raise expected("content", "a list", content)
    turn = _read_assistant(content, "content")
    return Assistant(turn.text, turn.calls, turn.served or is_served_id(str(response.get("id"))))


def blocks(content: Json, place: str) -> Iterator[tuple[JsonObject, str]]:
    """Each block of a message's content, with its place."""
    return objects([{"type": "text", "text": content}] if isinstance(content, str) else content, place)


def _read_user(content: Json, place: str) -> Iterator[Message]:
    """The results, and then whatever the user said beside them."""
    said, media, answered = [], False, False
    for block, here in blocks(content, place):
        if block.get("type") == "tool_result":
            text, attached = read_returned(block.get("content"), here)
            call_id = a_name(block.get("tool_use_id"), f"{here}.tool_use_id")
            answered = True
            yield Result(call_id, text, error=block.get("is_error") is True, media=attached)
        elif block.get("type", "text") == "text":
            said.append(a_text(block.get("text"), f"{here}.text"))
        else:
            media = True
    if said or media or not answered:
        yield User("\n".join(said), media)


def _read_assistant(content: Json, place: str) -> Assistant:
    said, calls = [], []
    for block, here in blocks(content, place):
        if block.get("type") == "tool_use":
            call_id, name = a_name(block.get("id"), f"{here}.id"), a_name(block.get("name"), f"{here}.name")
            calls.append(call_of(call_id, name, block.get("input")))
        elif block.get("type", "text") == "text":
            said.append(a_text(block.get("text"), f"{here}.text"))
    return Assistant("\n".join(filter(None, said)), tuple(calls), any(is_served_id(call.id) for call in calls))


def _read_tools(raw: Json) -> Iterator[Tool]:
    for item, place in objects(raw, "tools"):
        if item.get("type") in (None, "custom"):
            yield Tool(
                a_name(item.get("name"), f"{place}.name"),
                optional_text(item.get("description"), f"{place}.description"),
                optional_object(item.get("input_schema"), f"{place}.input_schema"),
            )
