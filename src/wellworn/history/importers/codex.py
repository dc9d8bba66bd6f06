"""The rollout files in which Codex logs its sessions.

Nothing is ever taken out of one. A rollback is an event that counts the turns which it took back. A fork, or a thread
that was reverted, either begins with a copy of the earlier rollout or names the place in it that it goes on from.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wellworn.errors import Problem
from wellworn.history.importers.bodies import read_system, read_tools
from wellworn.history.importers.loose_json import as_object, first, label, objects, seconds
from wellworn.history.importers.partial_conversations import ImportedItem, Piece, ValueOrigin
from wellworn.history.importers.turns import call_of, join_turns, read_call, read_message, result_of, tidy
from wellworn.messages.model import Assistant, Conversation, Json, JsonObject, Message, System, User

_LINES = ("session_meta", "response_item", "turn_context", "event_msg", "compacted")
# Codex sends these as the user's, though no user wrote them, and does not count them as turns.
_CONTEXT = re.compile(
    r"\s*(<(\w+_context|\w+_instructions|user_shell_command|turn_aborted|subagent_notification|hook_prompt|skill"
    r"|recommended_plugins)[ >]|# AGENTS\.md instructions)"
)
_REVERTED = re.compile(r"[0-9a-f]{12}_([0-9a-f-]{36})\.jsonl[.\w]*$")
"""A reverted thread keeps its id. Only the name of the file has that of the new rollout."""


@dataclass(frozen=True, slots=True)
class _Line:
    ordinal: int
    part: Conversation = Conversation(())  # noqa: RUF009
    undone: int = 0
    """How many of the user's turns it takes back."""
    inherited: int | None = None
    """Set for a header: the ordinal before which the lines of the earlier rollout count."""


def recognises(data: JsonObject) -> bool:
    # The first versions wrote a header, and then bare items, which are read as a list of messages.
    return (data.get("type") in _LINES and "payload" in data) or _is_old_header(data)


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    if _is_old_header(data):
        source.session = label(data, "id")
        return
    payload, ordinal = as_object(data["payload"]), _count(data.get("ordinal"))
    match data["type"]:
        case "session_meta":
            yield from _read_header(payload, ordinal, seconds(data.get("timestamp")), source)
            return
        case "turn_context":
            line = _Line(ordinal, Conversation((), model=label(payload, "model")))
        case "response_item":
            line = _Line(ordinal, Conversation(tuple(_read_item(payload))))
        case "event_msg" if payload.get("type") == "thread_rolled_back":
            line = _Line(ordinal, undone=_count(payload.get("num_turns")))
        case _:  # other events repeat the items for the screen, and a compaction repeats what is kept
            return
    yield Piece(_fold, source.session or source.file, line, source.file, source.line)


def _read_header(payload: JsonObject, ordinal: int, written: float, source: ValueOrigin) -> Iterator[Piece]:
    """A header starts a session, unless it amends the first or was copied into a fork. Such a one is no older."""
    thread, parent = label(payload, "id"), label(payload, "forked_from_id")
    if thread in source.headers and written >= source.headers[thread]:
        source.headers.setdefault(parent, source.headers[thread])
        return
    base = as_object(payload.get("history_base"))
    source.headers = {name: since for name, since in ((parent, written), (thread, written + 1e-4)) if name}
    source.session = reverted[1] if (reverted := _REVERTED.search(source.file)) else thread or source.place
    system = read_system(first(payload, "base_instructions", "instructions"))
    part = Conversation(system, read_tools(payload.get("dynamic_tools")), thread, folder=label(payload, "cwd"))
    line = _Line(ordinal, part, inherited=_count(base.get("end_ordinal_exclusive")))
    follows = label(base, "thread_id")
    yield Piece(_fold, source.session, line, source.file, source.line, thread, start=written, follows=follows)


def _count(value: Json) -> int:
    return max(value, 0) if type(value) is int else 0


def _is_old_header(data: JsonObject) -> bool:
    return {"id", "timestamp", "instructions"} <= data.keys() <= {"id", "timestamp", "instructions", "git"}


def _read_item(item: JsonObject) -> Iterator[Message]:
    """Tools that the provider runs, such as its web search, are no calls of the application's, and are left out."""
    call_id = label(item, "call_id", "id")
    match "message" if "role" in item else item.get("type"):
        case "message":
            texts = [label(part, "text") for part in objects(item.get("content"))]
            for message in read_message(item):
                context = isinstance(message, User) and any(map(_CONTEXT.match, (message.text, *texts)))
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
    """The latest rollout of a thread takes the place of those that it reverted."""
    for pieces in deque(traces, maxlen=1):
        header, lines = _Line(0), list[_Line]()
        for piece in pieces:
            line: _Line = piece.data
            if line.inherited is None:
                lines.append(line)
                continue
            if line == header:  # another copy of the same rollout, of which the longest is kept later
                yield from _conversation(header, lines)
            elif line.inherited and header.inherited is None:
                yield piece.problem("goes on from a rollout that is in none of these files, so its start is missing")
            header, lines = line, [each for each in lines if each.ordinal < line.inherited]
        yield from _conversation(header, lines)


def _conversation(header: _Line, lines: list[_Line]) -> Iterator[Conversation]:
    said = list(header.part.messages)
    turns: list[int] = []
    for line in lines:
        if line.undone and turns:
            del said[turns[-line.undone :][0] :], turns[-line.undone :]
        for message in line.part.messages:
            if isinstance(message, User):
                turns.append(len(said))
            said.append(message)
    messages = tidy(join_turns(said, texts=False))
    model = next((line.part.model for line in reversed(lines) if line.part.model), None)
    if not all(isinstance(message, System) for message in messages):
        yield Conversation(messages, header.part.tools, header.part.id or None, model=model, folder=header.part.folder)
