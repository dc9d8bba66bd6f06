"""Facts in: from the queue, and from finished conversations."""

from collections import Counter
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from wellworn.history.reading import stored_messages
from wellworn.history.scrubbing import personal_values
from wellworn.memory.checking import queued_statement
from wellworn.memory.consolidation.by_model import Model
from wellworn.memory.consolidation.reading import Reading, Said
from wellworn.memory.facts import Remembered
from wellworn.memory.ledger.ledger import ENDING
from wellworn.memory.remembering import Writer
from wellworn.memory.search import indexing
from wellworn.memory.sources import Sources
from wellworn.messages.model import Message
from wellworn.providers.chat_messages import read_messages
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import consolidated, conversations, fact_queue

AUTHOR = "consolidation"
_queue = fact_queue.c


def take_queue(store: Store, agent: str | None, tally: Counter[str]) -> None:
    mine = _queue.workspace == store.workspace
    waiting = select(fact_queue).where(mine, _queue.awaits.is_(None)).order_by(_queue.number).limit(100)
    while True:
        with store.read() as connection:
            rows = connection.execute(waiting if agent is None else waiting.where(_queue.agent == agent)).all()
        if not rows:
            return
        for row in rows:
            writer = Writer(store, row.agent, row.user_id, row.thread, Sources(store))
            statement = queued_statement(row.statement)
            admission = writer.admit(statement) if statement else None
            rivalry = writer.rivalry(statement, row.at) if statement else None
            with indexing.writing(store) as connection:
                if not connection.execute(delete(fact_queue).where(mine, _queue.number == row.number)).rowcount:
                    continue
                if statement and rivalry and admission and admission.decision == "store":
                    ruling = rivalry.ruling(connection, statement, row.at)
                    _count(writer.write(connection, statement, admission, row.at, ruling), tally)
                else:
                    tally["turned_away"] += 1


def read_conversations(
    store: Store, agent: str | None, model: Model | None, most: int | None, tally: Counter[str]
) -> None:
    """A conversation is finished if it was imported, has an outcome, or has been idle. One that grows is read on."""
    column, done = conversations.c, consolidated.c
    idle = column.updated < now() - timedelta(seconds=store.settings.idle_seconds)
    query = (
        select(column.number, column.agent, column.head, column.given_id, column.user_group, column.updated)
        .add_columns(column.created, column.steps.is_(None).label("imported"), done.messages)
        .outerjoin(consolidated, (done.workspace == column.workspace) & (done.conversation == column.number))
        .where(column.workspace == store.workspace, column.steps.is_(None) | column.success.is_not(None) | idle)
        .where(done.head.is_(None) | (done.head != column.head))
        .order_by(column.created, column.number)
    )
    with store.read() as connection:
        rows = connection.execute((query if agent is None else query.where(column.agent == agent)).limit(most)).all()
    for row in rows:
        with store.read() as connection:
            if not _unchanged(connection, store.workspace, row):
                continue
            messages = read_messages(stored_messages(connection, store.workspace, row.head))
        _take(store, row, messages, model, tally)


def _take(store: Store, row: Row[Any], messages: tuple[Message, ...], model: Model | None, tally: Counter[str]) -> None:
    name, when = row.given_id or f"#{row.number}", row.created if row.imported else row.updated
    reader = Reading(store, Writer(store, row.agent, row.user_group, None, Sources(store)), AUTHOR, name)
    said = [Said(message, f"{name[:400]}:{number}", when) for number, message in enumerate(messages, 1)]
    offers = reader.offers(said, min(row.messages or 0, len(messages)), model)
    if store.settings.scrub:  # A stand-in is not true.
        offers = [one for one in offers if not personal_values(one.statement.text)]
    with indexing.writing(store) if offers else store.write() as connection:
        if not _unchanged(connection, store.workspace, row):  # It has grown, or its user has been forgotten.
            return
        its = {"workspace": store.workspace, "conversation": row.number}
        connection.execute(delete(consolidated).filter_by(**its))
        connection.execute(insert(consolidated).values(**its, head=row.head, messages=len(messages)))
        for _, remembered in reader.write(connection, offers):
            _count(remembered, tally)
    tally["conversations"] += 1


def _unchanged(connection: Connection, workspace: str, row: Row[Any]) -> bool:
    column = conversations.c
    query = select(column.head, column.user_group).where(column.workspace == workspace, column.number == row.number)
    return tuple(connection.execute(query).first() or ()) == (row.head, row.user_group)


def _count(remembered: Remembered, tally: Counter[str]) -> None:
    ending = remembered.fact is not None and remembered.fact.kind == ENDING
    tally["retired" if ending else "replaced"] += len(remembered.superseded)
    if remembered.status in ("pending", "merged") or remembered.stands:
        tally[remembered.status] += not ending
    elif remembered.status != "queued":
        tally["turned_away"] += 1
