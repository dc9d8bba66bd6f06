"""Bedrock's model invocation logs, as S3 holds them or inside CloudWatch's events."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from wellworn.errors import HistoryError, Problem
from wellworn.history.files import read_text
from wellworn.history.importers.api_logs import read_exchange
from wellworn.history.importers.loose_json import as_object, decoded, first, label, objects, seconds
from wellworn.history.importers.partial_conversations import ImportedItem, ValueOrigin
from wellworn.history.json_values import read_values
from wellworn.messages.model import Json, JsonObject
from wellworn.providers import anthropic
from wellworn.providers.fields import WireError

_BODIES = "data"
"""The folder beside a log in which S3 has the bodies of more than 100 KB."""
_BODY = re.compile(r".+_(input|output)\.json(\.gz)?")


def recognises(data: JsonObject) -> bool:
    return bool(_entries(data))


def is_body(path: Path, folders: Collection[Path]) -> bool:
    """Whether a file is read as part of a log in one of these folders, and so not by itself."""
    return path.parent.name == _BODIES and path.parent.parent in folders and _BODY.fullmatch(path.name) is not None


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    for entry in _entries(data):
        try:
            if not entry.get("errorCode"):  # a call that failed is sent again, or was never answered
                yield from _read_entry(entry, source)
        except (HistoryError, WireError) as error:
            yield Problem(source.file, source.line, str(error))


def _entries(data: JsonObject) -> list[JsonObject]:
    events = objects(first(data, "events", "logEvents")) or [data]
    entries = (as_object(first(event, "message", "@message")) or event for event in events)
    return [entry for entry in entries if {"modelId", "operation", "requestId"} <= entry.keys()]


def _read_entry(entry: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    request = as_object(_body(entry, "input", source))
    if not request:
        raise HistoryError("is a Bedrock log without its request. Turn on the delivery of text in its logging")
    if request.keys().isdisjoint(("messages", "input")):  # embeddings, images and bare prompts are no turns
        return
    response = _body(entry, "output", source)
    if isinstance(response, list):  # InvokeModelWithResponseStream logs the events. ConverseStream logs the whole.
        response = anthropic.assemble(objects(response))
    metadata = as_object(entry.get("requestMetadata")) or as_object(request.get("requestMetadata"))
    yield read_exchange(
        request | {"modelId": entry["modelId"], "model": entry["modelId"]},
        as_object(response) | {"id": label(entry, "requestId")} if _says_anything(response) else None,
        source,
        session=label(metadata, "session_id", "sessionId", "conversation_id", "conversationId"),
        user=label(metadata, "user_id", "userId", "user"),
        start=seconds(entry.get("timestamp")),
    )


def _says_anything(response: Json) -> bool:
    return bool(first(as_object(response), "output", "content", "choices"))


def _body(entry: JsonObject, side: str, source: ValueOrigin) -> Json:
    holder = as_object(entry.get(side))
    if (inline := holder.get(f"{side}BodyJson")) is not None or not (place := label(holder, f"{side}BodyS3Path")):
        return decoded(inline)
    name = PurePosixPath(place).name
    file = Path(source.file).parent / _BODIES / name
    if not _BODY.fullmatch(name) or not file.is_file():
        raise HistoryError(f"has its {side} in {place[:300]}. Copy that file to {file.parent}")
    values = []
    for value in read_values(read_text(file), str(file)):
        if isinstance(value, Problem):
            raise HistoryError(f"has its {side} in {value}")
        values.append(value)
    return values[0].data if values and not values[0].array else [value.data for value in values]
