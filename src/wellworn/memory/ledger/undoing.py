"""Taking writes back, and facts out."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, update

from wellworn.errors import FactError
from wellworn.memory import checking
from wellworn.memory.ledger import reading
from wellworn.memory.ledger.ledger import Ledger
from wellworn.memory.scopes import View
from wellworn.memory.search.index import Index
from wellworn.store.tables import fact_queue, fact_writes, facts, indexed_turns


def writes_of(
    connection: Connection, view: View, id: int | None, write: int | None, conversation: str | None, user: str | None
) -> Sequence[Row[Any]]:
    """The standing writes that are named. Within a user's view, those made for other users are not among them.

    A conversation's writes that are still queued are dropped here.
    """
    column = fact_writes.c
    if id is not None:
        named, what = column.fact == reading.one(connection, view, checking.number("id", id)).id, f"of fact {id}"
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
