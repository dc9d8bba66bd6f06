"""Streams of JSON events: server-sent, and Amazon's binary ones."""

import json
import struct
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from zlib import crc32

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import strict_json
from wellworn.providers.fields import WireError, an_object

EVENT_STREAM = "text/event-stream; charset=utf-8"
JSON = "application/json"

AWS_EVENT_STREAM = "application/vnd.amazon.eventstream"
FAILURE = "exception"
"""The type that `read_frames` gives to the error with which a stream ends."""

_PRELUDE = struct.Struct(">III")  # the lengths of the frame and of its headers, and a checksum of those two
_CHECKSUM = 4
_STRING = 7
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
"""Of a header's value, by its type. Bytes and strings begin with their length."""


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


# Amazon's binary event stream: https://smithy.io/2.0/aws/amazon-eventstream.html


def is_framed(content: bytes) -> bool:
    return len(content) >= _PRELUDE.size and crc32(content[:8]) == _PRELUDE.unpack_from(content)[2]


def write_frames(events: Iterable[tuple[str, JsonObject]]) -> bytes:
    """Each event is its type and its payload."""
    frames = []
    for kind, event in events:
        named = {b":event-type": kind.encode(), b":content-type": b"application/json", b":message-type": b"event"}
        headers = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", _STRING, len(value)) + value for name, value in named.items()
        )
        payload = encode(event)
        lengths = struct.pack(">II", _PRELUDE.size + len(headers) + len(payload) + _CHECKSUM, len(headers))
        frames.append(_checked(_checked(lengths) + headers + payload))
    return b"".join(frames)


def read_frames(content: bytes) -> Iterator[tuple[str, JsonObject]]:
    """The type and payload of each event, up to the point at which the stream was cut or is broken."""
    at = 0
    while is_framed(content[at : at + _PRELUDE.size]):
        length, header_length, _ = _PRELUDE.unpack_from(content, at)
        frame, start = content[at : at + length], _PRELUDE.size + header_length
        if length < start + _CHECKSUM or frame != _checked(frame[:-_CHECKSUM]):
            return
        try:
            headers = _read_headers(frame[_PRELUDE.size : start])
            if headers.get(b":message-type") != b"event":
                yield FAILURE, {}
                return
            yield headers[b":event-type"].decode(), an_object(strict_json.loads(frame[start:-_CHECKSUM]), "an event")
        except (ValueError, LookupError):
            return
        at += length


def _checked(data: bytes) -> bytes:
    return data + crc32(data).to_bytes(_CHECKSUM)


def _read_headers(data: bytes) -> dict[bytes, bytes]:
    headers, at = {}, 0
    while at < len(data):
        name_end = at + 1 + data[at]
        name, kind, at = data[at + 1 : name_end], data[name_end], name_end + 1
        if (size := _FIXED_SIZES.get(kind)) is None:
            size, at = int.from_bytes(data[at : at + 2]), at + 2
        headers[name], at = data[at : at + size], at + size
    return headers
