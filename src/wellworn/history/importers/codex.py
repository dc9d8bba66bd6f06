"""The rollout files in which Codex logs its sessions."""

from collections.abc import Iterable, Iterator

from wellworn.errors import Problem
from wellworn.history.importers.bodies import read_system, read_tools
from wellworn.history.importers.loose import as_object, first, label
from wellworn.history.importers.parts import call_of, read_call, read_message, result_of
from wellworn.history.importers.pieces import Found, Piece, Source
from wellworn.history.importers.turns import join_turns, tidy
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, System, Tool

_LINES = ("session_meta", "response_item", "turn_context", "event_msg", "compacted")
# Codex sends these as the user's, though no user wrote them.
_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")


def recognises(data: JsonObject) -> bool:
    # The first versions wrote a header, and then bare items, which are read as a list of messages.
    return (data.get("type") in _LINES and "payload" in data) or _is_old_header(data)


def read(data: JsonObject, source: Source) -> Iterator[Found]:
    if _is_old_header(data):
        source.session = label(data, "id")
        return
    payload = as_object(data["payload"])
    match data["type"]:
        case "session_meta":
            source.session = source.place
            system = first(payload, "base_instructions", "instructions")
            part = Conversation(read_system(system), read_tools(payload.get("dynamic_tools")), label(payload, "id"))
        case "turn_context":
            part = Conversation((), model=label(payload, "model"))
        case "response_item":
            part = Conversation(tuple(_read_item(payload)))
        case _:  # events repeat the items for the screen, and a compaction repeats what is kept
            return
    yield Piece(_fold, source.session or source.file, part, source.file, source.line)


def _is_old_header(data: JsonObject) -> bool:
    return {"id", "timestamp", "instructions"} <= data.keys() <= {"id", "timestamp", "instructions", "git"}


def _read_item(item: JsonObject) -> Iterator[Message]:
    """Tools that the provider runs, such as its web search, are no calls of the application's, and are left out."""
    call_id = label(item, "call_id", "id")
    match "message" if "role" in item else item.get("type"):
        case "message":
            for message in read_message(item):
                context = item.get("role") == "user" and message.text.lstrip().startswith(_CONTEXT)
                yield System(message.text) if context else message
        case "function_call" | "custom_tool_call":
            yield Assistant(calls=(read_call(item),))
        case "local_shell_call":
            yield Assistant(calls=(call_of(call_id, "local_shell", item.get("action")),))
        case "function_call_output" | "custom_tool_call_output" | "local_shell_call_output":
            output = item.get("output")
            if isinstance(output, dict) and "content" in output:
                yield result_of(call_id, output["content"], error=output.get("success") is False)
            else:
                yield result_of(call_id, output)


def _fold(traces: Iterable[list[Piece]]) -> Iterator[Conversation | Problem]:
    for pieces in traces:
        parts: list[Conversation] = [piece.data for piece in pieces]
        messages = tidy(join_turns((message for part in parts for message in part.messages), texts=False))
        tools: tuple[Tool, ...] = parts[0].tools
        model = next((part.model for part in reversed(parts) if part.model), None)
        if not all(isinstance(message, System) for message in messages):
            yield Conversation(messages, tools, parts[0].id or None, model=model)
