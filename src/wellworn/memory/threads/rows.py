"""The rows of threads. They are reached only through `ThreadRows`, which sees one agent's and user's alone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, delete, insert, literal, or_, select, update

from wellworn.errors import ThreadError
from wellworn.memory.threads.pieces import Pieces
from wellworn.memory.threads.records import checked_name
from wellworn.settings import local_user
from wellworn.store import audit, counters
from wellworn.store.columns import now
from wellworn.store.tables import graph_items, thread_checkpoints, thread_pieces, thread_writes, threads

OWN, LANGGRAPH = "wellworn", "langgraph"
AnyRow: TypeAlias = Row[Any]

_SWEPT = 3  # expired threads that each new thread deletes, so that they cannot pile up


class CheckpointPart(NamedTuple):
    """One named value of a checkpoint."""

    encoding: str
    digest: str | None
    """None if the value is rebuilt from the writes since the last ancestor that holds it."""
    version: str | int | float | None = None


def parts_of(checkpoint: AnyRow) -> dict[str, CheckpointPart]:
    return {name: CheckpointPart(*part) for name, part in json.loads(checkpoint.parts).items()}


def expiry(lifetime: float | None) -> datetime | None:
    return None if lifetime is None else now() + timedelta(seconds=lifetime)


class Held:
    """One thread, within one transaction."""

    def __init__(self, connection: Connection, row: AnyRow) -> None:
        self.connection = connection
        self.row = row
        self.key = {"workspace": row.workspace, "thread": row.number}
        self.pieces = Pieces(connection, row.workspace, row.number)
        self._itself = (threads.c.workspace == row.workspace) & (threads.c.number == row.number)

    def owns(self, table: Table) -> ColumnElement[bool]:
        return and_(table.c.workspace == self.row.workspace, table.c.thread == self.row.number)

    def find(self, *conditions: ColumnElement[bool]) -> AnyRow | None:
        """The newest checkpoint that meets the conditions."""
        query = select(thread_checkpoints).where(self.owns(thread_checkpoints), *conditions)
        return self.connection.execute(query.order_by(thread_checkpoints.c.number.desc()).limit(1)).first()

    def load(self, parts: Mapping[str, CheckpointPart]) -> dict[str, bytes]:
        digests = {name: part.digest for name, part in parts.items() if part.digest}
        return dict(zip(digests, self.pieces.get(list(digests.values())), strict=True))

    def add(
        self, parts: Mapping[str, CheckpointPart], lifetime: float | None = None, **columns: object
    ) -> dict[str, Any]:
        """Add a checkpoint whose pieces are stored, and return its row. Call it once in a transaction."""
        number = self.row.latest + 1
        row = {"number": number, "at": now(), "original": False, "namespace": "", "key": None, **columns}
        written = json.dumps(parts, separators=(",", ":"))
        self.connection.execute(insert(thread_checkpoints), {**self.key, **row, "parts": written})
        self.renew(lifetime or self.row.lifetime, latest=number, updated=row["at"])
        return row

    def renew(self, lifetime: float | None, **columns: object) -> None:
        values = {"lifetime": lifetime, "expires": expiry(lifetime), **columns}
        self.connection.execute(update(threads).where(self._itself), values)

    def delete(self) -> None:
        self.connection.execute(delete(threads).where(self._itself))

    def record(self, action: str, by: str | None, **detail: object) -> None:
        """The log knows a thread by its number, since its id may name a user who is later forgotten."""
        event = audit.Event(by or local_user(), action, f"thread {self.row.number}", self.row.agent, detail)
        audit.record(self.connection, self.row.workspace, event)


@dataclass(frozen=True, slots=True)
class ThreadRows:
    workspace: str
    agent: str
    user: str | None

    def __post_init__(self) -> None:
        if self.user is not None:
            checked_name(self.user, "A user's id")

    def of_every_user(self) -> ColumnElement[bool]:
        return (threads.c.workspace == self.workspace) & (threads.c.agent == self.agent)

    def mine(self) -> ColumnElement[bool]:
        return self.of_every_user() & (threads.c.user_id == (self.user or ""))

    def visible(self) -> ColumnElement[bool]:
        return self.mine() & or_(threads.c.expires.is_(None), threads.c.expires > now())

    def find(self, connection: Connection, name: str) -> Held | None:
        row = connection.execute(select(threads).where(self.visible(), threads.c.name == checked_name(name))).first()
        return None if row is None else Held(connection, row)

    def require(self, connection: Connection, name: str) -> Held:
        if held := self.find(connection, name):
            return held
        whose = "that belongs to no user" if self.user is None else f'of the user "{self.user}"'
        raise ThreadError(f'There is no thread "{name}" {whose}. It may have expired, or be another user\'s.')

    def open(self, connection: Connection, name: str, kind: str, lifetime: float | None = None) -> Held:
        """The thread to write to, which is started if there is none."""
        held = self.find(connection, name) or self._start(connection, name, kind=kind, lifetime=lifetime)
        require_kind(held, kind)
        return held

    def copy(self, source: Held, name: str, through: int) -> Held:
        """A new thread with the checkpoints of `source` up to that number, and all its writes and pieces."""
        connection, row = source.connection, source.row
        if self.find(connection, name):
            raise ThreadError(f'There is already a thread "{name}". Choose another id, or delete that one first.')
        origin = {"forked_from": row.name, "forked_at": through, "latest": through}
        copy = self._start(connection, name, kind=row.kind, lifetime=row.lifetime, **origin)
        for table in (thread_checkpoints, thread_writes, thread_pieces):
            columns = [literal(copy.row.number) if column.name == "thread" else column for column in table.c]
            rows = select(*columns).where(source.owns(table))
            if table is thread_checkpoints:
                rows = rows.where(table.c.number <= through)
            connection.execute(insert(table).from_select(table.c.keys(), rows))
        return copy

    def _start(self, connection: Connection, name: str, *, lifetime: float | None, **columns: object) -> Held:
        column, moment = threads.c, now()
        connection.execute(delete(threads).where(self.mine(), column.name == name))  # one that has expired
        here = column.workspace == self.workspace
        expired = connection.scalars(select(column.number).where(here, column.expires <= moment).limit(_SWEPT)).all()
        if expired:
            connection.execute(delete(threads).where(here, column.number.in_(expired)))
        number = counters.take(connection, self.workspace, "threads")[0]
        owner = {"workspace": self.workspace, "user_id": self.user or "", "agent": self.agent}
        times = {"created": moment, "updated": moment, "lifetime": lifetime, "expires": expiry(lifetime)}
        connection.execute(insert(threads), {**owner, **times, "number": number, "name": name, "latest": 0, **columns})
        return Held(connection, connection.execute(select(threads).where(here, column.number == number)).one())


def require_kind(held: Held, kind: str) -> None:
    if held.row.kind == kind:
        return
    if held.row.kind == LANGGRAPH:
        raise ThreadError(f'The thread "{held.row.name}" is LangGraph\'s, so only its graph can change what it holds.')
    raise ThreadError(f'The thread "{held.row.name}" was not started by LangGraph. Give the graph another thread_id.')


def erase(connection: Connection, workspace: str, user: str) -> int:
    """Erase a user's threads with every agent, and their items in the LangGraph store. Returns the number of threads.

    Checkpoints, sessions and all that they hold follow by their foreign keys.
    """
    if not user:
        raise ThreadError("Name the user whose threads are to be erased.")
    connection.execute(delete(graph_items).where(graph_items.c.workspace == workspace, graph_items.c.owner == user))
    theirs = delete(threads).where(threads.c.workspace == workspace, threads.c.user_id == user)
    return connection.execute(theirs).rowcount
