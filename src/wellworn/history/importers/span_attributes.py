"""What the attributes and events of one span say, by OpenTelemetry's GenAI conventions or by OpenInference's.

Where a widely used instrumentation has names of its own (Google's ADK, OpenLLMetry, Logfire, the Vercel AI SDK), they
stand beside the standard ones.
"""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from wellworn.errors import HistoryError
from wellworn.history.importers import langchain
from wellworn.history.importers.bodies import read_request, read_response, read_system, read_tools
from wellworn.history.importers.loose_json import as_object, decoded, first, flattened, indexed, label, objects
from wellworn.history.importers.sessions import SessionStep
from wellworn.history.importers.turns import CallWithResult, call_of, join_turns, read_content, result_of, unpacked
from wellworn.messages.model import Conversation, Json, JsonObject, Message, System, Tool

SpanKind: TypeAlias = Literal["model", "tool", "agent", "other"]
Events: TypeAlias = list[tuple[str, JsonObject]]

KIND, INPUT, OUTPUT, THREAD = "openinference.span.kind", "input.value", "output.value", "metadata.thread_id"
SESSION = (
    *("session.id", "gen_ai.conversation.id", "langfuse.session.id", "gcp.vertex.agent.session_id"),
    *("traceloop.association.properties.session_id", "ai.telemetry.metadata.sessionId"),
    *("ai.settings.context.sessionId", THREAD),
)
"""The widest first: a framework may call each of its runs a conversation."""
USER = (
    *("user.id", "enduser.id", "langfuse.user.id"),
    *("traceloop.association.properties.user_id", "ai.telemetry.metadata.userId", "ai.settings.context.userId"),
)

_MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model", "ai.model.id")
_SENT = ("gen_ai.input.messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request", "ai.prompt.messages")
_RECEIVED = ("gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response")
_ANY_INPUT = (INPUT, "input", "langfuse.observation.input", "traceloop.entity.input", "request_data")
_ANY_OUTPUT = (OUTPUT, "output", "gen_ai.output", "langfuse.observation.output", "traceloop.entity.output")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args"),
    *("tool_arguments", "ai.toolCall.args"),
)
_RESULT = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response", "ai.toolCall.result")
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "generate_content", "text_completion", "call_llm", "generation"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent", "invoke_workflow", "chain", "workflow"), "agent"),
    **dict.fromkeys(
        ("embedding", "embeddings", "retriever", "retrieval", "reranker", "guardrail", "evaluator"), "other"
    ),
}


def kind_of(attributes: JsonObject, events: Events) -> SpanKind:
    for name in (KIND, "gen_ai.operation.name", "traceloop.span.kind", "langfuse.observation.type", "llm.request.type"):
        if kind := _KINDS.get(label(attributes, name).lower()):
            return kind
    if label(attributes, *_TOOL_NAME) or _tool_message(first(attributes, *_ANY_OUTPUT)):
        return "tool"
    spoken = (name.startswith((*_SENT, *_RECEIVED, "llm.input_messages", "request_data")) for name in attributes)
    return "model" if any(spoken) or any(name.startswith("gen_ai.") for name, _ in events) else "other"


def read_step(
    kind: SpanKind, name: str, attributes: JsonObject, events: Events, error: str | None
) -> SessionStep | None:
    """None if the span holds no content."""
    for event, fields in events:
        if event.startswith(("gen_ai.client.inference", "gen_ai.content.")):
            attributes = attributes | fields
    if kind == "tool":
        return _read_run(name, attributes, events, error)
    events = events + [(label(event, "event.name"), event) for event in objects(attributes.get("events"))]
    sent, received = _read_sent(attributes, events), _read_received(attributes, events)
    system = [message for message in received.messages if isinstance(message, System)]
    inputs: tuple[Message, ...] = sent.messages
    if not any(isinstance(message, System) for message in inputs):
        inputs = (*(read_system(attributes.get("gen_ai.system_instructions")) or system), *inputs)
    outputs = [message for message in received.messages if message not in system]
    if not sent.messages and not outputs:
        return None
    return SessionStep(
        inputs=inputs,
        outputs=tuple(join_turns(outputs, texts=True) if kind == "model" else outputs),
        tools=(sent.tools or received.tools) + read_tools_of(attributes),
        model=label(attributes, *_MODEL) or received.model or sent.model,
        user=sent.group,
    )


def read_tools_of(attributes: JsonObject) -> tuple[Tool, ...]:
    schemas = [first(tool, "tool.json_schema") for tool in _listed(attributes, "llm.tools")]
    logfire = as_object(attributes.get("model_request_parameters"))
    return (
        read_tools(first(attributes, "gen_ai.tool.definitions", "ai.prompt.tools", "tools"))
        or read_tools(as_object(attributes.get("response")).get("tools"))
        or read_tools(schemas or indexed(attributes, "llm.request.functions"))
        or read_tools(as_object(attributes.get("llm.invocation_parameters")).get("tools"))
        or read_tools(objects(logfire.get("function_tools")) + objects(logfire.get("output_tools")))
    )


def _read_sent(attributes: JsonObject, events: Events) -> Conversation:
    spelled = _listed(attributes, "llm.input_messages") or indexed(attributes, "gen_ai.prompt")
    told = [_event_message(name, fields) for name, fields in events if name.endswith(".message")]
    given = _whole(attributes, _SENT) or list(map(_spelled_message, spelled)) or told
    return read_request(given or _whole(attributes, _ANY_INPUT, strict=False))


