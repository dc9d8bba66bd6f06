"""Records into rows, as a tree in which each message and each list of tools is stored once.

A record that the store has, or has the start of, adds no row.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from typing import Any, TypeAlias

from sqlalchemy import Connection, Executable, Row, Table, bindparam, delete, exists, insert, select, update

from wellworn.history.records import HistoryRecord
from wellworn.messages.model import Json, JsonObject
from wellworn.store import bulk, counters
from wellworn.store.columns import now
from wellworn.store.tables import checks, conversations, messages, outgrown, served_replies, tool_lists

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_child = messages.alias("child")
_PRUNE = (
    delete(messages)
    .where(messages.c.workspace == bindparam("space"), messages.c.digest == bindparam("leaf"))
    .where(~exists().where(_child.c.workspace == bindparam("space"), _child.c.parent == bindparam("leaf")))
    .where(~exists().where(conversations.c.workspace == bindparam("space"), conversations.c.head == bindparam("leaf")))
    .returning(messages.c.parent)
)

CONVERSATION_COUNTER = "conversations"
GROWING = (conversations, messages, served_replies, checks)
"""The tables that are searched for every conversation that is added."""

# Small batches keep memory flat and let other writers in between.
_BATCH_CONVERSATIONS = 200
_BATCH_CHARACTERS = 8_000_000

_Endings: TypeAlias = dict[tuple[str, str | None, str | None], list[Any]]
"""Stored conversations by their last message, id and group."""


class MessageTree:
    """Messages and tools on their way into the store."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._messages: dict[str, tuple[JsonObject, Json]] = {}
        self._tool_lists: dict[str, tuple[JsonObject, Json]] = {}
        self.characters = 0

    def add_messages(self, given: Iterable[JsonObject]) -> list[str]:
        """The digest of each, which covers all that came before it."""
        chain, head = [], ""
        for message in given:
            parent, head = head, self.digest(message, head)
            self._messages.setdefault(head, ({"parent": parent or None}, message))
            chain.append(head)
        return chain

    def add_tools(self, tools: list[JsonObject] | None) -> str | None:
        if tools is None:
            return None
        digest = self.digest(tools)
        self._tool_lists.setdefault(digest, ({}, tools))
        return digest

    def take_from(self, other: "MessageTree", but: Collection[str]) -> None:
        self._tool_lists |= other._tool_lists
        self._messages.update((digest, row) for digest, row in other._messages.items() if digest not in but)

    def digest(self, data: Json, parent: str = "") -> str:
        """Stores hold these, so the way in which they are made can never change."""
        text = _canonical(data)
        self.characters += len(text)
        return blake2b((parent + text).encode(), digest_size=16).hexdigest()

    def write(self, connection: Connection) -> set[str]:
        """Store what is missing, and return the digests of the messages that were there already."""
        self._insert_missing(connection, tool_lists, self._tool_lists)
        return self._insert_missing(connection, messages, self._messages)

    def write_beyond(self, connection: Connection, stored: Collection[str | None]) -> None:
        """The same in fewer round trips, where nearly all digests are known to be `stored`."""
        for table, rows in ((tool_lists, self._tool_lists), (messages, self._messages)):
            if rest := self._rows(rows, stored):
                connection.execute(bulk.insert_if_new(table, connection.dialect.name), rest)

    def _rows(self, rows: Mapping[str, tuple[JsonObject, Json]], stored: Collection[str | None]) -> list[JsonObject]:
        return [
            row | {"workspace": self._workspace, "digest": digest, "body": compact(body)}
            for digest, (row, body) in rows.items()
            if digest not in stored
        ]

    def _insert_missing(
        self, connection: Connection, table: Table, rows: Mapping[str, tuple[JsonObject, Json]]
    ) -> set[str]:
        look_up, add = _statements(table)
        stored: set[str] = set()
        for some in bulk.in_parts(rows):
            stored.update(connection.scalars(look_up, {"space": self._workspace, "digests": some}))
        if missing := self._rows(rows, stored):
            connection.execute(add, missing)
        return stored


def prune(connection: Connection, workspace: str, heads: Iterable[str]) -> None:
    """Delete these messages and those before them, as far as no conversation holds them any more."""
    for head in heads:
        leaf: str | None = head
        while leaf is not None:
            leaf = connection.scalar(_PRUNE, {"space": workspace, "leaf": leaf})


def prune_tools(connection: Connection, workspace: str) -> None:
    column = conversations.c
    used = select(column.tool_list).where(column.workspace == workspace, column.tool_list.is_not(None))
    connection.execute(delete(tool_lists).where(tool_lists.c.workspace == workspace, tool_lists.c.digest.not_in(used)))


@cache
def _statements(table: Table) -> tuple[Executable, Executable]:
    """Built once, since building a statement costs more than running it, and recording runs these for every call."""
    wanted = table.c.digest.in_(bindparam("digests", expanding=True))
    return select(table.c.digest).where(table.c.workspace == bindparam("space"), wanted), insert(table)


@dataclass(slots=True)
class ImportState:
    """What one import has to remember from batch to batch."""

    earlier: int
    """The last conversation from before it. Those of one file are all meant, even if one is the start of another."""
    claimed: set[int] = field(default_factory=set)
    """The earlier conversations that it has met again."""
    grown: int = 0


