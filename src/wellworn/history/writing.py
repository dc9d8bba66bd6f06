"""Imported records into rows. One that the store has, or has the start of, adds no row."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, insert, select, update

from wellworn.history.records import Record
from wellworn.history.tree import Tree, compact, in_parts
from wellworn.messages.model import JsonObject
from wellworn.store import counters, planner_statistics
from wellworn.store.columns import now
from wellworn.store.tables import checks, conversations, messages, outgrown, served_replies

CONVERSATION_COUNTER = "conversations"
GROWING = (conversations, messages, served_replies, checks)
"""The tables that are searched for every conversation that is added."""

# Small batches keep memory flat and let other writers in between.
_BATCH_CONVERSATIONS = 200
_BATCH_CHARACTERS = 8_000_000

_Endings: TypeAlias = dict[tuple[str, str | None, str | None], list[Any]]
"""Stored conversations by their last message, id and group."""


@dataclass(slots=True)
class Run:
    """What one import has to remember from batch to batch."""

    earlier: int
    """The last conversation from before it. Those of one file are all meant, even if one is the start of another."""
    claimed: set[int] = field(default_factory=set)
    """The earlier conversations that it has met again."""
    grown: int = 0


class Batch:
    """Rows that are made ready before the store is locked, and then written together."""

    def __init__(self, workspace: str, agent: str) -> None:
        self._workspace = workspace
        self._agent = agent
        self._mine = (conversations.c.workspace == workspace) & (conversations.c.agent == agent)
        self._tree = Tree(workspace)
        self._conversations: list[tuple[Record, JsonObject, list[str]]] = []

    def __len__(self) -> int:
        return len(self._conversations)

    @property
    def full(self) -> bool:
        return len(self) >= _BATCH_CONVERSATIONS or self._tree.characters >= _BATCH_CHARACTERS

    def add(self, record: Record) -> None:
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

    def write(self, connection: Connection, run: Run) -> list[Record]:
        """Store the batch, and return the records that were new. One that is known takes on what is now said of it."""
        ending = self._ending_in(connection, self._tree.write(connection))
        identities = [row["identity"] for _, row, _ in self._conversations]
        query = select(conversations).where(self._mine, conversations.c.identity.in_(identities))
        known = {row.identity: row._asdict() for row in connection.execute(query)}
        run.claimed.update(row["number"] for row in known.values() if row["number"] <= run.earlier)
        former = select(outgrown.c.identity).join(conversations).where(self._mine, outgrown.c.identity.in_(identities))
        left_behind = set(connection.scalars(former))

        new: dict[str, tuple[Record, JsonObject]] = {}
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
            planner_statistics.note_growth(connection, numbers, GROWING)
        return [record for record, _ in new.values()]

    def _ending_in(self, connection: Connection, digests: Collection[str]) -> _Endings:
        column = conversations.c
        query = select(column.number, column.identity, column.head, column.given_id, column.user_group, column.thread)
        found: _Endings = {}
        for some in in_parts(digests):
            for row in connection.execute(query.where(self._mine, column.head.in_(some))):
                found.setdefault((row.head, row.given_id, row.user_group), []).append(row)
        return found

    def _extend(self, connection: Connection, shorter: Row[Any], given: JsonObject, run: Run) -> None:
        run.claimed.add(shorter.number)
        run.grown += 1
        former = {"workspace": self._workspace, "identity": shorter.identity, "conversation": shorter.number}
        connection.execute(insert(outgrown), former)
        self._update(connection, shorter.number, given | {"updated": now()})

    def _update(self, connection: Connection, number: int, values: JsonObject) -> None:
        connection.execute(update(conversations).where(self._mine, conversations.c.number == number), values)


def _took_place(record: Record) -> datetime:
    """Memory orders what was said by this. Retention goes by `updated`, which is the time of the import."""
    arrived = now()
    return datetime.fromtimestamp(record.time, UTC) if 0 < record.time < arrived.timestamp() else arrived


def _shorter(record: Record, chain: list[str], ending: _Endings, run: Run) -> Any:
    """The conversation of an earlier import that this one continues, or None."""
    for head in reversed(chain[:-1]):
        for row in ending.get((head, record.id, record.group), ()):
            if row.thread is None and row.number <= run.earlier and row.number not in run.claimed:
                return row
    return None


def batches(records: Iterable[Record], workspace: str, agent: str) -> Iterator[Batch]:
    batch = Batch(workspace, agent)
    for record in records:
        batch.add(record)
        if batch.full:
            yield batch
            batch = Batch(workspace, agent)
    if batch:
        yield batch
