"""A run in a project that fails is handed back: whoever started it mends the cause, and it goes on from there."""

import json
from dataclasses import replace

from wellworn.errors import RunError
from wellworn.messages.model import JsonObject
from wellworn.routines import model
from wellworn.routines.project_steps import outline
from wellworn.runs.answers import step_place
from wellworn.runs.journal import Journal
from wellworn.runs.orders import Order
from wellworn.runs.records import REMAINING, standing
from wellworn.runs.result_needs import path_to

_PLACE = "failed_at"


def halt_at(order: Order, place: str) -> JsonObject:
    return {REMAINING: _remaining(order, place), _PLACE: place}


def _remaining(order: Order, place: str) -> list[str]:
    """The step at a place, and all that comes after it."""
    path = path_to(order, place)
    lines: list[str] = []
    for routine, step in reversed(path):
        if step is path[-1][1] or isinstance(step, model.CallRoutine):
            listed = list(outline(routine.steps, {"inputs": order.bound_inputs} if routine is order.routine else {}))
            order_of = {id(one): at for at, one in enumerate(routine.every_step)}
            first = order_of[id(step)] + (step is not path[-1][1])
            start = next((at for at, (one, _) in enumerate(listed) if order_of[id(one)] >= first), len(listed))
            lines += (line for _, line in listed[start:])
    looping = any(isinstance(step, model.ForEach) for _, step in path[:-1])
    return lines + (["and the later rounds of the loop that it stopped in"] if looping else [])


def reopen(journal: Journal, skipped_by: str | None = None) -> None:
    """Have the step that failed made again, with the reads since the last write, since mending may outdate them.

    With `skipped_by`, a write that failed counts as made by other means.
    """
    record = journal.record
    place = json.loads(record.row.halt).get(_PLACE) if record.row.status == "needs_attention" else None
    calls = [step for step in record.finished() if step.kind == "call"] if place else []
    failed = calls.pop() if calls and calls[-1].status == "failed" and step_place(calls[-1].place) == place else None
    if skipped_by:
        if failed is None or failed.effect != "write":
            cause = "a check cannot be skipped" if place else standing(record.row)
            raise RunError(f'The run "{record.row.id}" has no failed write to skip: {cause}.')
        journal.correct(failed, replace(failed, status="done", result="", by=skipped_by))
        journal.note(skipped_by, "run.skip", place=failed.place, tool=failed.name)
        return
    again = [failed] if failed else []
    while calls and calls[-1].effect != "write":
        again.append(calls.pop())
    for step in again:
        journal.correct(step, replace(step, status="retried"))
