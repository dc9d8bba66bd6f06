"""A routine without branches, from conversations that make the same calls with arguments found the same way."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wellworn.learning.details import holds_any
from wellworn.learning.drafts import access, identifier, spaced, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS, Episode, unproven_details
from wellworn.learning.origins import PROMPT, USER, Use, uses_of
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import follow
from wellworn.routines.model import CallTool, Confirm, Input, InputType, Routine, Step
from wellworn.routines.templates import escape, literal
from wellworn.skills.drafting import was_asked

Calls: TypeAlias = Sequence[Use]
"""The successful calls of one conversation, in order."""

_TYPES: dict[type, InputType] = {str: "string", int: "number", float: "number"}


class _VariesError(Exception):
    """An argument that no one rule explains, so that the job still takes judgement."""


def usual_sequence(episodes: Sequence[Episode]) -> tuple[Routine, int] | None:
    """The commonest sequence as a routine that has no name yet, and how many of the conversations it fits."""
    made = ([use for moment in episode.moments for use in uses_of(moment)] for episode in episodes)
    alike = _commonest([[use for use in calls if not use.exchange.failed] for calls in made])
    if len({calls[0].group for calls in alike}) < FEWEST_GROUPS:
        return None
    try:
        routine = _Builder(alike).routine()
    except _VariesError:
        return None
    return None if holds_any(routine, unproven_details(episodes).identifying) else (routine, len(alike))


def _commonest(conversations: Sequence[Calls]) -> list[Calls]:
    by_shape: dict[object, list[Calls]] = defaultdict(list)
    for calls in filter(None, conversations):
        by_shape[tuple((use.tool, *sorted(use.origins)) for use in calls)].append(calls)
    return max(by_shape.values(), key=len, default=[])


@dataclass
class _Builder:
    alike: Sequence[Calls]
    inputs: dict[str, Input] = field(default_factory=dict)
    given: dict[str, list[Json]] = field(default_factory=dict)
    """Each input's value in each conversation."""
    outputs: list[str] = field(default_factory=list)

    def routine(self) -> Routine:
        steps: list[Step] = []
        for same in zip(*self.alike, strict=True):
            tool = same[0].tool
            arguments = {argument: self._bind(argument, same) for argument in same[0].origins}
            if any(use.moment.episode.is_write(use.exchange.call) and was_asked(use) for use in same):
                steps.append(Confirm(_read_back(tool, arguments)))
            self.outputs.append(identifier(subject_of(tool), self.outputs))
            steps.append(CallTool(tool, arguments, self.outputs[-1]))
        last = self.outputs[-1]
        return Routine("", tuple(steps), inputs=self.inputs, outputs={last: f"${{{last}}}"})

    def _bind(self, argument: str, same: Sequence[Use]) -> Json:
        values = [use.value(argument) for use in same]
        origins = sorted(frozenset.intersection(*(use.origins[argument] for use in same)))
        for at, output in reversed(list(enumerate(self.outputs))):
            earlier = [calls[at] for calls in self.alike]
            for origin in (one for one in origins if (one.source, one.tool) == ("result", earlier[0].tool)):
                found = [follow(use.exchange.value, ".".join(origin.path)) for use in earlier]
                if "*" not in origin.path and found == [[value] for value in values]:
                    return f"${{{access(output, origin.path)}}}"
        for origin in origins:
            if origin.source == "constant":
                return literal(json.loads(origin.constant))
        name = next((name for name, given in self.given.items() if given == values), None)
        if name is None:
            kinds = {_TYPES.get(type(value), "any") for value in values}
            if len(kinds) > 1 or not all(use.origins[argument] & {USER, PROMPT} for use in same):
                raise _VariesError
            name = identifier([argument], self.inputs)
            self.inputs[name] = Input("integer" if all(type(value) is int for value in values) else kinds.pop())
            self.given[name] = values
        return f"${{inputs.{name}}}"


def _read_back(tool: str, arguments: JsonObject) -> str:
    terms = ", ".join(
        f"{escape(spaced(name))} {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in arguments.items()
    )
    return f"Shall I {escape(spaced(tool))}{f' ({terms})' if terms else ''}?"
