"""The background work on facts. A server calls `consolidate` from time to time, and so does `memory consolidate`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from wellworn.history.reading import stored_messages
from wellworn.history.scrubbing import personal_values
from wellworn.language.embeddings import embedder
from wellworn.memory import transcripts
from wellworn.memory.checking import queued_statement
from wellworn.memory.conversation_facts import ConversationReader, Said
from wellworn.memory.extraction_by_model import Model
from wellworn.memory.fact_rows import LAPSED
from wellworn.memory.facts import JsonRecord, Remembered
from wellworn.memory.ledger import ENDING, Ledger
from wellworn.memory.policy import MemoryPolicy, policy_of
from wellworn.memory.remembering import Writer
from wellworn.memory.search import index, schema
from wellworn.memory.sources import Sources
from wellworn.messages.model import Message
from wellworn.providers.chat_messages import read_messages
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import consolidated, conversations, fact_queue, fact_writes, facts

__all__ = ["Consolidated", "Model", "consolidate"]

AUTHOR = "consolidation"
_queue = fact_queue.c

_AT_A_TIME = 200
_EMBEDDED = 5000
_AWAITED_DAYS = 90
"""How long a correction or a lesson waits to be seen again."""
_column = facts.c


@dataclass(frozen=True, slots=True)
class Consolidated(JsonRecord):
    conversations: int = 0
    """Those that were read."""
    stored: int = 0
    pending: int = 0
    merged: int = 0
    turned_away: int = 0
    expired: int = 0
    busy: bool = False
    """Whether another process was at it, so that nothing was done."""
    replaced: int = 0
    """The facts that one of those stored has superseded."""
    retired: int = 0


def consolidate(
    store: Store, *, agent: str | None = None, model: Model | None = None, most: int | None = 1000
) -> Consolidated:
    """Decide on the queued writes, draw facts from up to `most` finished conversations, and tidy up.

    Each conversation is read once, in one transaction with its facts, so this may be stopped and called again at any
    time. It never downloads a model.
    """
    with store.alone(f"facts-{store.workspace}") as alone:
        if not alone:
            return Consolidated(busy=True)
        policy = policy_of(store)
        tally: Counter[str] = Counter()
        take_queue(store, agent, tally)
        if policy.extract:
            read_conversations(store, agent, model, most, tally)
        tidy(store, policy, tally)
        return Consolidated(**{name: tally[name] for name in tally}, busy=False)


# Facts in: from the queue, and from finished conversations.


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
            with index.writing(store) as connection:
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
    reader = ConversationReader(store, Writer(store, row.agent, row.user_group, None, Sources(store)), AUTHOR, name)
    said = [Said(message, f"{name[:400]}:{number}", when) for number, message in enumerate(messages, 1)]
    offers = reader.offers(said, min(row.messages or 0, len(messages)), model)
    if store.settings.scrub:  # A stand-in is not true.
        offers = [one for one in offers if not personal_values(one.statement.text)]
    with index.writing(store) if offers else store.write() as connection:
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


# Facts out: those that have ended, gone unused, been overtaken by their date, or say the same as another.


def tidy(store: Store, policy: MemoryPolicy, tally: Counter[str]) -> None:
    def expire(reason: str) -> Callable[[Ledger, Row[Any]], int]:
        def change(ledger: Ledger, row: Row[Any]) -> int:
            ledger.change(row, "expire", "expired", reason)
            return 1

        return change

    due = (_column.valid_from > _column.used) & (_column.valid_from <= now())
    _each(store, due, _take_over)
    tally["expired"] += _each(store, _column.valid_until <= now(), expire(LAPSED))
    if policy.unused_days:
        unused = (_column.confidence < 1) & (_column.used < now() - timedelta(days=policy.unused_days))
        begun = _column.valid_from.is_(None) | (_column.valid_from <= now())
        tally["expired"] += _each(store, unused & begun, expire(f"It went unused for {policy.unused_days} days."))
    live = (_column.workspace == store.workspace) & (_column.status == "live")
    twice = select(_column.gist).where(live).group_by(_column.gist).having(func.count() > 1)
    tally["merged"] += _each(store, _column.gist.in_(twice.correlate(None)), _merge)
    _let_go(store)
    _index(store)


def _each(store: Store, condition: ColumnElement[bool], change: Callable[[Ledger, Row[Any]], int]) -> int:
    """Apply a change to the live facts that meet a condition, oldest first."""
    live = select(facts).where(_column.workspace == store.workspace, _column.status == "live")
    with store.read() as connection:
        found = live.with_only_columns(_column.number, _column.serial).where(condition).order_by(_column.number)
        serials = {row.number: row.serial for row in connection.execute(found)}
    ids, count = list(serials), 0
    for start in range(0, len(ids), _AT_A_TIME):
        with index.writing(store) as connection:
            ledger = Ledger(connection, store.workspace, AUTHOR)
            for id in ids[start : start + _AT_A_TIME]:
                if row := connection.execute(live.where(_column.number == id, _column.serial == serials[id])).first():
                    count += change(ledger, row)
    return count


def _take_over(ledger: Ledger, row: Row[Any]) -> int:
    """A fact that was written ahead of its date now supersedes the value before it, unless a later one has come."""
    rivals = [rival for rival in ledger.rivals(row.place, row.slot, row.topic) if rival.status == "live"]
    begun = [rival for rival in rivals if (rival.valid_from or rival.created) <= ledger.now]
    ledger.change(row, "begin", "live", row.reason, used=ledger.now)
    latest = max([row, *begun], key=lambda one: max(one.created, one.valid_from or one.created))
    return len(ledger.supersede(latest))


def _merge(ledger: Ledger, row: Row[Any]) -> int:
    """Fold the later wordings of a fact into it. Their writes move along, so it keeps every source."""
    alike = select(facts).where(
        _column.workspace == ledger.workspace, _column.gist == row.gist, _column.number > row.number
    )
    twins = [
        twin
        for twin in ledger.connection.execute(alike).all()
        if twin.status == "live" and twin.slot in (None, row.slot)
        if (twin.valid_from, twin.valid_until) == (row.valid_from, row.valid_until)
    ]
    for twin in twins:
        its = (fact_writes.c.workspace == ledger.workspace) & (fact_writes.c.fact == twin.number)
        ledger.connection.execute(update(fact_writes).where(its).values(fact=row.number))
        ledger.change(twin, "merge", "merged", f"Fact {row.number} says the same.", replaced_by=row.number)
    if twins:
        best = {name: max(getattr(one, name) for one in (row, *twins)) for name in ("confidence", "used")}
        ledger.change(row, "absorb", "live", row.reason, **best)
    return len(twins)


def _let_go(store: Store) -> None:
    """What quotes a conversation and is no fact does not outlast `retention_days`."""
    days = store.settings.retention_days
    oldest = now() - timedelta(days=min(_AWAITED_DAYS, days or _AWAITED_DAYS))
    with store.write() as connection:
        waiting = (fact_queue.c.workspace == store.workspace) & fact_queue.c.awaits.is_not(None)
        connection.execute(delete(fact_queue).where(waiting, fact_queue.c.at < oldest))
    if days is not None:
        transcripts.expire(store, now() - timedelta(days=days))


def _index(store: Store) -> None:
    with store.read() as connection:
        if schema.vector_table(connection) is None:
            return
    index.bring_up_to_date(store)
    if index.count_waiting(store) and (model := embedder(store.settings.home, download="no")):
        index.embed_waiting(store, model, most=_EMBEDDED)
