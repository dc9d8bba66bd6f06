"""Messages and tools in the OpenAI chat shape, which is also the shape of Wellworn's history files.

Writing and then reading gives the same message. Where the shape has no place for a fact, and only there, it gains
one: `is_error` on a result, `served` on a turn whose call ids do not show it, and a part of the type `media`.
"""

import json
from collections.abc import Iterable

from wellworn.messages.model import Assistant, Call, Json, JsonObject, Message, Result, System, Tool, User
from wellworn.providers import strict_json
from wellworn.providers.codec import is_served_id
from wellworn.providers.fields import WireError, a_text, expected

_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_MEDIA_PARTS = frozenset(
    "audio audio_url document file image image_url input_audio input_file input_image media video video_url".split()  # noqa: SIM905
)
# Anthropic's messages have the same roles. Read as chat, they would lose every call without a word.
_FOREIGN_PARTS = frozenset({"tool_use", "tool_result"})


def read_messages(raw: Json) -> tuple[Message, ...]:
    """One message for each of `raw`, or a WireError.

    A call without an id (as legacy function calls are) gets one from its position. A result without one answers the
    first open call of its name.
    """
    if not isinstance(raw, list):
        raise expected("messages", "a list", raw)
    messages: list[Message] = []
    open_calls: list[Call] = []
    for at, item in enumerate(raw):
        place = f"messages[{at}]"
        if not isinstance(item, dict):
            raise expected(place, "an object", item)
        match item.get("role"):
            case "system" | "developer":
                messages.append(System(read_content(item.get("content"), place)[0]))
            case "user":
                messages.append(User(*read_content(item.get("content"), place)))
            case "assistant":
                turn = _read_turn(item, at)
                open_calls = list(turn.calls)
                messages.append(turn)
            case "tool" | "function":
                result = _read_result(item, open_calls, place)
                open_calls = [call for call in open_calls if call.id != result.call_id]
                messages.append(result)
            case _:
                raise WireError(f"{place}.role", "must be system, developer, user, assistant, tool or function")
    return tuple(messages)


def read_tools(raw: Json) -> tuple[Tool, ...]:
    """The functions among `raw`, each under `function` or bare (as legacy `functions` and MCP list them).

    Tools of other types take no JSON arguments, so no routine can call them, and they are left out.
    """
    if raw is None:
        return ()
    if not isinstance(raw, list):
        raise expected("tools", "a list", raw)
    tools = []
    for at, item in enumerate(raw):
        if not isinstance(item, dict):
            raise expected(f"tools[{at}]", "an object", item)
        if item.get("type") in (None, "function"):
            tools.append(_read_tool(item, f"tools[{at}]"))
    return tuple(tools)


def call_of(call_id: str, name: str, written: Json) -> Call:
    """A call whose arguments are an object, or the text of one."""
    if isinstance(written, dict):
        return Call(call_id, name, written)
    if written is None or written == "":
        return Call(call_id, name, {})
    if not isinstance(written, str):
        return Call(call_id, name, {}, malformed=json.dumps(written, ensure_ascii=False))
    try:
        arguments = strict_json.loads(written)
    except ValueError:
        arguments = None
    return Call(call_id, name, arguments) if isinstance(arguments, dict) else Call(call_id, name, {}, malformed=written)


def write_message(message: Message) -> JsonObject:
    match message:
        case System():
            return {"role": "system", "content": message.text}
        case User():
            return {"role": "user", "content": _write_content(message.text, message.media)}
        case Result():
            content = _write_content(message.text, message.media)
            error = {"is_error": True} if message.error else {}
            return {"role": "tool", "tool_call_id": message.call_id, "content": content, **error}
        case Assistant():
            turn: JsonObject = {"role": "assistant", "content": message.text}
            if message.calls:
                turn |= {"content": message.text or None, "tool_calls": [_write_call(call) for call in message.calls]}
            if message.served and not _has_served_ids(message.calls):
                turn["served"] = True
            return turn


def write_tool(tool: Tool) -> JsonObject:
    function: JsonObject = {"name": tool.name}
    if tool.description:
        function["description"] = tool.description
    if tool.parameters:
        function["parameters"] = tool.parameters
    if tool.read_only is not None:
        function["annotations"] = {"readOnlyHint": tool.read_only}
    return {"type": "function", "function": function}


def read_content(content: Json, place: str) -> tuple[str, bool]:
    """The text, and whether there was anything besides."""
    if content is None or isinstance(content, str):
        return content or "", False
    if not isinstance(content, list):
        raise expected(f"{place}.content", "text or a list of parts", content)
    texts, media = [], False
    for at, part in enumerate(content):
        if isinstance(part, str):
            texts.append(part)
        elif not isinstance(part, dict) or not isinstance(kind := part.get("type", "text"), str):
            raise WireError(f"{place}.content[{at}]", "must be text or an object with a type")
        elif kind in _FOREIGN_PARTS:
            raise WireError(f"{place}.content[{at}]", f"is a {kind} block, which is not of the OpenAI chat shape")
        elif key := _TEXT_PARTS.get(kind):
            texts.append(a_text(part.get(key), f"{place}.content[{at}].{key}"))
        else:
            media = True
    return "\n".join(texts), media


