"""The session logs of Claude Code, and what it prints with `--output-format stream-json`.

A log is a tree. Each line names its parent, and a rewind leaves the lines that it took back in the file.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wellworn.errors import Problem
from wellworn.history.importers.loose_json import as_object, as_text, label
from wellworn.history.importers.partial_conversations import ImportedItem, Piece, ValueOrigin
from wellworn.history.importers.turns import joined, read_message, tidy
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, Result, System, User

# Claude Code sends these as the user's, alone or around what the user wrote.
_NOTE = re.compile(
    r"^<(local-command-\w+|bash-(?:input|stdout|stderr)|system-reminder|task-notification|teammate-message|ide_\w+"
    r"|[\w-]+-hook)\b[^>]*>.*?(?:</\1>|\Z)(?:<bash-stderr>.*?(?:</bash-stderr>|\Z))?"
    r"|^\[Request interrupted by user[^\]\n]*\]",
    re.DOTALL | re.MULTILINE,
)
_COMMAND = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Command(User):
    """A slash command. Some are requests, and the program deals with the others by itself."""


@dataclass(frozen=True, slots=True)
class _Line:
    session: str | None
    uuid: str
    parent: str | None
    """None where a conversation starts, and empty if the log does not say."""
    identity: object
    turn: str
    model: str
    folder: str
    messages: list[Message]


def recognises(data: JsonObject) -> bool:
    if _is_message(data):
        return not data.keys().isdisjoint(("sessionId", "session_id", "uuid"))
    return "type" in data and ("parentUuid" in data or "leafUuid" in data or ("subtype" in data and "uuid" in data))


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    message = as_object(data.get("message"))
    spoken = _is_message(data) and data.get("isApiErrorMessage") is not True and message.get("model") != "<synthetic>"
    if not spoken and "parentUuid" not in data:  # the program's own lines matter only as links in the tree
        return
    session = label(data, "sessionId", "session_id")
    agent = label(data, "parent_tool_use_id")
    if data.get("isSidechain") is True:
        agent = label(data, "agentId") or "sidechain"
    name = "/".join(filter(None, (session, agent)))
    starts = data.get("parentUuid", "") is None and data.get("subtype") != "compact_boundary"
    line = _Line(
        session=name if session else None,
        uuid=label(data, "uuid"),
        parent=label(data, "parentUuid", "logicalParentUuid") or (None if starts else ""),
        identity=(label(data, "uuid"), as_text(message.get("content"))) if "uuid" in data else source.place,
        turn=label(message, "id"),
        model=label(message, "model") if spoken else "",
        folder=label(data, "cwd"),
        messages=_read_messages(data, message) if spoken else [],
    )
    yield Piece(_fold, name if session else f"{source.file}/{agent}", line, source.file, source.line)


def _is_message(data: JsonObject) -> bool:
    return "type" in data and isinstance(data.get("message"), dict) and "content" in data["message"]


def _read_messages(data: JsonObject, message: JsonObject) -> list[Message]:
    messages = read_message({"role": data["type"]} | message)
    if data.get("isCompactSummary") is True:
        return [System(each.text) for each in messages]
    if data.get("isMeta") is True:
        return [each for each in messages if isinstance(each, Result)]
    return [part for each in messages for part in (_apart(each) if isinstance(each, User) else [each])]


def _apart(said: User) -> Iterator[Message]:
    """The program's notes, and then what the user really wrote."""
    if notes := [note[0] for note in _NOTE.finditer(said.text)]:
        yield System("\n".join(notes))
        said = User(_NOTE.sub("", said.text).strip(), said.media)
    if said.text.startswith("<command-") and "name" in (fields := dict(_COMMAND.findall(said.text))):
        yield _Command(f"{fields['name']} {fields.get('args', '')}".strip())
    elif said.text or said.media:
        yield said


def _fold(traces: Iterable[list[Piece]]) -> Iterator[Conversation | Problem]:
    for pieces in traces:
        # A session that is resumed may write its earlier lines again.
        lines: dict[object, _Line] = {}
        for piece in pieces:
            lines.setdefault(piece.data.identity, piece.data)
        count = 0
        for branch in _live_branches(list(lines.values())):
            messages = tidy(_without_local_commands(_in_turns(branch)))
            if not all(isinstance(message, System) for message in messages):
                count += 1
                name = branch[0].session and branch[0].session + (f"#{count}" if count > 1 else "")
                model = next((line.model for line in reversed(branch) if line.model), None)
                folder = next((line.folder for line in branch if line.folder), None)
                yield Conversation(messages, id=name, model=model, folder=folder)


def _live_branches(lines: list[_Line]) -> Iterator[list[_Line]]:
    """For each start, the lines that lead to the last message beneath it."""
    places: dict[str, int] = {}
    parents: list[int] = []
    roots: list[int] = []
    trees: dict[int, list[int]] = {}
    for at, line in enumerate(lines):
        parent = -1 if line.parent is None else places.get(line.parent, at - 1)
        parents.append(parent)
        roots.append(roots[parent] if parent >= 0 else at)
        if line.uuid:
            places[line.uuid] = at
        if line.messages:
            trees.setdefault(roots[at], []).append(at)
    for tree in trees.values():
        live, at = set(), tree[-1]
        while at >= 0:
            live.add(at)
            at = parents[at]
        # Calls that were made together, and their results, hang side by side, so only some lie on the way.
        turns = {lines[at].turn for at in live} - {""}
        live.update(at for at in tree if lines[at].turn in turns)
        said = (message for at in live for message in lines[at].messages)
        calls = {call.id for message in said if isinstance(message, Assistant) for call in message.calls}
        live.update(
            at for at in tree if any(isinstance(each, Result) and each.call_id in calls for each in lines[at].messages)
        )
        yield [lines[at] for at in tree if at in live]


def _in_turns(lines: list[_Line]) -> list[Message]:
    """Each block of a turn has a line of its own, and a result may come between two of them."""
    messages: list[Message] = []
    last_id, last_at = "", 0
    for line in lines:
        for message in line.messages:
            if isinstance(message, Assistant) and line.turn and line.turn == last_id:
                before = messages[last_at]
                messages[last_at] = joined(before, message) if isinstance(before, Assistant) else message
                continue
            if not isinstance(message, (Result, System)):
                last_id, last_at = line.turn if isinstance(message, Assistant) else "", len(messages)
            messages.append(message)
    return messages


def _without_local_commands(messages: list[Message]) -> list[Message]:
    """A command was a request only if the model answered it."""
    kept: list[Message] = []
    answered = False
    for message in reversed(messages):
        if isinstance(message, _Command):
            kept.append(User(message.text) if answered else System(message.text))
        else:
            kept.append(message)
        if not isinstance(message, System):
            answered = isinstance(message, Assistant)
    return kept[::-1]
