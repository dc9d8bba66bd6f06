"""Changes to facts. Each goes into the fact's own history and, without any user's words, into the audit log."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Subquery,
    bindparam,
    delete,
    func,
    insert,
    select,
    union_all,
    update,
)

from wellworn.errors import FactError
from wellworn.memory import checking, fact_rows, topics
from wellworn.memory.checking import OfferedFact
from wellworn.memory.facts import Fact, Status
from wellworn.memory.scopes import FactPlace, View, digest
from wellworn.memory.search.index import Index
from wellworn.store import audit, counters
from wellworn.store.columns import now
from wellworn.store.tables import fact_changes, fact_queue, fact_writes, facts, indexed_turns

REVIEWS = ("approve", "decline")
"""The actions that no user can take, so that whoever signs for them is a reviewer, whatever their name."""
THE_USER = "the user"
"""Stands in the audit log for a user who acts on their own memory, since that log outlives them."""
ENDING = "ending"
"""The kind of a statement that only says that a fact has ceased. It is never live, but can be rolled back."""


def _kin(keyed: bool) -> Subquery:
    """Every version on a matter. Asked with OR, SQLite would read the whole place."""
    here = select(facts).where(facts.c.workspace == bindparam("space"), facts.c.place == bindparam("place"))
    ways = fact_rows.same_matter(bindparam("slot") if keyed else None, bindparam("topic"))
    return union_all(*map(here.where, ways)).subquery()


# Built once, since building a statement takes longer than running it, and a write holds the store's one lock.
_KIN = (_kin(False), _kin(True))
_RIVALS = [select(kin).where((kin.c.status == "live") | (kin.c.status == "pending")) for kin in _KIN]
_LAST_VERSION = [select(func.max(kin.c.version)) for kin in _KIN]
_UPDATE = update(facts).where(facts.c.workspace == bindparam("space"), facts.c.number == bindparam("id"))
_ADD_FACT, _ADD_WRITE, _ADD_CHANGE = map(insert, (facts, fact_writes, fact_changes))


@dataclass(frozen=True, slots=True)
class Ruling:
    """How a statement stands to the facts that share neither its key nor its topic."""

    replaces: tuple[int, ...] = ()
    overtaken_by: int | None = None
    only_ends: bool = False


@dataclass(frozen=True, slots=True)
class Written:
    fact: int
    write: int | None
    """None if nothing was stored, because `fact` is newer."""
    merged: bool
    superseded: tuple[int, ...] = ()


class Ledger:
    """One actor's changes within one transaction.

    `user` is the one whose memory they go through, and `said` when a statement was made if that was not just now.
    """

    def __init__(
        self, connection: Connection, workspace: str, actor: str, user: str | None = None, said: datetime | None = None
    ) -> None:
        self.connection = connection
        self.workspace = workspace
        self.actor = actor
        self.user = user
        self.now = now()
        self._said = said
        self.changed: set[int] = set()

    def row(self, id: int) -> Row[Any]:
        return self.connection.execute(fact_rows.ROW, {"space": self.workspace, "id": id}).one()

    def rivals(self, place: str, slot: str | None, topic: str) -> list[Row[Any]]:
        """The live and pending facts on the same matter, oldest first."""
        found = self.connection.execute(_RIVALS[slot is not None], self._matter(place, slot, topic))
        rows = sorted({row.number: row for row in found}.values(), key=lambda row: row.number)
        if slot is None and len({row.slot for row in rows} - {None}) > 1:  # Which of these keys is meant is a guess.
            return [row for row in rows if row.slot in (None, topic)]
        return rows

    def write(
        self, place: FactPlace, statement: OfferedFact, kind: str, status: Status, reason: str, ruling: Ruling
    ) -> Written:
        """Store a statement as `live` or `pending`, or as one more write of the fact that says the same.

        One that something said later has overtaken is superseded from the start.
        """
        slot, topic = topics.slot(statement.key) if statement.key else None, topics.topic(statement.text)
        wording, rivals = topics.wording(statement.text), self.rivals(place.digest, slot, topic)
        current = max((row.version for row in rivals if row.status == "live" and not self._ended(row)), default=0)
        if statement.expected_version not in (None, current):
            raise FactError(
                f"This fact is at version {current}, not {statement.expected_version}: another write got there first. "
                "Recall it again, and decide anew."
            )
        ended = self._live(facts.c.number.in_(ruling.replaces)) if ruling.replaces else []
        for row in rivals:
            if row.wording == wording and self._as_valid(row, statement):
                keyed = {"key": statement.key, "slot": slot} if slot and not row.slot else {}
                sure = max(row.confidence, statement.confidence)
                self.change(row, "repeat", row.status, row.reason, confidence=sure, used=self.now, **keyed)
                beaten = (
                    self.supersede(self.row(row.number), ended) if (keyed or ended) and row.status == "live" else ()
                )
                return Written(row.number, self._note_write(row.number, statement), True, beaten)
        heir = next((row for row in (*rivals, *ended) if row.slot), None) if slot is None else None
        live = [row for row in rivals if row.status == "live"]
        newer = [row.number for row in fact_rows.newer_than(self.connection, live, statement.valid_from or self._said)]
        if overtaken_by := max(newer, default=ruling.overtaken_by):
            if status == "pending":  # It was never approved, so a rollback must not bring it to life.
                return Written(overtaken_by, None, False)
            status, reason = "superseded", f"Fact {overtaken_by} was said later, and replaces it."
        elif ruling.only_ends and (ended or live):
            kind = ENDING
        last = max(
            [self._last_version(place.digest, heir.slot if heir else slot, topic), *(row.version for row in ended)]
        )
        id = counters.take(self.connection, self.workspace, "facts")[0]
        values = {
            "workspace": self.workspace,
            "number": id,
            "scope": place.scope,
            "agent": place.agent,
            "user_id": place.user,
            "thread": place.thread,
            "place": place.digest,
            "text": statement.text,
            "wording": wording,
            "gist": digest(place.digest, topics.gist(statement.text)),
            "key": heir.key if heir else statement.key,
            "slot": heir.slot if heir else slot,
            "topic": topic,
            "kind": kind,
            "version": last + 1,
            "replaced_by": overtaken_by,
            "created": self.now,
            "valid_from": statement.valid_from,
            "valid_until": statement.valid_until,
            "confidence": statement.confidence,
            "used": self.now,
        }
        self.connection.execute(_ADD_FACT, values | {"status": status, "reason": reason, "serial": 0})
        row = self.row(id)
        self.change(row, "propose" if status == "pending" else "store", status, reason)
        for old in ended if status == "pending" else ():  # It stays live, and is marked for the approval to find.
            self.connection.execute(_UPDATE, {"space": self.workspace, "id": old.number, "replaced_by": id})
        for old in map(self.row, ruling.replaces):
            if old.status == "pending" and not overtaken_by:  # Were it superseded, a rollback would bring it to life.
                self.change(old, "expire", "expired", f"Fact {id} replaced it before it was approved.")
        beaten = self.supersede(row, ended) if status == "live" and (rivals or ended) else ()
        return Written(id, self._note_write(id, statement), False, beaten)

    def supersede(self, winner: Row[Any], others: Sequence[Row[Any]] = ()) -> tuple[int, ...]:
        """Retire the values that a live fact replaces. One that holds only from a later date waits for that date."""
        start = self._start(winner)
        rivals = {row.number: row for row in (*self.rivals(winner.place, winner.slot, winner.topic), *others)}
        beaten = [
            row
            for row in rivals.values()
            if row.status == "live" and row.number != winner.number
            if (self._start(row) == start if start > self.now else self._start(row) <= self.now)
        ]
        if winner.kind == ENDING:
            self.change(winner, "expire", "expired", "It only says that another fact no longer holds.")
        for row in beaten:
            self.change(row, "supersede", "superseded", f"Fact {winner.number} replaced it.", replaced_by=winner.number)
        return tuple(row.number for row in beaten)

    def approve(self, fact: Fact) -> None:
        row = self._pending(fact)
        if self.actor.strip().casefold() in {write.author.strip().casefold() for write in fact.writes}:
            raise FactError(f'"{self.actor}" wrote fact {fact.id}, and so cannot approve it. Someone else must.')
        rivals = self.rivals(row.place, row.slot, row.topic)
        if newer := [rival.number for rival in rivals if rival.status == "live" and rival.number > fact.id]:
            raise FactError(f"Fact {newer[-1]} has given a newer value since fact {fact.id} was written. Decline it.")
        self.change(row, "approve", "live", "It was approved.", used=self.now)
        self.supersede(row, self._live(facts.c.replaced_by == row.number))

    def decline(self, fact: Fact, reason: str) -> None:
        blank = {"text": "", "wording": "", "gist": "", "topic": ""}
        self.change(self._pending(fact), "decline", "declined", reason or "It was declined.", **blank)
        its = (fact_writes.c.workspace == self.workspace) & (fact_writes.c.fact == fact.id)
        self.connection.execute(update(fact_writes).where(its).values(evidence=None))
        Index(self.connection, self.workspace).remove("fact", [fact.id])  # or its vector would move along

    def change(self, row: Row[Any], action: str, status: Status, reason: str, **values: object) -> None:
        serial = counters.take(self.connection, self.workspace, "fact changes")[0]
        changed = {"space": self.workspace, "id": row.number, "status": status, "reason": reason, "serial": serial}
        self.connection.execute(_UPDATE, changed | values)
        event = {"at": self.now, "actor": self.actor, "action": action, "status": status, "reason": reason}
        self.connection.execute(
            _ADD_CHANGE, event | {"workspace": self.workspace, "number": serial, "fact": row.number}
        )
        self.record(row, action, status)

    def record(self, row: Row[Any], action: str, status: str) -> None:
        theirs = action not in REVIEWS and self.actor in (self.user, row.user_id)
        actor = THE_USER if theirs else self.actor
        detail = {"scope": row.scope, "version": row.version, "status": status}
        event = audit.Event(actor, f"fact.{action}", f"fact {row.number}", row.agent, detail, self.now)
        audit.record(self.connection, self.workspace, event)
        self.changed.add(row.number)

    def _live(self, condition: ColumnElement[bool]) -> list[Row[Any]]:
        rows = self.connection.execute(select(facts).where(facts.c.workspace == self.workspace, condition))
        return [row for row in rows if row.status == "live"]

    def _matter(self, place: str, slot: str | None, topic: str) -> dict[str, str | None]:
        return {"space": self.workspace, "place": place, "slot": slot, "topic": topic}

    def _last_version(self, place: str, slot: str | None, topic: str) -> int:
        return self.connection.scalar(_LAST_VERSION[slot is not None], self._matter(place, slot, topic)) or 0

    def _note_write(self, id: int, statement: OfferedFact) -> int:
        number = counters.take(self.connection, self.workspace, "fact writes")[0]
        given = ("author", "source", "conversation", "evidence", "confidence")
        values = {
            "workspace": self.workspace,
            "number": number,
            "fact": id,
            "at": self._said or self.now,
            "user_id": self.user,
        }
        self.connection.execute(_ADD_WRITE, values | {name: getattr(statement, name) for name in given})
        return number

    def _pending(self, fact: Fact) -> Row[Any]:
        if fact.status != "pending":
            raise FactError(f"Fact {fact.id} does not wait for approval: it is {fact.status.replace('_', ' ')}.")
        return self.row(fact.id)

    def _start(self, row: Row[Any]) -> datetime:
        return max(row.valid_from or self.now, self.now)

    def _ended(self, row: Row[Any]) -> bool:
        return row.valid_until is not None and row.valid_until <= self.now

    def _as_valid(self, row: Row[Any], statement: OfferedFact) -> bool:
        same_start = self._start(row) == max(statement.valid_from or self.now, self.now)
        return same_start and statement.valid_until in (None, row.valid_until) and not self._ended(row)


def writes_of(
    connection: Connection, view: View, id: int | None, write: int | None, conversation: str | None, user: str | None
) -> Sequence[Row[Any]]:
    """The standing writes that are named. Within a user's view, those made for other users are not among them.

    A conversation's writes that are still queued are dropped here.
    """
    column = fact_writes.c
    if id is not None:
        named, what = column.fact == fact_rows.one(connection, view, checking.number("id", id)).id, f"of fact {id}"
    elif write is not None:
        named, what = column.number == checking.number("write", write), str(write)
    else:
        named = column.conversation == (checking.name("conversation", conversation) or "")
        what = f'from the conversation "{conversation}"'
    seen = select(facts.c.number).where(view.condition, facts.c.number == column.fact).exists()
    query = select(fact_writes).where(column.workspace == view.workspace, named, column.undone.is_(None), seen)
    if view.places is not None:
        query = query.where(column.user_id.is_(None) | column.user_id.in_(view.users))
    writes = connection.execute(query if user is None else query.where(column.user_id == user)).all()
    unqueued = _unqueue(connection, view, str(conversation), user) if conversation else 0
    if not writes and not unqueued:
        raise FactError(f"There is no write {what} here that has not been rolled back already.")
    return writes


def _unqueue(connection: Connection, view: View, conversation: str, user: str | None) -> int:
    column = fact_queue.c
    queued = delete(fact_queue).where(column.workspace == view.workspace, column.conversation == conversation)
    if view.places is not None:
        agents = [place.agent for place in view.places if place.agent]
        queued = queued.where(column.agent.in_(agents), column.user_id.is_(None) | column.user_id.in_(view.users))
    return connection.execute(queued if user is None else queued.where(column.user_id == user)).rowcount


def roll_back(ledger: Ledger, writes: Sequence[Row[Any]]) -> None:
    mine = fact_writes.c.workspace == ledger.workspace
    for write in writes:
        ledger.connection.execute(
            update(fact_writes).where(mine, fact_writes.c.number == write.number).values(undone=ledger.now)
        )
    for id in sorted({write.fact for write in writes}):  # oldest first, so that none is restored only to fall again
        row = ledger.row(id)
        standing = select(func.max(fact_writes.c.confidence)).where(
            mine, fact_writes.c.fact == id, fact_writes.c.undone.is_(None)
        )
        if (confidence := ledger.connection.scalar(standing)) is not None:
            ledger.change(row, "rollback", row.status, row.reason, confidence=confidence)
        else:
            ledger.change(row, "rollback", "rolled_back", "Its writes were rolled back.", replaced_by=None)
            restore(ledger, row)


def restore(ledger: Ledger, fallen: Row[Any]) -> None:
    """Put what a fact superseded where it would be had that fact never been written."""
    column = facts.c
    beaten = (column.workspace == ledger.workspace) & (column.replaced_by == fallen.number)
    for row in ledger.connection.execute(select(facts).where(beaten).order_by(column.number.desc())).all():
        if row.status != "superseded":
            continue
        live = [rival.number for rival in ledger.rivals(row.place, row.slot, row.topic) if rival.status == "live"]
        if heir := (fallen.status != "live" and fallen.replaced_by) or max(live, default=None):
            ledger.change(row, "supersede", "superseded", f"Fact {heir} replaced it.", replaced_by=heir)
        else:
            why = f"Fact {fallen.number}, which had replaced it, was taken back."
            ledger.change(row, "restore", "live", why, replaced_by=None, used=ledger.now)


def erase(ledger: Ledger, id: int) -> None:
    """Erase a fact, with the duplicates that were merged into it and the indexed turns that it cites."""
    column = facts.c
    merged = select(facts).where(
        column.workspace == ledger.workspace, column.replaced_by == id, column.status == "merged"
    )
    for twin in ledger.connection.execute(merged).all():
        erase(ledger, twin.number)
    ledger.record(ledger.row(id), "erase", "erased")
    _erase_cited_turns(ledger, id)
    delete_facts(ledger.connection, ledger.workspace, [id])


def _erase_cited_turns(ledger: Ledger, id: int) -> None:
    turn, write = indexed_turns.c, fact_writes.c
    cited = select(turn.number).where(
        (write.workspace == ledger.workspace) & (write.fact == id),
        (turn.workspace == write.workspace) & (turn.user_id == write.user_id) & (turn.source == write.source),
    )
    if numbers := ledger.connection.scalars(cited).all():
        Index(ledger.connection, ledger.workspace).remove("turn", numbers)
        ledger.connection.execute(
            delete(indexed_turns).where(turn.workspace == ledger.workspace, turn.number.in_(numbers))
        )


def delete_facts(connection: Connection, workspace: str, ids: Collection[int]) -> None:
    """Their writes and changes follow by their foreign keys."""
    Index(connection, workspace).remove("fact", ids)
    connection.execute(delete(facts).where(facts.c.workspace == workspace, facts.c.number.in_(ids)))
