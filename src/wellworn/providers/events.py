"""Server-sent events that carry JSON."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import strict_json
from wellworn.providers.errors import WireError
from wellworn.providers.fields import an_object

EVENT_STREAM = "text/event-stream; charset=utf-8"
JSON = "application/json"


def encode(value: Json) -> bytes:
    # ASCII only: some readers of event streams split lines at U+2028 and U+0085 too.
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def write_events(events: Iterable[JsonObject], *, named: bool = False) -> bytes:
    """With `named`, each event also goes by its `type`."""
    return b"".join(
        (b"event: %s\n" % event["type"].encode() if named else b"") + b"data: %s\n\n" % encode(event)
        for event in events
    )


def is_stream(content_type: str, content: bytes) -> bool:
    # Compatible servers are careless with the type, so the first bytes have the last word.
    start = content[:64].removeprefix(BOM_UTF8).lstrip()
    return start[:1] not in b"{[" if start else "event-stream" in content_type


def read_json(content: bytes) -> Json:
    try:
        return strict_json.loads(content.removeprefix(BOM_UTF8))
    except ValueError:
        raise WireError("the body", "is not JSON") from None


def read_events(content: bytes) -> Iterator[JsonObject]:
    """The object of each event, up to `[DONE]` or to the point at which the stream was cut or is broken."""
    data: list[bytes] = []
    for line in (*content.removeprefix(BOM_UTF8).splitlines(), b""):
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif not line and (text := b"\n".join(data).strip()):
            data.clear()
            try:
                yield an_object(strict_json.loads(text), "an event")
            except ValueError:
                return
