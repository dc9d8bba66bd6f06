"""What `Threads` returns."""

from dataclasses import dataclass, fields
from datetime import datetime

from wellworn.messages.model import Json, JsonObject


def _plain(value: Json) -> Json:
    if isinstance(value, Record):
        return value.to_json()
    if isinstance(value, tuple):
        return [_plain(inner) for inner in value]
    return value.isoformat() if isinstance(value, datetime) else value


@dataclass(frozen=True)
class Record:
    def to_json(self) -> JsonObject:
        """Its fields, as `--json` prints them."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}


@dataclass(frozen=True)
class Thread(Record):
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
class Checkpoint(Record):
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
class Snapshot(Checkpoint):
    """A checkpoint with what it holds."""

    messages: list[JsonObject]
    state: JsonObject


@dataclass(frozen=True)
class Pruned(Record):
    threads: int
    """Expired threads that were deleted."""
    checkpoints: int
    bytes: int


@dataclass(frozen=True)
class Dropped(Record):
    """A message that a compaction left out."""

    position: int
    """Its index in the original's messages."""
    role: str
    tokens: int
    preview: str


@dataclass(frozen=True)
class Compaction(Record):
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
