"""What a door tells the loop: who called, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wellworn.deciding.decision import Forwarded, Verdict
from wellworn.providers.codec import Codec, ModelCall
from wellworn.settings import MODES, Mode

__all__ = ["ANY_AGENT", "MODES", "Awaiting", "Caller", "Mode", "Passage"]

ANY_AGENT = ""
"""In an outcome, in place of an agent that is not known."""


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
class Passage:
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
