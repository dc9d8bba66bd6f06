"""What the proxy or `wrap` tells the loop: who called, and what came of it."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from wellworn.deciding.decision import Forwarded, Verdict
from wellworn.providers.codec import Codec, ModelCall
from wellworn.settings import MODES, Mode

__all__ = ["ANY_AGENT", "MODES", "Awaiting", "Caller", "Mode", "ObservedCall"]

ANY_AGENT = ""
"""In an outcome, in place of an agent that is not known."""

MAX_COPY = 16 * 2**20
"""Bytes. Of a longer body nothing is kept."""

_BLOCK = 2**14


@dataclass(frozen=True, slots=True)
class Caller:
    agent: str
    user: str | None = None
    conversation: str | None = None
    mode: Mode | None = None
    """None leaves it to the settings."""
    scope: str | None = None
    """Equal for the calls of one `wellworn.conversation` block, so that its outcome finds them."""


@dataclass(frozen=True, slots=True)
class Awaiting(Forwarded):
    """The turn hangs on the helper model. `wait` blocks for no longer than its time limit, and gives the verdict."""

    wait: Callable[[], Verdict] = field(repr=False)


@dataclass(frozen=True, slots=True)
class ObservedCall:
    """One finished request for a turn. It holds no header and no query string, so no key can reach the store."""

    caller: Caller
    codec: Codec
    path: str
    request: bytes = field(repr=False)
    call: ModelCall | None = field(repr=False)
    """None if the request could not be read."""
    verdict: Verdict
    """The very object that deciding returned: a spot check is known by it."""
    status: int
    """0 if no answer came."""
    content_type: str
    content_encoding: str
    response: bytes = field(repr=False)
    started: float
    """By `time.time()`."""
    seconds: float


class Tee:
    """Give it each piece, and close it however the body ends. `done` then gets the copy, once.

    The events of a stream are nearly all alike, so the copy is held compressed, at about a twentieth of its size.
    """

    def __init__(self, done: Callable[[bytes], None]) -> None:
        self._done: Callable[[bytes], None] | None = done
        self._packed: list[bytes] = []
        self._latest = bytearray()
        self._size = 0

    def add(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size > MAX_COPY:
            self._packed, self._latest = [], bytearray()
            return
        if len(self._latest) >= _BLOCK:
            self._packed.append(zlib.compress(self._latest, 1))
            self._latest.clear()
        self._latest += piece

    def through(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        try:
            for piece in pieces:
                self.add(piece)
                yield piece
        finally:
            self.close()

    def close(self) -> None:
        done, self._done = self._done, None
        if done is not None:
            copy = b"".join([*map(zlib.decompress, self._packed), self._latest])
            self._packed, self._latest = [], bytearray()
            done(copy)
