"""Runs as the store holds them: reading one, listing them and erasing them."""

import hashlib
import json
import logging
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, TypeAlias, get_args

from sqlalchemy import Connection, Row, Select, delete, select, tuple_

from wellworn.errors import RunError, StoreError
from wellworn.messages.model import JsonObject
from wellworn.runs import leases
from wellworn.runs.orders import Order
from wellworn.runs.receipts import Mask, Receipt, ReceiptStep, RunStatus, Summary, Waiting, plain
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import run_journal, runs

RunRow: TypeAlias = Row[Any]

ENDED = ("done", "failed")
REMAINING = "remaining"
"""In the halt of a run in a project that has stopped short: the steps that are left."""

CANCELLED_IN_DOUBT = (runs.c.status == "failed") & runs.c.pending.is_not(None)

_AT_A_TIME = 100  # Other writers get their turn in between.

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class RunRecord:
    """A run with its true values, secrets included."""

    row: RunRow
    order: Order
    steps: list[ReceiptStep]
    pending: ReceiptStep | None

    def mask(self) -> Mask:
        mask = Mask(self.order.secret_names, self.order.secrets)
        mask.study([self.order.inputs, *({name: value} for name, value in self.order.answers)])
        for step in self.all_steps():
            mask.study_step(step)
        return mask

    def finished(self) -> list[ReceiptStep]:
        """The steps that the routine goes by, which are all but those that were to be made again."""
        return [step for step in self.steps if step.status != "retried"]

    def all_steps(self) -> list[ReceiptStep]:
        return [*self.steps, self.pending] if self.pending else self.steps

    def receipt(self) -> Receipt:
        mask, halt = self.mask(), json.loads(self.row.halt)
        return Receipt(
            **vars(summary_of(self.row)),
            digest=hashlib.sha256(self.order.texts[0][1].encode(errors="replace")).hexdigest(),
            inputs=mask.value(self.order.inputs),
            steps=tuple(map(mask.step, self.all_steps())),
            outputs=halt.get("outputs", {}),
            verified=tuple(halt.get("verified", ())),
            remaining=tuple(halt.get(REMAINING, ())),
            project=self.order.project or None,
        )


def find_row(connection: Connection, workspace: str, agent: str | None, run: str) -> RunRow:
    row = connection.execute(select(runs).where(runs.c.workspace == workspace, runs.c.id == run)).first()
    if row is None:
        raise RunError(f'There is no run "{run[:100]}". `wellworn runs list` shows them.')
    if agent is not None and row.agent != agent:
        raise RunError(f'The run "{run}" is one of the agent "{row.agent}". Name that agent.')
    return row


def read_record(connection: Connection, row: RunRow) -> RunRecord:
    journal = run_journal.c
    query = select(journal.entry).where(journal.workspace == row.workspace, journal.run == row.id)
    order, *steps = connection.scalars(query.order_by(journal.number))
    pending = load_step(row.pending) if row.pending else None
    return RunRecord(row, Order(**json.loads(order)), [load_step(step) for step in steps], pending)


def dump(entry: ReceiptStep | Order | Waiting) -> str:
    return json.dumps(shallow(entry), separators=(",", ":"))


def shallow(entry: ReceiptStep | Order | Waiting) -> JsonObject:
    return plain([(one.name, getattr(entry, one.name)) for one in fields(entry)])


def load_step(text: str) -> ReceiptStep:
    stored = json.loads(text)
    return ReceiptStep(**stored | {"started": datetime.fromisoformat(stored["started"])})


