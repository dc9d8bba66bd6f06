"""Items and tools in the shape of OpenAI's Responses. Reasoning, and the provider's own tools, are left out."""

from collections.abc import Iterator

from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Message, Result, System, User
from wellworn.providers.chat_messages import call_of, read_content, read_returned, read_tools
from wellworn.providers.errors import WireError, expected
from wellworn.providers.fields import a_name, an_object, objects, optional_text
from wellworn.providers.ids import is_served_id
from wellworn.providers.turns import joined, with_whole_turns


def read_conversation(request: Json) -> Conversation:
    request = an_object(request, "the body")
    instructions = request.get("instructions")
    if isinstance(instructions, list):  # As a response gives them back.
        messages = list(_read_items(instructions, "instructions"))
    else:
        messages = [System(text)] if (text := optional_text(instructions, "instructions")) else []
    messages += _read_items(input_items(request), "input")
    model = optional_text(request.get("model"), "model") or None
    return Conversation(with_whole_turns(messages, "\n"), read_tools(flat_tools(request)), model=model)


def read_turn(response: Json) -> Assistant:
    output = an_object(response, "the body").get("output")
    if not isinstance(output, list):
        raise expected("output", "a list", output)
    return joined((piece for piece in _read_items(output, "output") if isinstance(piece, Assistant)), "\n")


def input_items(request: JsonObject) -> list[Json]:
    """The request's `input` as a list."""
    given = request.get("input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if not isinstance(given, list):
        raise expected("input", "text or a list", given)
    return given


def flat_tools(request: JsonObject) -> list[JsonObject]:
    """The request's tools, with those of a namespace in its place and called `namespace.name`."""
    tools = []
    for tool, place in objects(request.get("tools"), "tools"):
        if tool.get("type") != "namespace":
            tools.append(tool)
            continue
        space = a_name(tool.get("name"), f"{place}.name")
        for inner, here in objects(tool.get("tools"), f"{place}.tools"):
            called_as = {"namespace": space, "name": inner.get("name")}
            tools.append(inner | {"name": full_name(called_as, here), "called_as": called_as})
    return tools


def full_name(item: JsonObject, place: str) -> str:
    """Of the tool that a call or a `tool_choice` names. A deferred tool of no namespace gets one of its own name."""
    name, space = a_name(item.get("name"), f"{place}.name"), optional_text(item.get("namespace"), f"{place}.namespace")
    return name if space in ("", name) else f"{space}.{name}"


def kind_of(item: JsonObject) -> str:
    """An item's type, which messages and references may leave out."""
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _read_items(items: list[Json], place: str) -> Iterator[Message]:
    for item, here in objects(items, place):
        kind = kind_of(item)
        if kind == "message":
            yield _read_message(item, here)
        elif kind in ("function_call", "custom_tool_call"):
            call_id = a_name(item.get("call_id") or item.get("id"), f"{here}.call_id")
            name = full_name(item, here)
            if kind == "function_call":
                call = call_of(call_id, name, item.get("arguments"))
            else:
                call = Call(call_id, name, {}, malformed=optional_text(item.get("input"), f"{here}.input"))
            yield Assistant(calls=(call,), served=is_served_id(call_id))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            text, media = read_returned(item.get("output"), here)
            yield Result(a_name(item.get("call_id"), f"{here}.call_id"), text, media=media)


def _read_message(item: JsonObject, place: str) -> Message:
    text, media = read_content(item.get("content"), place)
    match item.get("role"):
        case "system" | "developer":
            return System(text)
        case "user":
            return User(text, media)
        case "assistant":
            return Assistant(text, served=is_served_id(str(item.get("id"))))
    raise WireError(f"{place}.role", "must be system, developer, user or assistant")