def _read_received(attributes: JsonObject, events: Events) -> Conversation:
    spelled = _listed(attributes, "llm.output_messages") or indexed(attributes, "gen_ai.completion")
    told = [_event_message(name, fields) for name, fields in events if name == "gen_ai.choice"][:1]
    given = (
        _whole(attributes, _RECEIVED) or [{"role": "assistant"} | _spelled_message(each) for each in spelled] or told
    )
    if not given and (calls := attributes.get("ai.response.toolCalls")):
        given = {"role": "assistant", "content": attributes.get("ai.response.text"), "tool_calls": calls}
    given = given or first(attributes, *_ANY_OUTPUT, "ai.response.text", "ai.response.object", "final_result")
    return read_response(given or _logfire_answer(attributes))


def _logfire_answer(attributes: JsonObject) -> Json:
    """What Logfire's own instrumentation of a client records by default."""
    data = as_object(attributes.get("response_data"))
    if not (message := as_object(data.get("message"))):
        return data.get("combined_chunk_content")
    if "input_tokens" not in as_object(data.get("usage")):
        return message
    calls = []
    for call in objects(message.get("tool_calls")):  # Anthropic's, whose arguments it puts inside an `input`
        function = as_object(call.get("function"))
        arguments = as_object(function.get("arguments"))
        calls.append(call | {"function": function | {"arguments": arguments.get("input", arguments)}})
    return message | {"tool_calls": calls}


def _whole(attributes: JsonObject, names: tuple[str, ...], *, strict: bool = True) -> Json:
    value = decoded(first(attributes, *names))
    if isinstance(value, str) and value.startswith(("[{", '{"') if strict else ('[{"role"', '{"messages"')):
        name = next(name for name in names if attributes.get(name))
        raise HistoryError(f'has broken JSON in "{name}". If it is cut short, raise the tracer\'s limit on length')
    return value


def _listed(attributes: JsonObject, name: str) -> list[JsonObject]:
    """A list that is spelled out in indexed names or, as Phoenix exports it, nested."""
    return [flattened(item) for item in objects(attributes.get(name))] or indexed(attributes, name)


def _spelled_message(flat: JsonObject) -> JsonObject:
    fields = {name.removeprefix("message."): value for name, value in flat.items()}
    parts = [
        {"type": label(part, "message_content.type") or "text", "text": part.get("message_content.text")}
        for part in _listed(fields, "contents")
    ]
    content = first(fields, "content") or parts or [part.get("") for part in indexed(fields, "content")]
    calls = [_spelled_call(call) for call in _listed(fields, "tool_calls")]
    if not calls and (name := first(fields, "function_call_name", "function_call.name")):
        calls = [{"name": name, "arguments": first(fields, "function_call_arguments_json", "function_call.arguments")}]
    named = {name: fields[name] for name in ("role", "name", "tool_call_id") if fields.get(name)}
    return named | {"content": unpacked(content) or None, "tool_calls": calls}


def _spelled_call(flat: JsonObject) -> JsonObject:
    fields = {name.removeprefix("tool_call.").removeprefix("function."): value for name, value in flat.items()}
    return {name: fields.get(name) for name in ("id", "name", "arguments")}


def _event_message(name: str, fields: JsonObject) -> JsonObject:
    body = as_object(first(fields, "gen_ai.event.content", "body")) or fields
    if name != "gen_ai.choice":
        return {"role": name.split(".")[-2]} | body | {"content": unpacked(body.get("content"))}
    message = as_object(said := body.get("message"))
    if not message.keys() & {"role", "content", "tool_calls"}:
        message = body | {"content": unpacked(said or body.get("content"))}
    return {"role": "assistant"} | message


def _read_run(name: str, attributes: JsonObject, events: Events, error: str | None) -> SessionStep | None:
    name = label(attributes, *_TOOL_NAME, "traceloop.entity.name") or name.removeprefix("execute_tool ")
    arguments = first(attributes, *_ARGUMENTS, *_ANY_INPUT, "tool.parameters")
    value, call_id = first(attributes, *_RESULT, *_ANY_OUTPUT), label(attributes, *_CALL_ID)
    for event, fields in events:
        if event == "gen_ai.tool.message" and arguments is None:
            arguments = fields.get("content")
        elif event == "gen_ai.choice" and value is None:
            parts = unpacked(fields.get("message"))
            value = read_content(parts)[0] if isinstance(parts, list) else parts
    if error is None and "error.type" in attributes:
        error = ""
    if message := _tool_message(value):
        value, call_id = message.get("content"), call_id or label(message, "tool_call_id")
        error = "" if message.get("status") == "error" else error
    if value is None and error is not None:
        value = error or next(_exceptions(events), "") or label(attributes, "error.type")
    if not name or name == "(merged tools)" or (arguments is None and value is None and not call_id):
        return None  # the ADK adds a span of that name for calls that it has already recorded one by one
    result = None if value is None else result_of(call_id, value, error=error is not None)
    return SessionStep(use=CallWithResult(call_of(call_id, name, arguments), result))


def _tool_message(value: Json) -> JsonObject | None:
    """LangChain's tools return their result as a message."""
    if isinstance(value, str) and "tool_call_id" not in value:
        return None
    message = langchain.to_chat(data) if langchain.is_message(data := decoded(value)) else {}
    return message if message.get("role") == "tool" else None


def _exceptions(events: Events) -> Iterator[str]:
    return (label(fields, "exception.message") for name, fields in events if name == "exception")
