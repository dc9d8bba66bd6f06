"""What memory answers with. Each value has `to_json`, which is what the command line prints."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, TypeAlias, get_args

from wellworn.messages.model import Json, JsonObject

Scope: TypeAlias = Literal["workspace", "agent", "user", "thread"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
"""From the widest to the narrowest."""

Status: TypeAlias = Literal["live", "pending", "superseded", "merged", "stale", "expired", "rolled_back", "declined"]
STATUSES: tuple[Status, ...] = get_args(Status)

Decision: TypeAlias = Literal["store", "reject", "look_up"]


@dataclass(frozen=True, slots=True)
class JsonRecord:
    def to_json(self) -> JsonObject:
        """Its fields, as `--json` prints them."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}


def _plain(value: object) -> Json:
    if isinstance(value, JsonRecord):
        return value.to_json()
    if isinstance(value, tuple):
        return [_plain(inner) for inner in value]
    return value.isoformat() if isinstance(value, datetime) else value


@dataclass(frozen=True, slots=True)
class Write(JsonRecord):
    """One time that a fact was stated."""

    id: int
    at: datetime
    author: str
    source: str | None
    conversation: str | None
    evidence: str | None
    confidence: float
    undone: datetime | None


@dataclass(frozen=True, slots=True)
class Fact(JsonRecord):
    """One version of something that is believed. `author`, `source`, `conversation` and `evidence` are those of the
    first write that stands and gives one."""

    id: int
    text: str
    key: str | None
    kind: str
    status: Status
    reason: str
    """Why it has that status."""
    version: int
    scope: Scope
    agent: str | None
    user: str | None
    thread: str | None
    author: str
    source: str | None
    sources: tuple[str, ...]
    conversation: str | None
    evidence: str | None
    confidence: float
    created: datetime
    valid_from: datetime | None
    valid_until: datetime | None
    replaced_by: int | None
    writes: tuple[Write, ...]

    @property
    def said(self) -> datetime:
        """When it was last stated, which may be long before it was stored."""
        return max((write.at for write in self.writes if write.undone is None), default=self.created)


@dataclass(frozen=True, slots=True)
class FactChange(JsonRecord):
    """One event in the life of a fact, and the status that it left."""

    fact: int
    at: datetime
    actor: str
    action: str
    status: Status
    reason: str


@dataclass(frozen=True, slots=True)
class Page(JsonRecord):
    """Facts, newest first. Pass `cursor` back for the next page; it is None on the last."""

    facts: tuple[Fact, ...]
    cursor: str | None


@dataclass(frozen=True, slots=True)
class Passage(JsonRecord):
    """What a source says now."""

    text: str
    source: str
    """The citation: the source's name and, after a colon, the place in it."""
    score: float = 1.0


@dataclass(frozen=True, slots=True)
class Remembered(JsonRecord):
    """What became of a write."""

    decision: Decision
    status: Literal["stored", "merged", "pending", "queued", "rejected", "look_up"]
    reason: str
    fact: Fact | None = None
    write: int | None = None
    """The id by which this write can be rolled back."""
    superseded: tuple[int, ...] = ()
    passages: tuple[Passage, ...] = ()
    """What the source that owns this says."""

    @property
    def stands(self) -> bool:
        """Whether it made a new fact, which nothing newer had overtaken."""
        return self.status == "stored" and self.fact is not None and self.fact.status != "superseded"


@dataclass(frozen=True, slots=True)
class Replaced(JsonRecord):
    old: Fact
    new: Fact


@dataclass(frozen=True, slots=True)
class LeftAlone(JsonRecord):
    """A statement that changed nothing."""

    text: str
    source: str | None
    reason: str


@dataclass(frozen=True, slots=True)
class Added(JsonRecord):
    """What a conversation did to the facts."""

    added: tuple[Fact, ...]
    replaced: tuple[Replaced, ...]
    retired: tuple[Fact, ...]
    """Those that no longer hold, with nothing in their place."""
    pending: tuple[Fact, ...]
    """Those that wait for approval."""
    left_alone: tuple[LeftAlone, ...]


@dataclass(frozen=True, slots=True)
class Recalled(JsonRecord):
    """A fact or, where a source has just overruled one, what the source says. `fact` is then None."""

    text: str
    source: str | None
    sources: tuple[str, ...]
    score: float
    fact: Fact | None


@dataclass(frozen=True, slots=True)
class IndexedTurn(JsonRecord):
    """A turn of an indexed conversation, with its fields as they were given."""

    source: str | None
    speaker: str | None
    text: str
    time: str | None
    score: float
