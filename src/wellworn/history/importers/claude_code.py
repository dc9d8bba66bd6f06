"""Claude Code's logs of sessions, and what it prints with `--output-format stream-json`."""

from collections.abc import Iterable, Iterator

from wellworn.errors import Problem
from wellworn.history.importers.loose import as_object, as_text, label
from wellworn.history.importers.parts import read_message
from wellworn.history.importers.pieces import Found, Piece, Source
from wellworn.history.importers.turns import joined, tidy
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, Result, System


def recognises(data: JsonObject) -> bool:
    if _is_message(data):
        return not data.keys().isdisjoint(("sessionId", "session_id", "uuid"))
    return "type" in data and ("parentUuid" in data or "leafUuid" in data or ("subtype" in data and "uuid" in data))


def read(data: JsonObject, source: Source) -> Iterator[Found]:
    message = as_object(data.get("message"))
    if not _is_message(data) or data.get("isApiErrorMessage") is True or message.get("model") == "<synthetic>":
        return  # written by the program, and not by the user or the model
    messages = read_message({"role": data["type"]} | message)
    if data.get("isCompactSummary") is True:
        messages = [System(each.text) for each in messages]
    elif data.get("isMeta") is True:
        messages = [each for each in messages if isinstance(each, Result)]
    session = label(data, "sessionId", "session_id")
    agent = label(data, "parent_tool_use_id")
    if data.get("isSidechain") is True:
        agent = label(data, "agentId") or "sidechain"
    name = "/".join(filter(None, (session, agent)))
    identity = (label(data, "uuid"), as_text(message.get("content"))) if "uuid" in data else source.place
    line = (name if session else None, identity, label(message, "id"), label(message, "model"), messages)
    trace = name if session else f"{source.file}/{agent}"
    yield Piece(_fold, trace, line, source.file, source.line)


def _is_message(data: JsonObject) -> bool:
    return "type" in data and isinstance(data.get("message"), dict) and "content" in data["message"]


def _fold(traces: Iterable[list[Piece]]) -> Iterator[Conversation | Problem]:
    for pieces in traces:
        messages: list[Message] = []
        seen = set()
        name, model, last_id, last_at = None, None, "", 0
        for piece in pieces:
            name, identity, turn_id, said_by, found = piece.data
            if identity in seen:  # a session that is resumed may write its earlier lines again
                continue
            seen.add(identity)
            model = said_by or model
            for message in found:
                # Each block of a turn has a line of its own, and a result may come between two of them.
                if isinstance(message, Assistant) and turn_id and turn_id == last_id:
                    before = messages[last_at]
                    messages[last_at] = joined(before, message) if isinstance(before, Assistant) else message
                    continue
                if not isinstance(message, Result):
                    last_id, last_at = turn_id if isinstance(message, Assistant) else "", len(messages)
                messages.append(message)
        if whole := tidy(messages):
            yield Conversation(whole, id=name, model=model)
