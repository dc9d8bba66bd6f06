"""What a person can say of a run: the answer to its question, or that it shall stop."""

from dataclasses import replace

from wellworn.errors import RunError
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.schemas import mismatch
from wellworn.runs.answers import RELAYED
from wellworn.runs.journal import Journal
from wellworn.runs.orders import checked_json, from_text
from wellworn.runs.receipts import Step
from wellworn.runs.records import ENDED, standing, summary_of
from wellworn.store.columns import now


def answer(journal: Journal, value: object, place: str | None, by: str, *, relayed: bool = False) -> None:
    row = journal.record.row
    question = summary_of(row).waiting
    if question is None or question.kind == "resume" or question.kind == "worker":
        raise RunError(f'The run "{row.id}" asks no question: {standing(row)}.')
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


def cancel(journal: Journal, by: str) -> None:
    row = journal.record.row
    if row.status in ENDED:
        raise RunError(f'The run "{row.id}" cannot be cancelled: {standing(row)}.')
    journal.note(by, "run.cancel")
    journal.halt("failed", {"reason": f"Cancelled by {by}."}, journal.record.mask())
