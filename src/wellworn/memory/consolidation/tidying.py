"""Facts out: those that have ended, gone unused, been overtaken by their date, or say the same as another."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, select, update

from wellworn.language.embeddings import embedder
from wellworn.memory import transcripts
from wellworn.memory.consolidation.intake import AUTHOR
from wellworn.memory.ledger.ledger import Ledger
from wellworn.memory.ledger.reading import LAPSED
from wellworn.memory.policy import Policy
from wellworn.memory.search import indexing, schema
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import fact_queue, fact_writes, facts

_AT_A_TIME = 200
_EMBEDDED = 5000
_AWAITED_DAYS = 90
"""How long a correction or a lesson waits to be seen again."""
_column = facts.c


def tidy(store: Store, policy: Policy, tally: Counter[str]) -> None:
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
        with indexing.writing(store) as connection:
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
    indexing.bring_up_to_date(store)
    if indexing.count_waiting(store) and (model := embedder(store.settings.home, download="no")):
        indexing.embed_waiting(store, model, most=_EMBEDDED)
