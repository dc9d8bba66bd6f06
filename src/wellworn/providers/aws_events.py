"""Amazon's binary event stream: https://smithy.io/2.0/aws/amazon-eventstream.html"""

import struct
from collections.abc import Iterable, Iterator
from zlib import crc32

from wellworn.messages.model import JsonObject
from wellworn.providers import strict_json
from wellworn.providers.events import encode
from wellworn.providers.fields import an_object

AWS_EVENT_STREAM = "application/vnd.amazon.eventstream"
FAILURE = "exception"
"""The type that `read_frames` gives to the error with which a stream ends."""

_PRELUDE = struct.Struct(">III")  # the lengths of the frame and of its headers, and a checksum of those two
_CHECKSUM = 4
_STRING = 7
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
"""Of a header's value, by its type. Bytes and strings begin with their length."""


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