def read_returned(content: Json, place: str) -> tuple[str, bool]:
    """As `read_content`, for a result. Logs often hold the value that the tool returned, before it was made text."""
    if content is None or isinstance(content, str) or _is_parts(content):
        return read_content(content, place)
    return json.dumps(content, ensure_ascii=False), False


def _read_turn(item: JsonObject, at: int) -> Assistant:
    place = f"messages[{at}]"
    text = read_content(item.get("content"), place)[0] or a_text(item.get("refusal") or "", f"{place}.refusal")
    listed = item.get("tool_calls") or []
    if not isinstance(listed, list):
        raise expected(f"{place}.tool_calls", "a list", listed)
    calls = tuple(_read_call(call, f"call_{at}_{n}", f"{place}.tool_calls[{n}]") for n, call in enumerate(listed))
    if not calls and item.get("function_call"):
        calls = (_read_call(item["function_call"], f"call_{at}_0", f"{place}.function_call"),)
    return Assistant(text, calls, served=item.get("served") is True or _has_served_ids(calls))


def _read_call(item: Json, spare_id: str, place: str) -> Call:
    if not isinstance(item, dict):
        raise expected(place, "an object", item)
    call_id = _id(item.get("id"), f"{place}.id") or spare_id
    key = "custom" if item.get("type") == "custom" else "function"
    function, place = (item[key], f"{place}.{key}") if key in item else (item, place)
    if not isinstance(function, dict):
        raise expected(place, "an object", function)
    name = _name(function, place)
    if key == "custom":
        return Call(call_id, name, {}, malformed=a_text(function.get("input"), f"{place}.input"))
    return call_of(call_id, name, function.get("arguments"))


def _read_result(item: JsonObject, open_calls: list[Call], place: str) -> Result:
    call_id = _id(item.get("tool_call_id"), f"{place}.tool_call_id")
    call_id = call_id or next((call.id for call in open_calls if item.get("name") in (None, call.name)), "")
    if not call_id:
        raise WireError(place, "has no tool_call_id, and no call before it awaits a result")
    text, media = read_returned(item.get("content"), place)
    return Result(call_id, text, error=item.get("is_error") is True or item.get("status") == "error", media=media)


def _is_parts(content: Json) -> bool:
    def is_part(item: Json) -> bool:
        if not isinstance(item, dict) or not isinstance(kind := item.get("type"), str):
            return False
        return kind in _MEDIA_PARTS or (kind in _TEXT_PARTS and _TEXT_PARTS[kind] in item)

    return isinstance(content, list) and any(map(is_part, content))


def _read_tool(item: JsonObject, place: str) -> Tool:
    function, place = (item["function"], f"{place}.function") if "function" in item else (item, place)
    if not isinstance(function, dict):
        raise expected(place, "an object", function)
    parameters = function.get("parameters") or function.get("inputSchema") or {}
    if not isinstance(parameters, dict):
        raise expected(f"{place}.parameters", "an object", parameters)
    annotations = function.get("annotations") or item.get("annotations")
    hint = annotations.get("readOnlyHint") if isinstance(annotations, dict) else None
    description = a_text(function.get("description") or "", f"{place}.description")
    return Tool(_name(function, place), description, parameters, hint if isinstance(hint, bool) else None)


def _has_served_ids(calls: tuple[Call, ...]) -> bool:
    return any(is_served_id(call.id) for call in calls)


def _name(function: JsonObject, place: str) -> str:
    if not (name := a_text(function.get("name"), f"{place}.name")):
        raise WireError(f"{place}.name", "is empty")
    return name


def _id(value: Json, place: str) -> str:
    return "" if value is None else str(value) if type(value) is int else a_text(value, place)


def _write_content(text: str, media: bool) -> Json:
    return [{"type": "text", "text": text}, {"type": "media"}] if media else text


def _write_call(call: Call) -> JsonObject:
    arguments = call.malformed
    if arguments is None:
        arguments = json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def joined(pieces: Iterable[Assistant], separator: str) -> Assistant:
    listed = list(pieces)
    return Assistant(
        separator.join(piece.text for piece in listed if piece.text),
        tuple(call for piece in listed for call in piece.calls),
        served=any(piece.served for piece in listed),
    )


def with_whole_turns(messages: Iterable[Message], separator: str) -> tuple[Message, ...]:
    """The messages, with each run of the assistant's as one turn."""
    runs: list[Message | list[Assistant]] = []
    for message in messages:
        if not isinstance(message, Assistant):
            runs.append(message)
        elif runs and isinstance(runs[-1], list):
            runs[-1].append(message)
        else:
            runs.append([message])
    return tuple(joined(run, separator) if isinstance(run, list) else run for run in runs)
