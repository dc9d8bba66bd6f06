"""What was sent to a model and what came back, in whichever API's or framework's shape it was logged."""

from collections.abc import Iterator

from wellworn.errors import HistoryError
from wellworn.history.importers import langchain, pydantic_ai
from wellworn.history.importers.loose_json import as_list, as_object, as_text, decoded, first, label, objects
from wellworn.history.importers.partial_conversations import PartialConversation
from wellworn.history.importers.turns import calls_in, read_content, read_message
from wellworn.history.records import HistoryRecord, read_record
from wellworn.messages.model import Assistant, Conversation, Json, JsonObject, Message, System, Tool, User
from wellworn.providers import anthropic, bedrock, chat_messages, gemini, responses

_ITEMS = ("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output", "reasoning")
_SYSTEM = ("system", "instructions", "system_instruction", "systemInstruction")
_SCHEMA = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")


def is_message(data: Json) -> bool:
    if not isinstance(data, dict):
        return False
    if "role" in data:
        return not data.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
    return _is_item(data) or langchain.is_message(data) or pydantic_ai.is_message(data)


def read_messages(raw: Json) -> tuple[Message, ...]:
    """A list of messages, in any dialect."""
    items = [item for item in _flat(raw) if not _offered_tool(item)]
    if not all(isinstance(item, dict) for item in items):
        raise HistoryError("has a message that is not an object")
    if any(map(pydantic_ai.is_message, items)):
        return tuple(pydantic_ai.read_messages(items))
    if any(map(_is_content, items)):
        return gemini.read_conversation({"contents": items}).messages
    if any(map(_is_item, items)):
        return responses.read_conversation({"input": items}).messages
    if are_converse(items):
        return bedrock.read_conversation({"messages": items}).messages
    if _are_anthropic(items):
        return anthropic.read_conversation({"messages": items}).messages
    return tuple(message for item in items for message in read_message(langchain.to_chat(item)))


def read_request(raw: Json) -> Conversation:
    """A request's body, a list of messages, or the user's text. Anything else gives no messages."""
    body = decoded(raw)
    if isinstance(body, str):
        return Conversation((User(body),) if body else ())
    if isinstance(body, list) or is_message(body):
        if not any(map(is_message, items := list(_flat(body)))):
            return Conversation(())
        tools = read_tools(list(filter(None, map(_offered_tool, items))))
        return Conversation(read_messages(items), tools, model=_model_in(objects(items)))
    if not isinstance(body, dict):
        return Conversation(())
    if "contents" in body:
        return gemini.read_conversation(body)
    if are_converse(objects(body.get("messages"))) and "tools" not in body and not isinstance(body.get("system"), str):
        return bedrock.read_conversation(body | {"messages": objects(body["messages"])})
    said = first(body, "messages", "input", "prompt", "all_messages", "kwargs")
    inner = read_request(said)
    if not inner.messages and isinstance(said, str) and "messages" not in body:  # the user's own text is JSON
        inner = Conversation((User(said),))
    return Conversation(
        read_system(first(body, *_SYSTEM)) + inner.messages,
        read_tools(first(body, "tools", "functions")) or inner.tools,
        group=label(body, "user", "safety_identifier") or label(as_object(body.get("metadata")), "user_id") or None,
        model=label(body, "model") or inner.model,
    )


def read_response(raw: Json) -> Conversation:
    """A response's body, its messages, or its text. Responses also repeat their instructions and tools."""
    body = decoded(raw)
    if body is None or body in ("", {}, []):
        return Conversation(())
    if isinstance(body, dict):
        model = label(body, "model", "modelVersion", "model_version", "model_name") or None
        if (messages := _read_answer(body)) is not None:
            system = read_system(body.get("instructions")) if "output" in body else ()
            return Conversation(system + messages, read_tools(body.get("tools")), model=model)
    elif isinstance(body, list) and any(map(is_message, _flat(body))):
        return Conversation(read_messages(body))
    text = as_text(raw)
    return Conversation((Assistant("", calls) if (calls := calls_in(text)) else Assistant(text),))


def read_system(raw: Json) -> tuple[Message, ...]:
    value = decoded(raw)
    if isinstance(value, dict) and (not value or "text" in value or "parts" in value):
        value = value.get("parts", [value] if value else [])
    parts = isinstance(value, list) and all(isinstance(part, dict) for part in value)
    text = read_content(value if parts else raw)[0]
    return (System(text),) if text else ()


def read_tools(raw: Json) -> tuple[Tool, ...]:
    """The functions among the tools of any API. Those that the provider runs have no schema, and are left out."""
    tools: list[Tool] = []
    for item in objects(raw):
        function = as_object(item.get("function")) or item
        if first(item, "functionDeclarations", "function_declarations"):
            tools += gemini.read_conversation({"contents": [], "tools": [item]}).tools
        elif item.get("type") == "namespace":
            tools += read_tools(item.get("tools"))
        elif (name := label(function, "name")) and (item.get("type") in (None, "function") or first(item, *_SCHEMA)):
            schema, hints = as_object(first(function, *_SCHEMA)), as_object(function.get("annotations"))
            plain = {"name": name, "description": label(function, "description"), "parameters": schema}
            tools += chat_messages.read_tools([plain | {"annotations": hints}])
    return tuple(tools)


