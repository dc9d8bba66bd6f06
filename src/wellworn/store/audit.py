"""The audit log: who changed what, and why. It is only ever added to, and quotes no conversation."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, insert, select

from wellworn.messages.model import JsonObject
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.tables import audit_log


@dataclass(frozen=True, slots=True)
class Event:
    actor: str
    action: str
    subject: str
    agent: str | None = None
    detail: JsonObject = field(default_factory=dict)
    at: datetime = field(default_factory=now)


def record(connection: Connection, workspace: str, event: Event) -> None:
    """Add an event, in the transaction of the change that it tells of."""
    connection.execute(
        insert(audit_log).values(
            workspace=workspace,
            number=counters.take(connection, workspace, "audit")[0],
            at=event.at,
            actor=event.actor,
            action=event.action,
            agent=event.agent,
            subject=event.subject,
            detail=json.dumps(event.detail),
        )
    )


def events(connection: Connection, workspace: str, *, agent: str | None, subject: str) -> list[Event]:
    """What happened to one subject, oldest first."""
    log = audit_log.c
    query = select(audit_log).where(log.workspace == workspace, log.agent == agent, log.subject == subject)
    rows = connection.execute(query.order_by(log.number))
    return [Event(row.actor, row.action, row.subject, row.agent, json.loads(row.detail), row.at) for row in rows]
