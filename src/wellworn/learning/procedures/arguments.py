"""Where the arguments of a call come from: an earlier result, an answer, a constant, or an input."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from wellworn.learning.drafts import identifier
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.procedures.cursors import ENOUGH, MISSING, Cursor, best_of, same
from wellworn.learning.procedures.traces import Called, users
from wellworn.learning.procedures.wording import spoken, wordings
from wellworn.messages.model import Json
from wellworn.messages.results import spelled
from wellworn.routines.model import Input, InputType
from wellworn.routines.templates import escape
from wellworn.routines.values import type_of

Sample = tuple[Cursor, Json]


class UnexplainedError(Exception):
    """The traces do not do one job in one way."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The argument in which an input first shows: replay reads it there."""

    tool: str
    earlier_calls: int
    path: tuple[str, ...]

    def value_in(self, calls: Sequence[Called]) -> Json:
        found = [call for call in calls if call.tool == self.tool][self.earlier_calls :]
        value: Json = found[0].arguments if found else MISSING
        for key in self.path:
            value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
        return value


@dataclass
class Binder:
    """Binds the arguments of one routine, and gathers the inputs that this takes."""

    inputs: dict[str, Input] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)

    def bind(self, samples: Sequence[Sample], origin: Origin, *, may_be_input: bool = True) -> Json:
        """A template that gives nearly all of these values. Raises `UnexplainedError`."""
        enough = ENOUGH * len(samples)
        if origin.path:
            expression, count = best_of(
                [[one for one in at.facts if same(at.facts[one], value)] for at, value in samples]
            )
            constant, repeats = _commonest(samples)
            # A figure or a flag that never varies will equal some field by chance, where a name will not.
            if count >= enough and (count > repeats or (count == repeats and constant and isinstance(constant, str))):
                return f"${{{expression}}}"
            if repeats == len(samples):
                return _literal(constant)
        if all(isinstance(value, dict) for _, value in samples):
            keys, count = Counter(frozenset(value) for _, value in samples).most_common(1)[0]
            if count >= enough:
                alike = [(at, value) for at, value in samples if value.keys() == keys]
                return {
                    key: self.bind(
                        [(at, value[key]) for at, value in alike],
                        Origin(origin.tool, origin.earlier_calls, (*origin.path, key)),
                        may_be_input=may_be_input,
                    )
                    for key in alike[0][1]
                }
        if not origin.path:
            raise UnexplainedError(f"the calls of {origin.tool} have different arguments")
        if (template := _composed(samples)) is not None:
            return template
        if may_be_input and sum(at.trace.was_given(value) for at, value in samples) >= enough:
            return self._input(samples, origin)
        raise UnexplainedError(f"nothing explains {'.'.join(origin.path)} of {origin.tool}")

    def _input(self, samples: Sequence[Sample], origin: Origin) -> str:
        known = next((name for name, other in self.origins.items() if other == origin), None)
        name = known or identifier(origin.path[-1:], self.inputs)
        kinds = {type_of(value) for _, value in samples}
        kind = (
            "number" if kinds == {"integer", "number"} else "any" if len(kinds) > 1 or "null" in kinds else min(kinds)
        )
        self.inputs[name], self.origins[name] = Input(type=cast("InputType", kind)), origin
        for cursor, value in samples:
            cursor.give(name, value)
        return f"${{inputs.{name}}}"


def _commonest(samples: Sequence[Sample]) -> tuple[Json, int]:
    """The commonest value and its count, which is 0 unless several users share it."""
    spellings = [json.dumps(value, sort_keys=True) for _, value in samples]
    spelling, count = Counter(spellings).most_common(1)[0]
    sharing = users(at.trace for (at, _), one in zip(samples, spellings, strict=True) if one == spelling)
    return json.loads(spelling), count if sharing >= FEWEST_GROUPS else 0


def _literal(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _literal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_literal(inner) for inner in value]
    return escape(value) if isinstance(value, str) else value


def _composed(samples: Sequence[Sample]) -> Json:
    """A known value in another type or in a list of its own, or a text with known values in it."""
    enough, values = ENOUGH * len(samples), [value for _, value in samples]
    if all(isinstance(value, list) and len(value) == 1 for value in values):
        expression, count = best_of(
            [[one for one in at.facts if same(at.facts[one], value[0])] for at, value in samples]
        )
        return [f"${{{expression}}}"] if count >= enough else None
    if all(type(value) in (int, float) for value in values):
        expression, count = best_of(
            [[one for one in at.facts if at.facts[one] == spelled(value)] for at, value in samples]
        )
        return f"${{double({expression})}}" if count >= enough else None
    if not all(isinstance(value, str) for value in values):
        return None
    texts = [spoken(cursor, value) for cursor, value in samples]
    for template in (one for one in wordings(texts)[:1] if "${" in one):
        for spelling in (template, f"${{string({template[2:-1]})}}"):
            if sum(same(cursor.value_of(spelling), value) for cursor, value in samples) >= enough:
                return spelling
    return None
