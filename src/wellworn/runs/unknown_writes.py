"""A person's word on a write whose outcome is not known."""

import json
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from wellworn.errors import RunError
from wellworn.messages.model import Json
from wellworn.routines.moves import Failed
from wellworn.runs.driver import RESULT_OF, rehearse
from wellworn.runs.journal import Journal
from wellworn.runs.orders import checked_json
from wellworn.runs.receipts import ReceiptStep
from wellworn.runs.records import ENDED, RunRecord, standing
from wellworn.runs.result_needs import needs, wanting

Settlement: TypeAlias = Literal["done", "retry", "failed"]
"""Of a write in doubt: it took effect; it did not, and shall be made; it did not, and counts as a failed call."""


@dataclass(frozen=True, slots=True)
class UnknownWrite:
    step: ReceiptStep
    verdicts: tuple[Settlement, ...]
    """Those that can be given. It is `done` alone where the write is known to have been made, and lacks its result."""
    needs: tuple[str, ...]
    """The expressions by which later steps read the result."""


def doubt_of(record: RunRecord) -> UnknownWrite | None:
    if record.row.status in ENDED:
        return UnknownWrite(record.pending, ("done", "failed"), ()) if record.pending else None
    place = json.loads(record.row.halt).get(RESULT_OF)
    step = record.pending or next((one for one in record.finished() if one.place == place), None)
    if step is None:
        return None
    return UnknownWrite(step, get_args(Settlement) if record.pending else ("done",), tuple(needs(record.order, step)))


def settle(journal: Journal, verdict: Settlement, result: object, by: str) -> None:
    record, row = journal.record, journal.record.row
    if verdict not in get_args(Settlement):
        raise RunError(f'A write is settled as "done", "retry" or "failed", not as "{verdict}".')
    if (doubt := doubt_of(record)) is None:
        raise RunError(f'The run "{row.id}" has no write to settle: {standing(row)}.')
    if verdict not in doubt.verdicts:
        why = "the run was cancelled" if record.pending else "it was already said to have taken effect"
        raise RunError(f'The call to {doubt.step.name} cannot be settled as "{verdict}", since {why}.')
    step, value = replace(doubt.step, by=by), checked_json(result, "The result")
    if verdict == "done":
        step = replace(step, status="done", result=value)
        _check_result(record, doubt, step)
    elif verdict == "retry":
        step = replace(step, status="retried")
    else:
        step = replace(step, status="failed", result=str(value or f"{by} says that it failed"))
    if record.pending:
        journal.add(step)
    else:
        journal.correct(doubt.step, step)
    journal.note(by, "run.settle", place=step.place, tool=step.name, verdict=verdict)
    if row.status in ENDED:
        journal.halt(row.status, json.loads(row.halt), record.mask())
    else:
        journal.commit()


def _check_result(record: RunRecord, doubt: UnknownWrite, step: ReceiptStep) -> None:
    """Refuse a result with which the run is sure to fail. One that fails only after a further call is asked again."""
    if record.row.status in ENDED:
        return
    wanted = f" Later steps need {', '.join(doubt.needs)}." if doubt.needs else ""
    if doubt.needs and _is_blank(step.result):
        raise RunError(f"Give what {step.name} returned, as JSON.{wanted}")
    steps = [*record.steps, step] if record.pending else [step if one is doubt.step else one for one in record.steps]
    supposed = replace(record, steps=steps, pending=None)
    if isinstance(move := rehearse(supposed), Failed) and wanting(supposed, move) is step:
        reason = supposed.mask().text(move.reason).rstrip(".")
        raise RunError(f"With that result for {step.name}, the run would fail: {reason}.{wanted}")


def _is_blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