class ImportBatch:
    """Rows that are made ready before the store is locked, and then written together."""

    def __init__(self, workspace: str, agent: str) -> None:
        self._workspace = workspace
        self._agent = agent
        self._mine = (conversations.c.workspace == workspace) & (conversations.c.agent == agent)
        self._tree = MessageTree(workspace)
        self._conversations: list[tuple[HistoryRecord, JsonObject, list[str]]] = []

    def __len__(self) -> int:
        return len(self._conversations)

    @property
    def full(self) -> bool:
        return len(self) >= _BATCH_CONVERSATIONS or self._tree.characters >= _BATCH_CHARACTERS

    def add(self, record: HistoryRecord) -> None:
        chain = self._tree.add_messages(record.messages)
        tool_list = self._tree.add_tools(record.tools)
        # An id says which conversation this is. Without one, only all that is known about it can.
        which = record.id or [tool_list, record.model, record.extra]
        extra = compact(record.extra) if record.extra else None
        row = {
            "identity": self._tree.digest([which, record.group], chain[-1]),
            "head": chain[-1],
            "tool_list": tool_list,
            "called": compact(sorted(set(record.calls))) if record.calls and not record.tools else None,
            "given_id": record.id,
            "user_group": record.group,
            "success": record.success,
            "model": record.model,
            "extra": extra,
        }
        self._tree.characters += len(extra or "")
        self._conversations.append((record, row, chain))

    def write(self, connection: Connection, run: ImportState) -> list[HistoryRecord]:
        """Store the batch, and return the records that were new. One that is known takes on what is now said of it."""
        ending = self._ending_in(connection, self._tree.write(connection))
        identities = [row["identity"] for _, row, _ in self._conversations]
        query = select(conversations).where(self._mine, conversations.c.identity.in_(identities))
        known = {row.identity: row._asdict() for row in connection.execute(query)}
        run.claimed.update(row["number"] for row in known.values() if row["number"] <= run.earlier)
        former = select(outgrown.c.identity).join(conversations).where(self._mine, outgrown.c.identity.in_(identities))
        left_behind = set(connection.scalars(former))

        new: dict[str, tuple[HistoryRecord, JsonObject]] = {}
        for record, row, chain in self._conversations:
            identity = row["identity"]
            given = {name: value for name, value in row.items() if value is not None}
            if identity in known:
                if not given.items() <= known[identity].items():
                    known[identity] |= given
                    self._update(connection, known[identity]["number"], given)
            elif identity in left_behind or any(
                one.thread for one in ending.get((chain[-1], record.id, record.group), ())
            ):
                continue  # It has grown since, or it was recorded here and has come back in an export.
            elif identity not in new and (shorter := _shorter(record, chain, ending, run)):
                self._extend(connection, shorter, given, run)
                known[identity] = given | {"number": shorter.number}
            else:
                new.setdefault(identity, (record, row))[1].update(given)

        if new:
            numbers = counters.take(connection, self._workspace, CONVERSATION_COUNTER, len(new))
            shared = {"workspace": self._workspace, "agent": self._agent, "updated": now()}
            rows = [
                row | shared | {"number": number, "created": _took_place(record)}
                for number, (record, row) in zip(numbers, new.values(), strict=True)
            ]
            connection.execute(insert(conversations), rows)
            bulk.note_growth(connection, numbers, GROWING)
        return [record for record, _ in new.values()]

    def _ending_in(self, connection: Connection, digests: Collection[str]) -> _Endings:
        column = conversations.c
        query = select(column.number, column.identity, column.head, column.given_id, column.user_group, column.thread)
        found: _Endings = {}
        for some in bulk.in_parts(digests):
            for row in connection.execute(query.where(self._mine, column.head.in_(some))):
                found.setdefault((row.head, row.given_id, row.user_group), []).append(row)
        return found

    def _extend(self, connection: Connection, shorter: Row[Any], given: JsonObject, run: ImportState) -> None:
        run.claimed.add(shorter.number)
        run.grown += 1
        former = {"workspace": self._workspace, "identity": shorter.identity, "conversation": shorter.number}
        connection.execute(insert(outgrown), former)
        self._update(connection, shorter.number, given | {"updated": now()})

    def _update(self, connection: Connection, number: int, values: JsonObject) -> None:
        connection.execute(update(conversations).where(self._mine, conversations.c.number == number), values)


def _took_place(record: HistoryRecord) -> datetime:
    """Memory orders what was said by this. Retention goes by `updated`, which is the time of the import."""
    arrived = now()
    return datetime.fromtimestamp(record.time, UTC) if 0 < record.time < arrived.timestamp() else arrived


def _shorter(record: HistoryRecord, chain: list[str], ending: _Endings, run: ImportState) -> Any:
    """The conversation of an earlier import that this one continues, or None."""
    for head in reversed(chain[:-1]):
        for row in ending.get((head, record.id, record.group), ()):
            if row.thread is None and row.number <= run.earlier and row.number not in run.claimed:
                return row
    return None


def batches(records: Iterable[HistoryRecord], workspace: str, agent: str) -> Iterator[ImportBatch]:
    batch = ImportBatch(workspace, agent)
    for record in records:
        batch.add(record)
        if batch.full:
            yield batch
            batch = ImportBatch(workspace, agent)
    if batch:
        yield batch