def summary_of(row: RunRow) -> Summary:
    halt = json.loads(row.halt)
    summary = Summary(
        id=row.id,
        status=row.status,
        routine=row.routine,
        version=row.version,
        agent=row.agent,
        user=row.user_group,
        dry_run=row.dry_run,
        queue=row.queue,
        started=row.started,
        updated=row.updated,
        waiting=Waiting(**halt["waiting"]) if "waiting" in halt else None,
        reason=halt.get("reason", ""),
        handed_over=halt.get("handed_over", False),
        in_doubt=row.status == "needs_attention" and REMAINING not in halt,
    )
    if row.status in ENDED and row.pending:
        doubt = in_doubt(load_step(row.pending), "the run ended first")
        return replace(summary, reason=f"{summary.reason} {doubt}", in_doubt=True)
    if row.status != "running" or leases.is_held(row.holder, row.held_until):
        return summary
    status: RunStatus = "waiting"
    if row.pending and not (pending := load_step(row.pending)).idempotency_key:
        status = "needs_attention"
        return replace(summary, status=status, reason=in_doubt(pending, "its process stopped"), in_doubt=True)
    if row.queue:
        return replace(summary, status=status, waiting=Waiting("worker", f'It is in the queue "{row.queue}".'))
    return replace(summary, status=status, waiting=Waiting("resume", "No process is running it."))


def in_doubt(step: ReceiptStep, cause: str) -> str:
    return f"Step {step.place} called {step.name}, and it is not known whether that took effect: {cause}."


def standing(row: RunRow) -> str:
    """Where a run stands, to end a sentence with."""
    summary = summary_of(row)
    said = {"failed": "it has failed", "needs_attention": "it needs attention", "waiting": "it is waiting"}
    if summary.waiting and not summary.waiting.is_question:
        return "it waits to be resumed"
    return said.get(summary.status, f"it is {summary.status}")


# Lists of runs by their true status: what is stored as running may have lost its process.


def latest(store: Store, query: Select[Any], status: str | None, limit: int, before: str | None) -> list[Summary]:
    """Of the workspace's runs that `query` selects, newest first. A cancelled one may still need attention."""
    if status is not None and status not in get_args(RunStatus):
        raise RunError(f'No run is "{status}". The statuses are: {", ".join(get_args(RunStatus))}.')
    query = query.where(runs.c.workspace == store.workspace).order_by(runs.c.started.desc(), runs.c.id.desc())
    doubts = status == "needs_attention"
    if status is not None:
        stored = runs.c.status.in_([status] if status in ENDED else [status, "running"])
        query = query.where(stored | CANCELLED_IN_DOUBT if doubts else stored)
    with store.read() as connection:
        if before is not None:
            last = find_row(connection, store.workspace, None, before)
            query = query.where(tuple_(runs.c.started, runs.c.id) < (last.started, last.id))
        with connection.execute(query if status not in (None, *ENDED) else query.limit(max(limit, 0))) as rows:
            found = (one for one in map(summary_of, rows) if status in (None, one.status) or (doubts and one.in_doubt))
            return [*islice(found, max(limit, 0))]


# Taking runs out of the store. Their journals follow by their foreign key.


def erase(connection: Connection, workspace: str, user: str) -> int:
    """Erase a user's runs with every agent, and return how many. One that is running stops before its next call."""
    return connection.execute(delete(runs).where(runs.c.workspace == workspace, runs.c.user_group == user)).rowcount


def expire(store: Store) -> None:
    """Erase the runs that ended more than `retention_days` ago. If the store fails, that is left to the next call."""
    if (days := store.settings.retention_days) is None:
        return
    mine, oldest = runs.c.workspace == store.workspace, now() - timedelta(days=days)
    old = select(runs.c.id).where(mine, runs.c.status.in_(("done", "failed")), runs.c.updated < oldest)
    old = old.where(runs.c.pending.is_(None))  # A write in doubt stays until it is settled.
    try:
        with store.read() as connection:
            found = connection.scalars(old).all()
        for start in range(0, len(found), _AT_A_TIME):
            some = old.where(runs.c.id.in_(found[start : start + _AT_A_TIME]))
            with store.write() as connection:
                connection.execute(delete(runs).where(mine, runs.c.id.in_(some)))
        if found:
            store.wipe_deleted()
    except StoreError as error:
        _log.warning("Old runs could not be erased: %s", error)
