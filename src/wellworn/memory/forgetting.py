"""Erasing a user from every table and index of a workspace."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, Text, cast, delete, func, select, true, update

from wellworn.errors import FactError
from wellworn.history.scrub_key import spellings
from wellworn.memory.facts import JsonRecord
from wellworn.memory.ledger import REVIEWS, THE_USER, Ledger, erase, restore
from wellworn.memory.search import schema
from wellworn.memory.search.index import Index
from wellworn.memory.threads import rows
from wellworn.recording import erasing as history
from wellworn.runs import records
from wellworn.settings import local_user
from wellworn.store import audit
from wellworn.store.database import Store
from wellworn.store.tables import audit_log, fact_changes, fact_queue, fact_writes, facts, indexed_turns, tokens
from wellworn.store.tables import runs as run_rows
from wellworn.store.tables import threads as thread_rows

_AT_A_TIME = 1000  # Other writers get their turn in between.


@dataclass(frozen=True, slots=True)
class Forgotten(JsonRecord):
    facts: int
    """Every version counts."""
    turns: int
    conversations: int
    threads: int
    runs: int
    wiped: bool
    """False if a reader kept the write-ahead log from being emptied, so that the rows may linger in it for now."""


def forget(store: Store, user: str, *, by: str | None = None) -> Forgotten:
    """Erase a user with every agent. If it is cut short, running it again completes it.

    The audit log says that someone was erased, and not who.
    """
    if not user:
        raise FactError("Name the user who is to be erased.")
    names, workspace = spellings(store, user), store.workspace
    actor = by or local_user()
    actor = THE_USER if actor in names else actor
    # The history goes first, so that consolidation cannot draw new facts from it meanwhile.
    conversations = history.forget(store, user, by=actor).conversations
    with store.write() as connection:
        connection.execute(
            delete(fact_queue).where(fact_queue.c.workspace == workspace, fact_queue.c.user_id.in_(names))
        )
    counts = {"facts": _erase(store, "fact", names), "turns": _erase(store, "turn", names)}
    with store.write() as connection:
        counts["facts"] += _withdraw(Ledger(connection, workspace, actor), names)
        _strike_out(connection, workspace, names)
        counts["threads"] = sum(rows.erase(connection, workspace, name) for name in names)
        counts["runs"] = sum(records.erase(connection, workspace, name) for name in names)
        if schema.vector_table(connection) is not None:
            index = Index(connection, workspace)
            index.catch_up()
            index.compact()
        audit.record(connection, workspace, audit.Event(actor, "memory.forget", "a user", detail=dict(counts)))
    return Forgotten(conversations=conversations, wiped=store.wipe_deleted(), **counts)


def _erase(store: Store, kind: str, names: Collection[str]) -> int:
    table, count = facts if kind == "fact" else indexed_turns, 0
    mine = table.c.workspace == store.workspace
    while True:
        with store.write() as connection:
            ids = connection.scalars(
                select(table.c.number).where(mine, table.c.user_id.in_(names)).limit(_AT_A_TIME)
            ).all()
            if not ids:
                return count
            Index(connection, store.workspace).remove(kind, ids)
            count += connection.execute(delete(table).where(mine, table.c.number.in_(ids))).rowcount


def _withdraw(ledger: Ledger, names: Collection[str]) -> int:
    """Take the user's writes out of the wider scopes. A fact that nobody else stands behind goes with them."""
    column, count = fact_writes.c, 0
    mine = column.workspace == ledger.workspace
    touched = ledger.connection.scalars(select(column.fact).distinct().where(mine, column.user_id.in_(names))).all()
    ledger.connection.execute(delete(fact_writes).where(mine, column.user_id.in_(names)))
    for id in sorted(touched):
        left = select(func.count(), func.count(column.undone)).where(mine, column.fact == id)
        writes, undone = ledger.connection.execute(left).one()
        if writes == undone:
            row = ledger.row(id)
            if row.status != "rolled_back":
                ledger.change(row, "rollback", "rolled_back", "Its writer was forgotten.", replaced_by=None)
                restore(ledger, row)
            if not writes:
                erase(ledger, id)
                count += 1
    return count


def _strike_out(connection: Connection, workspace: str, names: Collection[str]) -> None:
    """Where the user signed for a change to what remains, the change stays and the name goes.

    A reviewer may have the same name. What only a reviewer can do keeps it, as does all that a token has signed.
    """
    staff = select(tokens.c.name).where(tokens.c.workspace == workspace, tokens.c.role != "agent")
    log, run, thread = audit_log.c, run_rows.c, thread_rows.c
    their_runs = select(run.id).where(run.workspace == workspace, run.user_group.in_(names))
    their_threads = select("thread " + cast(thread.number, Text))
    their_threads = their_threads.where(thread.workspace == workspace, thread.user_id.in_(names))
    of_facts = log.action.startswith("fact.") & log.action.not_in([f"fact.{one}" for one in REVIEWS])
    for column, theirs in (
        (fact_writes.c.author, true()),
        (fact_changes.c.actor, fact_changes.c.action.not_in(REVIEWS)),
        (log.actor, of_facts | log.subject.in_(their_runs) | log.subject.in_(their_threads)),
    ):
        signed = update(column.table).where(column.table.c.workspace == workspace, column.in_(names), theirs)
        connection.execute(signed.where(column.not_in(staff)).values({column: THE_USER}))
