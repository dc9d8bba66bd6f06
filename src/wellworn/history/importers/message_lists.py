"""Bare messages in any dialect. An array of them is a conversation, and so is a file with one on each line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.errors import HistoryError, Problem
from wellworn.history.importers.bodies import is_message, read_messages, read_request
from wellworn.history.importers.loose_json import label
from wellworn.history.importers.partial_conversations import ImportedItem, Piece, ValueOrigin
from wellworn.history.importers.turns import tidy
from wellworn.messages.model import Conversation, JsonObject
from wellworn.providers.fields import WireError


def recognises(data: JsonObject) -> bool:
    hosted = label(data, "type").endswith("_call") and "status" in data  # a tool that the provider ran
    return is_message(data) or hosted


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    if is_message(data):
        read_messages([data])  # so that a broken message costs only itself
        name = label(data, "conversation_id", "session_id", "thread_id") or source.session
        yield Piece(_fold, f"{source.file}/{source.array}/{name}", (name, data), source.file, source.line)


def _fold(traces: Iterable[list[Piece]]) -> Iterator[Conversation | Problem]:
    for pieces in traces:
        name, listed = pieces[0].data[0], [piece.data[1] for piece in pieces]
        try:
            found = read_request(listed)
        except (HistoryError, WireError) as error:
            yield pieces[0].problem(error)
            continue
        user = next(filter(None, (label(each, "user_id") for each in listed)), None)
        if messages := tidy(found.messages):
            yield replace(found, messages=messages, id=name or None, group=user)
