"""Savings over time, and what still costs calls."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, case, extract, func, select

from wellworn.recording.savings import savings
from wellworn.recording.trail import fixes
from wellworn.server.dashboard.visit import PageView, Visit
from wellworn.store import uncompiled
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import conversations, trail

SPANS = {1: "24 hours", 7: "7 days", 30: "30 days", 90: "90 days"}
_ROWS = 6


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    served: int = 0
    forwarded: int = 0
    saved: float = 0


def index(visit: Visit) -> PageView:
    store, agent = visit.store, visit.text("only") or None
    days = next((span for span in SPANS if str(span) == visit.text("days")), 30)
    since = now() - timedelta(days=days)  # As `wellworn report --days` has it.
    starts = _starts(since, timedelta(hours=1 if days == 1 else 24))
    chosen = [
        trail.c.workspace == store.workspace,
        trail.c.at >= since,
        *([trail.c.agent == agent] if agent else []),
    ]
    bars, jobs = _bars(store, chosen, starts), uncompiled.read(store)
    values = {
        "days": days,
        "spans": SPANS,
        "only": agent,
        "agents": agents_of(store),
        "savings": savings(store, agent, since),
        "fixes": fixes(store, agent),
        "bars": bars,
        "top": _round_up(max(bar.served + bar.forwarded for bar in bars)),
        "jobs": jobs and [job for job in jobs if agent in (None, job.agent)],
        "reasons": _reasons(store, chosen),
        "rows": _ROWS,
    }
    return PageView("overview.html", values)


def agents_of(store: Store) -> list[str]:
    query = select(conversations.c.agent).distinct().where(conversations.c.workspace == store.workspace)
    with store.read() as connection:
        return sorted(connection.scalars(query.limit(100)))


def _starts(since: datetime, step: timedelta) -> list[datetime]:
    """Of each hour or day that the period touches. The first and the last are not whole."""
    first = since - (since - datetime.fromtimestamp(0, UTC)) % step
    return [first + step * at for at in range((now() - first) // step + 1)]


def _bars(store: Store, chosen: list[ColumnElement[bool]], starts: list[datetime]) -> list[Bar]:
    hourly, served = starts[1] - starts[0] < timedelta(days=1), trail.c.kind == "served"
    parts = [extract(part, trail.c.at) for part in ("year", "month", "day", "hour")[: 4 if hourly else 3]]
    sums = (func.sum(case((served, 1), else_=0)), func.count(), func.sum(case((served, trail.c.worth), else_=0)))
    with store.read() as connection:
        rows = connection.execute(select(*sums, *parts).where(*chosen).group_by(*parts)).all()
    found = {
        datetime(int(row[3]), int(row[4]), int(row[5]), int(row[6]) if hourly else 0, tzinfo=UTC): row for row in rows
    }
    labels = [f"{start:%H:%M}" if hourly else f"{start.day} {start:%b}" for start in starts]
    return [
        Bar(label, row[0], row[1] - row[0], row[2]) if (row := found.get(start)) else Bar(label)
        for start, label in zip(starts, labels, strict=True)
    ]


def _reasons(store: Store, chosen: list[ColumnElement[bool]]) -> list[tuple[str, int]]:
    reason = case((trail.c.kind == "spot check", "spot check"), else_=trail.c.reason).label("why")
    calls = select(reason).where(*chosen, trail.c.kind != "served").subquery()
    query = select(calls.c.why, func.count()).group_by(calls.c.why).order_by(func.count().desc(), calls.c.why)
    with store.read() as connection:
        return [(why, count) for why, count in connection.execute(query.limit(_ROWS))]


def _round_up(highest: int) -> int:
    """The top of the chart: a round number whose half is whole."""
    unit = 10 ** int(math.log10(max(highest, 1)))
    return next(
        int(top) for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if (top := step * unit) >= highest and top % 2 == 0
    )
