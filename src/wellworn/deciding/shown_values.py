"""Nothing that the helper model chose reaches a write, unless the customer has said yes to it."""

import json
from collections.abc import Iterator, Mapping

from wellworn.deciding.consultation import Consultation, Taken
from wellworn.deciding.proposals import Proposal, attempt
from wellworn.messages.model import Json
from wellworn.messages.results import index, spelled
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Choose, Confirm, ForEach, Routine, SetVar
from wellworn.routines.templates import variables

_MOST_TRIALS = 100
_UNSHOWN = "the helper chose a value that no read-back shows"


def unshown_choice(
    guarded: Guarded, proposal: Proposal, consultation: Consultation, routines: Mapping[str, Routine]
) -> str:
    """Why a write may not rest on the helper's answers, or nothing.

    The read-back must show them. It is also tried whether another answer would make another write on the same yes.
    """
    if not consultation.taken:
        return ""
    last = proposal.dialogue.last
    if not proposal.agreed or last is None or not isinstance(last.step, Confirm):
        return _UNSHOWN
    trials = []
    for place, taken in consultation.taken.items():
        if taken.query.kind == "step":
            listed = list(_listed(taken.query.schema))
            value, shown = json.loads(taken.answer), index(list(proposal.shown))
            if not all(isinstance(one, bool) or one in listed or spelled(one) in shown for one in _leaves(value)):
                return _UNSHOWN
            trials += [{place: json.dumps(other)} for other in _variations(value, listed)]
        elif _reached_by(taken.var, guarded.routine).isdisjoint(variables(last.step.text)):
            return _UNSHOWN
        else:
            trials += [{place: other} for other in _other_picks(taken)]
    if len(trials) > _MOST_TRIALS:
        return _UNSHOWN
    others = (attempt(guarded, consultation.situation, routines, consultation.again(one)) for one in trials)
    differs = (isinstance(one, Proposal) and one.may_write and one.moves != proposal.moves for one in others)
    return _UNSHOWN if any(differs) else ""


def _reached_by(var: str, routine: Routine) -> set[str]:
    """A variable, and all that are worked out from it."""
    names = {var}
    for step in routine.every_step:
        if isinstance(step, SetVar):
            names.update([name for name, template in step.values.items() if names & variables(template)])
        elif isinstance(step, Choose) and names & variables(step.among):
            names.add(step.var)
    loops = (one for one in routine.every_step if isinstance(one, ForEach))
    return names | {one.output for one in loops if one.output and names & variables([one.items, one.collect])}


def _other_picks(taken: Taken) -> Iterator[str]:
    """With one choice swapped for another and, where several may be chosen, with one more or one fewer."""
    picked = set(taken.query.picked(taken.answer))
    for at in range(len(taken.query.choices) - 1):
        others = [] if at in picked else [picked - {min(picked)} | {at}]
        others += [picked ^ {at}] if taken.query.several else []
        yield from (",".join(str(one + 1) for one in sorted(other)) for other in others if other)


def _listed(schema: Json) -> Iterator[Json]:
    """The values of every `enum` in a schema."""
    if isinstance(schema, dict) and isinstance(schema.get("enum"), list):
        yield from schema["enum"]
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _listed(inner)


def _leaves(value: Json) -> Iterator[Json]:
    """With the keys of an object left out, and an empty list or object counted as a value."""
    if isinstance(value, dict | list) and value:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    else:
        yield value


def _variations(value: Json, listed: list[Json]) -> Iterator[Json]:
    """The value with one of its parts changed or left out."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: other} for other in _variations(inner, listed))
            rest = {name: one for name, one in value.items() if name != key}
            yield from (rest, rest | {f"{key}x": inner})
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in _variations(inner, listed))
            yield [*value[:at], *value[at + 1 :]]
    elif isinstance(value, bool):
        yield not value
    else:
        yield value + 1 if isinstance(value, int | float) else f"{value}x"
        yield from (one for one in listed if one != value and value in listed)
