"""What a person can say of a run: the answer to its question, the outcome of a write, or that it shall stop."""

from dataclasses import replace
from typing import Literal, TypeAlias, get_args

from wellworn.errors import RunError
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.schemas import mismatch
from wellworn.running.answers import RELAYED
from wellworn.running.journal import Journal
from wellworn.running.orders import checked_json, from_text
from wellworn.running.receipts import Step, Summary
from wellworn.running.records import ENDED, summary_of
from wellworn.store.columns import now

Verdict: TypeAlias = Literal["done", "retry", "failed"]
"""Of a write in doubt: it took effect; it did not, and shall be made; it did not, and counts as a failed call."""


def answer(journal: Journal, value: object, place: str | None, by: str, *, relayed: bool = False) -> None:
    row = journal.record.row
    summary = summary_of(row)
    question = summary.waiting
    if question is None or question.kind == "resume" or question.kind == "worker":
        raise RunError(f'The run "{row.id}" asks no question: {_standing(summary)}.')
    if place is not None and place != question.place:
        raise RunError(f'The run "{row.id}" has moved on from step {place}. It now asks: {question.text}')
    given = checked_json(value, "The answer")
    if given is None and question.schema is None:
        raise RunError(f'The run "{row.id}" needs an answer. It asks: {question.text}')
    if question.schema is not None and (fault := mismatch(given := fitted(given, question.schema), question.schema)):
        raise RunError(f"The answer does not fit the question's schema: {fault}.")
    step = Step(place=question.place, kind=question.kind, name=question.var, text=question.text, started=row.updated)
    if relayed and question.kind == "confirm":
        step = replace(step, arguments={RELAYED: True})
    journal.add(replace(step, result=given, by=by, seconds=max(0.0, (now() - row.updated).total_seconds())))
    journal.note(by, "run.answer", place=question.place, kind=question.kind)
    journal.commit()


def fitted(value: Json, schema: JsonObject) -> Json:
    """Text that does not fit a schema as it is may be JSON that does."""
    return from_text(value, not mismatch(value, schema)) if isinstance(value, str) else value


def settle(journal: Journal, verdict: Verdict, result: object, by: str) -> None:
    record = journal.record
    if verdict not in get_args(Verdict):
        raise RunError(f'A write is settled as "done", "retry" or "failed", not as "{verdict}".')
    if record.pending is None or record.row.status in ENDED:
        raise RunError(f'The run "{record.row.id}" has no write to settle: {_standing(summary_of(record.row))}.')
    step, value = record.pending, checked_json(result, "The result")
    if verdict == "retry":
        record.pending = None
    elif verdict == "done":
        journal.add(replace(step, status="done", result=value, by=by))
    else:
        journal.add(replace(step, status="failed", result=str(value or f"{by} says that it failed"), by=by))
    journal.note(by, "run.settle", place=step.place, tool=step.name, verdict=verdict)
    journal.commit()


def cancel(journal: Journal, by: str) -> None:
    row = journal.record.row
    if row.status in ENDED:
        raise RunError(f'The run "{row.id}" cannot be cancelled: {_standing(summary_of(row))}.')
    journal.note(by, "run.cancel")
    journal.halt("failed", {"reason": f"Cancelled by {by}."}, journal.record.mask())


def _standing(summary: Summary) -> str:
    said = {"failed": "it has failed", "needs_attention": "it needs attention", "waiting": "it is waiting"}
    if summary.waiting and not summary.waiting.is_question:
        return "it waits to be resumed"
    return said.get(summary.status, f"it is {summary.status}")
