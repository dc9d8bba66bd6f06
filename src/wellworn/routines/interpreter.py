"""The one interpreter: a pure function from a routine and what has happened so far to the next move.

It keeps no state. Each pass runs the routine from the top, takes what the past already holds, and stops at the first
thing that it lacks. A place reads like `2.if_true.1` or `3.round2.1`, counting from 1.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import assert_never

from wellworn.errors import did_you_mean
from wellworn.messages.model import Json, JsonObject
from wellworn.routines import model
from wellworn.routines.expressions import ExpressionError, evaluate, names
from wellworn.routines.model import Routine, Step
from wellworn.routines.moves import (
    Calls,
    Done,
    Failed,
    HandedOver,
    ModelQuestion,
    Move,
    Past,
    Question,
    ReadBack,
    Slot,
    Statement,
    ToolMove,
)
from wellworn.routines.schemas import mismatch
from wellworn.routines.templates import expressions, holds, render, render_text, sole_expression, variables
from wellworn.routines.values import check_size, describe, has_type, with_article

MAX_STEPS = 10_000
"""In one pass, counting every round of a loop and the steps of called routines."""
MAX_ROUNDS = 1_000
MAX_CALL_DEPTH = 8
MAX_OPTIONS = 200
MAX_LISTED = 20
"""A question is asked without its options if there are more."""

_UNSET = object()


class _RefusedError(Exception):
    """The step at hand cannot be done. The text is the reason."""


def advance(
    routine: Routine,
    inputs: JsonObject,
    past: Past,
    routines: Mapping[str, Routine] = MappingProxyType({}),
    waived: Container[str] = (),
) -> Move:
    """The first move that `past` lacks, or how the routine ends. Bad data gives `Failed`; only `past` can raise.

    The `verify` steps at the places in `waived` are passed over.
    """
    this_pass = _Pass(past, routines, waived)
    ending = this_pass.run((routine,), inputs, "", routine.line)
    if this_pass.verified and isinstance(ending, Failed | HandedOver):
        return replace(ending, verified=tuple(this_pass.verified))
    return Done(ending, tuple(this_pass.verified)) if isinstance(ending, dict) else ending


def input_fault(routine: Routine, inputs: JsonObject) -> str:
    """Why the routine would fail on these inputs before its first step, or nothing."""
    try:
        _bind(routine, inputs)
    except _RefusedError as error:
        return str(error)
    return ""


@dataclass(slots=True)
class _Pass:
    past: Past
    routines: Mapping[str, Routine]
    waived: Container[str]
    steps_taken: int = 0
    verified: dict[str, None] = field(default_factory=dict)

    def run(self, stack: tuple[Routine, ...], inputs: JsonObject, place: str, line: int) -> JsonObject | Move:
        """The outputs of the last routine of the stack, or the move at which it stops."""
        routine = stack[-1]
        try:
            frame = _Frame(self, stack, {"inputs": _bind(routine, inputs)})
            move = frame.block(routine.steps, f"{place}.{routine.name}." if place else "")
            return move or {name: _build(template, frame.scope) for name, template in routine.outputs.items()}
        except (ExpressionError, _RefusedError) as error:
            return Failed(place, str(error), line)

    def count_step(self) -> None:
        self.steps_taken += 1
        if self.steps_taken > MAX_STEPS:
            raise _RefusedError(f"the routine takes more than {MAX_STEPS:,} steps")


@dataclass(slots=True)
class _Frame:
    """One routine being run. A method that returns None has found all that it needs in the past."""

    this_pass: _Pass
    stack: tuple[Routine, ...]
    scope: JsonObject

    def block(self, steps: Sequence[Step], prefix: str) -> Move | None:
        for number, step in enumerate(steps, 1):
            if move := self.attempt(step, f"{prefix}{number}"):
                return move
        return None

    def attempt(self, step: Step, place: str) -> Move | None:
        try:
            self.this_pass.count_step()
            return self.step(step, place)
        except (ExpressionError, _RefusedError) as error:
            return Failed(place, str(error), step.line)

    def step(self, step: Step, place: str) -> Move | None:
        scope, past = self.scope, self.this_pass.past
        match step:
            case model.CallTool():
                return self.call_tool(step, place)
            case model.Say():
                statement = Statement(place, render_text(step.text, scope))
                return None if past.said(statement) else statement
            case model.Decision():
                if holds(step.condition, scope):
                    return self.block(step.if_true, f"{place}.if_true.")
                return self.block(step.if_false, f"{place}.if_false.")
            case model.ForEach():
                return self.for_each(step, place)
            case model.SetVar():
                for name, template in step.values.items():
                    scope[name] = _build(template, scope)
                return None
            case model.Confirm():
                return self.confirm(step, place)
            case model.Choose():
                return self.choose(step, place)
            case model.Collect():
                return self.fill(
                    Slot(place, render_text(step.question, scope), step, default=render(step.default, scope))
                )
            case model.AskUser():
                return self.ask(Question(place, render_text(step.question, scope), step.var))
            case model.AskModel():
                return self.ask(ModelQuestion(place, render_text(step.question, scope), step.schema, step.var))
            case model.Verify() if place in self.this_pass.waived:
                return None
            case model.Verify():
                if not holds(step.condition, scope):
                    raise _RefusedError(self.reason(step.message) or f"this does not hold: {step.condition}")
                self.this_pass.verified[step.condition] = None
                return None
            case model.CallRoutine():
                return self.call_routine(step, place)
            case model.HandOver():
                return HandedOver(place, self.reason(step.reason))
            case _:
                assert_never(step)

    def call_tool(self, step: model.CallTool, place: str) -> Move | None:
        for routine in self.stack:
            if routine.tools is not None and step.tool not in routine.tools:
                raise _RefusedError(f'"{step.tool}" is not among the tools of "{routine.name}"')
        move = ToolMove(place, step.tool, render(step.arguments, self.scope), step.timeout, step.retries)
        outcome = self.this_pass.past.result(move)
        if outcome is None:
            return Calls((move,))
        if not outcome.failed:
            self.keep(step.output, outcome.value)
            return None
        if step.on_error is None:
            raise _RefusedError(f"{step.tool} failed: {outcome.value}")
        hidden = self.scope.get("error", _UNSET)
        self.scope["error"] = outcome.value
        ending = self.block(step.on_error, f"{place}.on_error.")
        self.restore("error", hidden)
        return ending

    def call_routine(self, step: model.CallRoutine, place: str) -> Move | None:
        routine = self.this_pass.routines.get(step.routine)
        if any(caller.name == step.routine for caller in self.stack):
            raise _RefusedError(f'"{step.routine}" calls itself')
        if routine is None:
            raise _RefusedError(f'there is no routine "{step.routine}"')
        if len(self.stack) > MAX_CALL_DEPTH:
            raise _RefusedError(f"routines call each other more than {MAX_CALL_DEPTH} deep")
        ending = self.this_pass.run((*self.stack, routine), _build(step.inputs, self.scope), place, step.line)
        if not isinstance(ending, dict):
            return ending
        self.keep(step.output, ending)
        return None

    def for_each(self, step: model.ForEach, place: str) -> Move | None:
        items = render(step.items, self.scope)
        if not isinstance(items, list):
            raise _RefusedError(f"for_each needs a list, not {describe(items)}")
        if len(items) > MAX_ROUNDS:
            raise _RefusedError(f"for_each takes at most {MAX_ROUNDS:,} items, not {len(items):,}")
        hidden = self.scope.get(step.var, _UNSET)
        outstanding: list[ToolMove] = []
        collected = []
        for number, item in enumerate(items, 1):
            self.scope[step.var] = item
            move = self.block(step.steps, f"{place}.round{number}.")
            if isinstance(move, Calls) and (outstanding or _rounds_are_independent(step)):
                outstanding += move.moves
            elif move:
                # Run one by one, the rounds before a failed one would have been made, and none after it.
                return Calls(tuple(outstanding)) if outstanding else move
            elif step.output and not outstanding:
                collected.append(render(step.collect, self.scope))
        if outstanding:
            return Calls(tuple(outstanding))
        self.restore(step.var, hidden)
        self.keep(step.output, _within_limits(collected))
        return None

    def choose(self, step: model.Choose, place: str) -> Move | None:
        options = render(step.among, self.scope)
        if not isinstance(options, list):
            raise _RefusedError(f"choose needs a list, not {describe(options)}")
        if len(options) > MAX_OPTIONS:
            raise _RefusedError(f"choose takes at most {MAX_OPTIONS} options, not {len(options):,}")
        if not options:
            return _giving_way(place, f'there is nothing to choose "{step.var}" from')
        labels = self.labels(step, options)
        text = render_text(step.question, self.scope)
        if len(labels) <= MAX_LISTED and not all(label.lower() in text.lower() for label in labels):
            text += "".join(f"\n{number}. {label}" for number, label in enumerate(labels, 1))
        default = render(step.default, self.scope)
        return self.fill(Slot(place, text, step, tuple(options), labels, default, self.excluded(step, options)))

    def labels(self, step: model.Choose, options: Sequence[Json]) -> tuple[str, ...]:
        """A label has one line, or a tool's text could pose as a further option."""
        template = step.label or f"${{{model.ITEM}}}"
        return tuple(" ".join(render_text(template, {**self.scope, model.ITEM: one}).split()) for one in options)

    def excluded(self, step: model.Choose, options: Sequence[Json]) -> tuple[str, ...]:
        unfiltered = (sole_expression(step.among) or "").partition(".filter(")
        try:
            every = evaluate(unfiltered[0], self.scope) if unfiltered[1] else []
            return self.labels(step, [one for one in every[:MAX_OPTIONS] if one not in options])
        except (ExpressionError, TypeError, KeyError):  # The filter may be there to leave out what has no label.
            return ()

    def fill(self, move: Slot) -> Move | None:
        outcome = self.this_pass.past.fill(move)
        if outcome is None:
            return move
        if outcome.failed:
            return _giving_way(move.place, outcome.value)
        self.scope[move.var] = outcome.value
        return None

    def confirm(self, step: model.Confirm, place: str) -> Move | None:
        values = tuple(evaluate(source, self.scope) for source in expressions(step.text) if names(source))
        read_back = ReadBack(place, render_text(step.text, self.scope), values)
        agreed = self.this_pass.past.consent(read_back)
        if agreed is None:
            return read_back
        return None if agreed else _giving_way(place, "the answer was not a plain yes")

    def ask(self, move: Question | ModelQuestion) -> Move | None:
        outcome = self.this_pass.past.answer(move)
        if outcome is None:
            return move
        if outcome.failed:
            raise _RefusedError(f"the question got no answer: {outcome.value}")
        if isinstance(move, ModelQuestion) and (fault := mismatch(outcome.value, move.schema)):
            raise _RefusedError(f"the model's answer does not fit the schema: {fault}")
        self.scope[move.var] = outcome.value
        return None

    def reason(self, template: str) -> str:
        """A text about why the routine stops. A fault in it must not hide the reason itself."""
        try:
            return render_text(template, self.scope)
        except ExpressionError:
            return template

    def keep(self, name: str | None, value: Json) -> None:
        if name:
            self.scope[name] = value

    def restore(self, name: str, value: Json) -> None:
        if value is _UNSET:
            self.scope.pop(name, None)
        else:
            self.scope[name] = value


