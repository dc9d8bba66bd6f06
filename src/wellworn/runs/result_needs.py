"""What the rest of a routine needs of a call's result, for a write whose result a person has to give. No I/O."""

from collections.abc import Iterator
from dataclasses import fields

from wellworn.routines import model
from wellworn.routines.expressions import names
from wellworn.routines.moves import Failed
from wellworn.routines.templates import condition_source, expressions
from wellworn.runs.answers import step_place
from wellworn.runs.orders import Order
from wellworn.runs.receipts import ReceiptStep
from wellworn.runs.records import RunRecord


def needs(order: Order, call: ReceiptStep) -> list[str]:
    """The expressions by which later steps of the call's own routine read its result."""
    routine, step = path_to(order, call.place)[-1]
    output = step.output if isinstance(step, model.CallTool) else None
    at = next(at for at, one in enumerate(routine.every_step) if one is step)
    later = (source for one in routine.every_step[at + 1 :] for source in _sources(one))
    return list(dict.fromkeys(f"${{{source}}}" for source in later if output in names(source)))


def wanting(record: RunRecord, failure: Failed) -> ReceiptStep | None:
    """The latest write whose result a person gave, and which the step that failed builds on."""
    order = record.order
    if any(is_tried_write(one) and step_place(one.place) == failure.place for one in record.finished()):
        return None  # That write was tried, and no other result could have it made again.
    sources = _sources(path_to(order, failure.place)[-1][1]) if failure.place else expressions(order.routine.outputs)
    read = {name for source in sources for name in names(source)}
    given = (one for one in reversed(record.steps) if one.kind == "call" and one.status == "done" and one.by)
    return next((one for one in given if read & _derived(order, one)), None)


def is_tried_write(step: ReceiptStep) -> bool:
    return step.effect == "write" and step.attempts > 0


def builds_on_skipped(record: RunRecord, place: str) -> bool:
    """Whether the step at a place is a `verify` of something that a dry run has left out."""
    step = path_to(record.order, place)[-1][1] if place else None
    if not isinstance(step, model.Verify):
        return False
    read, calls = names(condition_source(step.condition)), [one for one in record.steps if one.kind == "call"]
    return any(one.status == "skipped" and read & _derived(record.order, one) for one in calls)


def _derived(order: Order, call: ReceiptStep) -> set[str]:
    """The variables that may hold something of a call's result. Routines that share a name for one count together."""
    found = {output for _, step in path_to(order, call.place) if (output := getattr(step, "output", None))}
    steps = [step for routine in order.routines.values() for step in routine.every_step]
    while True:
        reading = (step for step in steps if any(names(source) & found for source in _sources(step)))
        if not (more := {name for step in reading for name in _sets(step)} - found):
            return found
        found |= more


def path_to(order: Order, place: str) -> list[tuple[model.Routine, model.Step]]:
    """The steps that lead to a place, outermost first, each with its routine."""
    routine, path = order.routine, list[tuple[model.Routine, model.Step]]()
    block = routine.steps
    parts = step_place(place).split(".")
    for number, way in zip(parts[::2], [*parts[1::2], ""], strict=True):
        step = block[int(number) - 1]
        path.append((routine, step))
        if isinstance(step, model.CallRoutine):
            routine = order.routines[step.routine]
            block = routine.steps
        elif way:
            block = step.steps if isinstance(step, model.ForEach) else getattr(step, way)
    return path


def _sources(step: model.Step) -> list[str]:
    """The expressions of the step itself, without those of the steps within it."""
    if isinstance(step, model.Decision | model.Verify):
        return [condition_source(step.condition)]
    templates = (getattr(step, one.name) for one in fields(step) if one.name not in ("pattern", "schema", "means"))
    return expressions([one for one in templates if not isinstance(one, tuple)])


def _sets(step: model.Step) -> Iterator[str]:
    yield from filter(None, (getattr(step, name, None) for name in ("output", "var")))
    if isinstance(step, model.SetVar):
        yield from step.values
    elif isinstance(step, model.CallRoutine):
        yield "inputs"
