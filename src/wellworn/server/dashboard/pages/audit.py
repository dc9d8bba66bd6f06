"""The audit log."""

import json

from sqlalchemy import cast, select

from wellworn.server.dashboard.visit import PAGE_SIZE, PageView, Visit
from wellworn.store.audit import Event
from wellworn.store.columns import AnyText
from wellworn.store.tables import audit_log
from wellworn.store.word_search import holding_all


def index(visit: Visit) -> PageView:
    log = audit_log.c
    query = select(audit_log).where(log.workspace == visit.store.workspace)
    if words := visit.text("find"):
        columns = (log.actor, cast(log.action, AnyText), log.subject, log.agent, log.detail)
        query = query.where(holding_all(words, *columns))
    if before := visit.number("before"):
        query = query.where(log.number < before)
    with visit.store.read() as connection:
        rows = connection.execute(query.order_by(log.number.desc()).limit(PAGE_SIZE + 1)).all()
    events = [Event(row.actor, row.action, row.subject, row.agent, json.loads(row.detail), row.at) for row in rows]
    older = rows[PAGE_SIZE - 1].number if len(rows) > PAGE_SIZE else None
    return PageView("audit.html", {"events": events[:PAGE_SIZE], "find": words, "older": older})