def _giving_way(place: str, cause: str) -> HandedOver:
    return HandedOver(place, cause, cause=cause)


def _bind(routine: Routine, given: JsonObject) -> JsonObject:
    """The routine's inputs, with their defaults."""
    for name in given:
        if name not in routine.inputs:
            raise _RefusedError(f'"{routine.name}" has no input "{name}".{did_you_mean(name, routine.inputs)}')
    bound = {}
    for name, declared in routine.inputs.items():
        if declared.required and name not in given:
            raise _RefusedError(f'"{routine.name}" needs the input "{name}"')
        value: Json = given.get(name, declared.default)
        if value is None and not declared.required:
            value = declared.default
        elif not has_type(value, declared.type):
            raise _RefusedError(f'the input "{name}" must be {with_article(declared.type)}, not {describe(value)}')
        elif declared.type == "integer":
            value = int(value)
        bound[name] = value
    return bound


def _rounds_are_independent(loop: model.ForEach) -> bool:
    match loop.steps:
        case [model.CallTool(on_error=None) as call]:
            return call.output is None or call.output not in variables(call.arguments)
    return False


def _build(template: Json, scope: JsonObject) -> Json:
    """Render a value that later steps can build on. One that holds itself twice would double in each round."""
    value = render(template, scope)
    return value if isinstance(template, str) else _within_limits(value)


def _within_limits(value: Json) -> Json:
    try:
        check_size(value)
    except ValueError as error:
        raise _RefusedError(str(error)) from None
    return value
