"""A run as the store holds it, and as it is shown."""

import hashlib
import json
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, select

from wellworn.errors import RunError
from wellworn.messages.model import JsonObject
from wellworn.runs import leases
from wellworn.runs.masking import Mask
from wellworn.runs.orders import Order
from wellworn.runs.receipts import Receipt, Status, Step, Summary, Waiting, plain
from wellworn.store.run_tables import run_journal, runs

RunRow: TypeAlias = Row[Any]

ENDED = ("done", "failed")
REMAINING = "remaining"
"""In the halt of a run in a project that has stopped short: the steps that are left."""


@dataclass(slots=True)
class Record:
    """A run with its true values, secrets included."""

    row: RunRow
    order: Order
    steps: list[Step]
    pending: Step | None

    def mask(self) -> Mask:
        mask = Mask(self.order.secret_names, self.order.secrets)
        mask.study([self.order.inputs, *({name: value} for name, value in self.order.answers)])
        for step in self.all_steps():
            mask.study_step(step)
        return mask

    def finished(self) -> list[Step]:
        """The steps that the routine goes by, which are all but those that were to be made again."""
        return [step for step in self.steps if step.status != "retried"]

    def all_steps(self) -> list[Step]:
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


def read_record(connection: Connection, row: RunRow) -> Record:
    journal = run_journal.c
    query = select(journal.entry).where(journal.workspace == row.workspace, journal.run == row.id)
    order, *steps = connection.scalars(query.order_by(journal.number))
    pending = load_step(row.pending) if row.pending else None
    return Record(row, Order(**json.loads(order)), [load_step(step) for step in steps], pending)


def dump(entry: Step | Order | Waiting) -> str:
    return json.dumps(shallow(entry), separators=(",", ":"))


def shallow(entry: Step | Order | Waiting) -> JsonObject:
    return plain([(one.name, getattr(entry, one.name)) for one in fields(entry)])


def load_step(text: str) -> Step:
    stored = json.loads(text)
    return Step(**stored | {"started": datetime.fromisoformat(stored["started"])})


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
    status: Status = "waiting"
    if row.pending and not (pending := load_step(row.pending)).idempotency_key:
        status = "needs_attention"
        return replace(summary, status=status, reason=in_doubt(pending, "its process stopped"), in_doubt=True)
    if row.queue:
        return replace(summary, status=status, waiting=Waiting("worker", f'It is in the queue "{row.queue}".'))
    return replace(summary, status=status, waiting=Waiting("resume", "No process is running it."))


def in_doubt(step: Step, cause: str) -> str:
    return f"Step {step.place} called {step.name}, and it is not known whether that took effect: {cause}."


def standing(row: RunRow) -> str:
    """Where a run stands, to end a sentence with."""
    summary = summary_of(row)
    said = {"failed": "it has failed", "needs_attention": "it needs attention", "waiting": "it is waiting"}
    if summary.waiting and not summary.waiting.is_question:
        return "it waits to be resumed"
    return said.get(summary.status, f"it is {summary.status}")
