"""What `Threads` returns, and the checks and encodings of what it is given."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from wellworn.errors import ThreadError
from wellworn.memory.facts import JsonRecord
from wellworn.messages.model import Json, JsonObject

JSON = "json"
LONGEST_NAME = 256
DEEPEST = 100
_LONGEST_LIFE = timedelta(days=36_500)
_LARGEST_NUMBER = 2**62
_CONTAINERS = (dict, list, tuple)


@dataclass(frozen=True)
class Thread(JsonRecord):
    id: str
    kind: str
    """`langgraph` if the LangGraph checkpointer writes it, else `wellworn`."""
    checkpoints: int
    created: datetime
    updated: datetime
    expires: datetime | None
    forked_from: str | None
    forked_at: int | None


@dataclass(frozen=True)
class Checkpoint(JsonRecord):
    thread: str
    number: int
    """Counts from 1 within its thread, and is never given out again."""
    parent: int | None
    at: datetime
    label: str | None
    message_count: int
    key: str | None
    """LangGraph's `checkpoint_id`, in a thread of that kind."""


@dataclass(frozen=True)
class ThreadSnapshot(Checkpoint):
    """A checkpoint with what it holds."""

    messages: list[JsonObject]
    state: JsonObject


@dataclass(frozen=True)
class Pruned(JsonRecord):
    threads: int
    """Expired threads that were deleted."""
    checkpoints: int
    bytes: int


@dataclass(frozen=True)
class Dropped(JsonRecord):
    """A message that a compaction left out."""

    position: int
    """Its index in the original's messages."""
    role: str
    tokens: int
    preview: str


@dataclass(frozen=True)
class Compaction(JsonRecord):
    messages: list[JsonObject]
    notes: JsonObject
    """What was kept of the dropped messages and of the state."""
    dropped: tuple[Dropped, ...]
    budget: int
    tokens_before: int
    tokens_after: int
    warning: str | None = None
    """Why there is no summary, or only part of one, though a model was given."""
    original: int | None = None
    """The checkpoint that still holds every message."""
    checkpoint: int | None = None
    """The checkpoint that holds `messages`. None if none was saved."""


def checked_name(name: object, what: str = "A thread's id") -> str:
    if not isinstance(name, str) or not name.strip():
        raise ThreadError(f"{what} must be text that is not blank, but is {name!r:.60}.")
    if len(name) > LONGEST_NAME:
        raise ThreadError(f"{what} can have {LONGEST_NAME} characters, but this one has {len(name):,}.")
    return name


def checked_number(number: object, what: str, least: int = 1) -> int:
    if isinstance(number, bool) or not isinstance(number, int) or not least <= number <= _LARGEST_NUMBER:
        raise ThreadError(f"{what} must be a whole number, at least {least}, but is {number!r:.60}.")
    return number


def checked_lifetime(lifetime: object) -> float | None:
    """In seconds."""
    if lifetime is None:
        return None
    if not isinstance(lifetime, timedelta) or not timedelta(0) < lifetime <= _LONGEST_LIFE:
        raise ThreadError(f"An expiry must be a timedelta above zero and up to 100 years, but is {lifetime!r:.60}.")
    return lifetime.total_seconds()


def encode_messages(messages: object) -> bytes:
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
        raise ThreadError(f"messages must be a list, but is a {type(messages).__name__}.")
    for position, message in enumerate(messages):
        if not isinstance(message, Mapping) and not hasattr(message, "model_dump"):
            raise ThreadError(
                f"Message {position} is a {type(message).__name__}. "
                'Give an object, such as {"role": "user", "content": "Hello"}.'
            )
    return encode(list(messages), "The messages")


def encode_state(state: object) -> bytes:
    if not isinstance(state, Mapping):
        raise ThreadError(f"state must be a dict, but is a {type(state).__name__}.")
    return encode(state, "The state")


def encode(value: object, what: str) -> bytes:
    if _too_deep(value):
        raise ThreadError(f"{what} cannot be saved: a value is nested more than {DEEPEST} deep, or holds itself.")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_dumped)
    except (TypeError, ValueError, RecursionError) as error:
        raise ThreadError(f"{what} cannot be saved as JSON: {error}.") from error
    return text.encode(errors="surrogatepass")


def _too_deep(value: object) -> bool:
    """Whatever is saved must be readable, however deep in a program that is tried."""
    level: Collection[object] = [value]
    for _ in range(DEEPEST):
        groups = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, _CONTAINERS))
        if not (level := {id(one): one for group in groups for one in group if isinstance(one, _CONTAINERS)}.values()):
            return False
    return True


def _dumped(value: object) -> Json:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):  # a message as a provider's SDK returns it
        return value.model_dump(mode="json", exclude_none=True)
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


def decode(encoding: str, data: bytes) -> Json:
    """A part as plain JSON. What a framework wrote is read as data: no class that it names is imported or called."""
    if encoding == JSON:
        return json.loads(data.decode(errors="surrogatepass"))
    if encoding == "null":
        return None
    if encoding == "msgpack":
        try:
            return _as_json(_unpacked(data))
        except ImportError:
            raise ThreadError("Reading a LangGraph thread needs LangGraph. Install `langgraph`.") from None
    return f"<{len(data):,} bytes, {encoding}>"


def _unpacked(data: bytes) -> object:
    import ormsgpack

    def extension(_: int, body: bytes) -> object:
        inner = _unpacked(body)
        # An object is written as its module, its class and its contents.
        named = isinstance(inner, list) and len(inner) > 2 and all(isinstance(one, str) for one in inner[:2])
        return inner[2] if named and isinstance(inner, list) else inner

    return ormsgpack.unpackb(data, ext_hook=extension, option=ormsgpack.OPT_NON_STR_KEYS)


def _as_json(value: object) -> Json:
    if isinstance(value, dict):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(inner) for inner in value]
    if isinstance(value, float) and value - value != 0:  # JSON has no NaN and no infinity
        return str(value)
    return f"<{len(value):,} bytes>" if isinstance(value, bytes) else value