def to_record(conversation: Conversation, fields: JsonObject | None = None) -> HistoryRecord:
    """The conversation in Wellworn's own format. `fields` may give it that format's labels; nothing else is kept."""
    if not conversation.messages:
        raise HistoryError("holds no message")
    data = {
        "messages": list(map(chat_messages.write_message, conversation.messages)),
        "tools": list(map(chat_messages.write_tool, conversation.tools)) or None,
        "id": conversation.id,
        "group": conversation.group,
        "model": conversation.model,
        **({"folder": conversation.folder} if conversation.folder else {}),
    }
    given = {name: value for name in ("id", "group", "success") if (value := (fields or {}).get(name)) is not None}
    return read_record(data | given)


def whole_or_draft(conversation: Conversation, fields: JsonObject) -> HistoryRecord | PartialConversation:
    """One that has a name and ends with a reply is whole. Any other may be the start of a later one."""
    record = to_record(conversation, fields)
    return record if record.id and isinstance(conversation.messages[-1], Assistant) else PartialConversation(record)


def _read_answer(body: JsonObject) -> tuple[Message, ...] | None:
    """None if the object is not a model's answer in any shape, and so is what the model wrote."""
    if isinstance(body.get("choices"), list):
        choice = next(iter(objects(body["choices"])), {})
        return read_messages({"role": "assistant", "content": choice.get("text")} | as_object(choice.get("message")))
    if isinstance(body.get("candidates"), list):
        return (gemini.read_turn(body),) if body["candidates"] else ()
    if is_message(message := as_object(body.get("output")).get("message")):  # Bedrock's Converse
        return read_messages(message)
    if isinstance(body.get("generations"), list):
        generation = as_object(next(_flat(body["generations"]), None))
        generation = as_object(generation.get("kwargs")) or generation
        return read_response(first(generation, "message", "text")).messages
    if is_message(body):
        return read_messages(body)
    if "candidates" in body or body.get("error") or body.get("error_code") or "promptFeedback" in body:
        return ()
    for name in ("output", "messages", "message", "content"):
        if isinstance(inner := body.get(name), (dict, list)) and any(map(is_message, _flat(inner))):
            return read_messages(inner)
    if body.get("object") == "response":
        return ()
    if first(body, "tool_calls", "toolCalls") or ("text" in body and "finish_reason" in body):
        return read_messages({"role": "assistant", "content": body.get("text")} | body)
    return None


def _flat(raw: Json) -> Iterator[Json]:
    """LangChain logs a batch of one list, and takes a pair of role and text for a message."""
    for item in as_list(raw):
        if not isinstance(item, list):
            yield item
        elif len(item) == 2 and isinstance(item[0], str):
            yield {"role": item[0], "content": item[1]}
        else:
            yield from item


def _model_in(messages: list[JsonObject]) -> str | None:
    """Frameworks note on each turn which model wrote it."""
    for message in reversed(messages):
        fields = as_object(first(message, "kwargs", "data")) or message
        if model := label(as_object(fields.get("response_metadata")) or fields, "model_name", "model"):
            return model
    return None


def _is_item(data: JsonObject) -> bool:
    kind = label(data, "type")
    return kind in _ITEMS and ("call_id" in data or "summary" in data or (kind == "reasoning" and "id" in data))


def _is_content(data: JsonObject) -> bool:
    """Gemini's parts have no type, which tells them from OpenTelemetry's."""
    parts = data.get("parts")
    return isinstance(parts, list) and any(isinstance(part, dict) and "type" not in part for part in parts)


def are_converse(items: list[JsonObject]) -> bool:
    """The blocks of Bedrock's Converse have no type."""
    return bool(items) and all(
        item.get("role") in ("user", "assistant")
        and "tool_calls" not in item
        and isinstance(blocks := item.get("content"), list)
        and all(isinstance(block, dict) and "type" not in block for block in blocks)
        for item in items
    )


def _are_anthropic(items: list[JsonObject]) -> bool:
    """LangChain keeps Anthropic's blocks too, but in messages of its own."""
    if not all(item.get("role") in ("user", "assistant", "system") and "tool_calls" not in item for item in items):
        return False
    lists = (item["content"] for item in items if isinstance(item.get("content"), list))
    return any(block.get("type") in ("tool_use", "tool_result") for blocks in lists for block in objects(blocks))


def _offered_tool(item: Json) -> JsonObject | None:
    """Langfuse's handler for LangChain lists each tool on offer as a message."""
    if isinstance(item, dict) and item.get("role") == "tool" and "tool_call_id" not in item:
        content = item.get("content")
        if isinstance(content, dict) and ("function" in content or "input_schema" in content):
            return content
    return None
