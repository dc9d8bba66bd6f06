"""Rows back into facts, always through a view."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Connection, Row, bindparam, case, func, or_, select

from wellworn.errors import FactError
from wellworn.memory import topics
from wellworn.memory.facts import Fact, FactChange, Status, Write
from wellworn.memory.scopes import View
from wellworn.store.columns import now
from wellworn.store.tables import fact_changes, fact_writes, facts

LAPSED = "Its validity has ended."
_LONGEST_CHAIN = 200
ROW = select(facts).where(facts.c.workspace == bindparam("space"), facts.c.number == bindparam("id"))
_WRITES = select(fact_writes).where(
    fact_writes.c.workspace == bindparam("space"), fact_writes.c.fact.in_(bindparam("ids", expanding=True))
)


def not_ended(when: datetime) -> ColumnElement[bool]:
    return facts.c.valid_until.is_(None) | (facts.c.valid_until > when)


def holds_at(when: datetime) -> ColumnElement[bool]:
    return not_ended(when) & (facts.c.valid_from.is_(None) | (facts.c.valid_from <= when))


def has_status(status: Status) -> ColumnElement[bool]:
    """A fact expires with its validity, whether or not consolidation has noted that yet."""
    if status == "live":
        return (facts.c.status == "live") & not_ended(now())
    if status == "expired":
        return (facts.c.status == "expired") | ((facts.c.status == "live") & (facts.c.valid_until <= now()))
    return facts.c.status == status


def has_key(key: str) -> ColumnElement[bool]:
    return (facts.c.slot == topics.slot(key)) | (facts.c.topic == topics.slot(key))


def believed_at(when: datetime) -> ColumnElement[bool]:
    change = fact_changes.c
    then = select(change.status).where(
        change.workspace == facts.c.workspace, change.fact == facts.c.number, change.at <= when
    )
    return (then.order_by(change.number.desc()).limit(1).scalar_subquery() == "live") & holds_at(when)


def find(connection: Connection, view: View, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Fact]:
    """Newest first."""
    query = select(facts).where(view.condition, *conditions).order_by(facts.c.number.desc()).limit(limit)
    return facts_of(connection, view, connection.execute(query).all())


def one(connection: Connection, view: View, id: int) -> Fact:
    row = connection.execute(ROW, {"space": view.workspace, "id": id}).first()
    if row is None or not view.sees(row.place):
        raise FactError(f"There is no fact {id} here. `wellworn memory history` lists the facts with their ids.")
    return facts_of(connection, view, [row])[0]


def versions(connection: Connection, view: View, id: int, before: int | None, limit: int) -> list[Fact]:
    row = connection.execute(select(facts).where(view.condition, facts.c.number == id)).one()
    linked, more = {id}, {id}
    while more and len(linked) < _LONGEST_CHAIN:
        touching = facts.c.number.in_(more) | facts.c.replaced_by.in_(more)
        pairs = connection.execute(
            select(facts.c.number, facts.c.replaced_by).where(facts.c.workspace == view.workspace, touching)
        )
        more = {one for pair in pairs for one in pair if one} - linked
        linked |= more
    kin = or_(facts.c.number.in_(linked), *(same_matter(row.slot, row.topic) if row.text else ()))
    earlier = [] if before is None else [facts.c.number < before]
    return find(connection, view, facts.c.place == row.place, kin, *earlier, limit=limit)


def newer_than(connection: Connection, rows: Sequence[Row[Any]], when: datetime | None) -> list[Row[Any]]:
    """Those that have held since after a time, by their `valid_from` or else their last write. None is the present."""
    if when is None or not rows:
        return []
    write = fact_writes.c
    standing = (write.workspace == rows[0].workspace) & write.undone.is_(None)
    later = select(write.fact).where(standing, write.fact.in_([row.number for row in rows]), write.at > when)
    stated = set(connection.scalars(later))
    return [row for row in rows if (when < row.valid_from <= now() if row.valid_from else row.number in stated)]


def same_matter(slot: str | BindParameter[str] | None, topic: str | BindParameter[str]) -> list[ColumnElement[bool]]:
    """The ways to be on one matter. Two keys are two matters, whatever is said. Without a key, the text tells."""
    if slot is None:
        return [facts.c.topic == topic, facts.c.slot == topic]
    unkeyed = func.coalesce(facts.c.slot, "") == ""  # IS NULL would lead the planner to the index of slots
    return [facts.c.slot == slot, unkeyed & (facts.c.topic == topic), unkeyed & (facts.c.topic == slot)]


def changes(connection: Connection, workspace: str, id: int) -> list[FactChange]:
    query = select(fact_changes).where(fact_changes.c.workspace == workspace, fact_changes.c.fact == id)
    rows = connection.execute(query.order_by(fact_changes.c.number))
    return [FactChange(id, row.at, row.actor, row.action, row.status, row.reason) for row in rows]


def users(connection: Connection, view: View) -> dict[str, int]:
    live = func.sum(case((has_status("live"), 1), else_=0))
    query = select(facts.c.user_id, live).where(view.condition, facts.c.user_id.is_not(None)).group_by(facts.c.user_id)
    return dict(sorted((user, int(count)) for user, count in connection.execute(query)))


def facts_of(connection: Connection, view: View, rows: Sequence[Row[Any]]) -> list[Fact]:
    """A fact may be shared, but what another user said for it is shown only to an operator."""
    writes: defaultdict[int, list[Write]] = defaultdict(list)
    for start in range(0, len(rows), 5000):
        wanted = {"space": view.workspace, "ids": [row.number for row in rows[start : start + 5000]]}
        for it in sorted(connection.execute(_WRITES, wanted), key=lambda row: row.number):
            evidence = it.evidence if view.places is None or it.user_id in (None, *view.users) else None
            write = Write(it.number, it.at, it.author, it.source, it.conversation, evidence, it.confidence, it.undone)
            writes[it.fact].append(write)
    return [_fact(row, writes[row.number]) for row in rows]


def _fact(row: Row[Any], writes: list[Write]) -> Fact:
    standing = [write for write in writes if write.undone is None] or writes
    sources = tuple(dict.fromkeys(write.source for write in standing if write.source))
    lapsed = row.status == "live" and row.valid_until is not None and row.valid_until <= now()
    return Fact(
        id=row.number,
        text=row.text,
        key=row.key,
        kind=row.kind,
        status="expired" if lapsed else row.status,
        reason=LAPSED if lapsed else row.reason,
        version=row.version,
        scope=row.scope,
        agent=row.agent,
        user=row.user_id,
        thread=row.thread,
        author=standing[0].author if standing else "",
        source=sources[0] if sources else None,
        sources=sources,
        conversation=next((write.conversation for write in standing if write.conversation), None),
        evidence=next((write.evidence for write in standing if write.evidence), None),
        confidence=row.confidence,
        created=row.created,
        valid_from=row.valid_from,
        valid_until=row.valid_until,
        replaced_by=None if row.status == "live" else row.replaced_by,
        writes=tuple(writes),
    )
