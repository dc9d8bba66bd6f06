"""What one routine would do in a situation, before its guards have had their say."""

from collections.abc import Mapping
from dataclasses import dataclass

from wellworn.deciding.inputs import find_inputs
from wellworn.deciding.requests import slots_of
from wellworn.deciding.situation import Situation
from wellworn.deciding.transcript import Transcript
from wellworn.language.consent import asks_only_for, terms_of
from wellworn.language.words import text_of
from wellworn.messages.model import JsonObject
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.guards import Guarded
from wellworn.routines.interpreter import advance
from wellworn.routines.model import CONSENT, Routine, When
from wellworn.routines.moves import Calls, Done, Question, ReadBack, ToolMove
from wellworn.routines.templates import holds

MOST_CANDIDATES = 40
"""Of a loop's outstanding calls, those that are considered in one turn."""
_REQUESTS_SEARCHED = 12


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    moves: tuple[ToolMove, ...]
    may_write: bool
    """Whether it rests on a plain yes just given, or on a request that the routine accounts for in full."""
    chance: float
    """How sure the guards on its inputs were."""
    used: frozenset[str]
    """The identities of the calls that it takes into account."""


def propose(guarded: Guarded, situation: Situation, routines: Mapping[str, Routine] | None = None) -> Proposal | None:
    """The routine's next turn, or None if this is not its moment or the turn is the model's."""
    routine = guarded.routine
    when = routine.when
    if when is None or not is_moment(when, situation):
        return None
    start: int | None = None
    slots: JsonObject = {}
    if when.requests or when.mentions:
        if (trigger := _trigger(routine, when, situation)) is None:
            return None
        start, slots = trigger
    found = find_inputs(routine.inputs, guarded.guards, situation, slots)
    if found is None or not _condition_holds(when, found.values):
        return None
    agreed = found.named if when.read_back and CONSENT in when.follows and CONSENT in situation.follows else None
    past = Transcript(situation, start, agreed)
    move = advance(routine, found.values, past, routines or {})
    if not past.current:
        return None
    # Once a question has been asked, the request is no longer all that the user has said.
    may_write = past.consented or (bool(when.requests) and start == situation.last_request_at)
    used = frozenset(found.used | past.used)
    match move:
        case Calls():
            return Proposal("\n\n".join(past.unsaid), move.moves[:MOST_CANDIDATES], may_write, found.chance, used)
        case Question() | ReadBack():
            return Proposal("\n\n".join([*past.unsaid, move.text]), (), False, found.chance, used)
        case Done() if past.unsaid:
            return Proposal("\n\n".join(past.unsaid), (), False, found.chance, used)
    return None


def is_moment(when: When, situation: Situation) -> bool:
    """Whether what has happened so far is as `when` demands, leaving aside requests and inputs."""
    if when.follows and situation.follows.isdisjoint(when.follows):
        return False
    done = situation.succeeded.keys()
    if not done.isdisjoint(when.before) or any(done.isdisjoint(alternatives) for alternatives in when.after):
        return False
    return not (when.read_back or when.not_read_back) or _is_read_back(when, situation)


def _is_read_back(when: When, situation: Situation) -> bool:
    if situation.read_back is None:
        return False
    reply = situation.read_back.text
    if any(reply.holds(text_of(phrase)) for phrase in when.not_read_back):
        return False
    if not when.read_back:
        return True
    deed = text_of(when.read_back[0])
    if not all(reply.affirms(text_of(phrase)) for phrase in when.read_back) or not asks_only_for(reply, deed):
        return False
    usual = text_of(" ".join((*when.read_back, *when.read_back_only))).stems
    return not when.read_back_only or terms_of(reply).keys() <= usual | situation.returned


def _trigger(routine: Routine, when: When, situation: Situation) -> tuple[int, JsonObject] | None:
    """The latest message of the user that sets the routine off, and its slots."""
    for request in reversed(situation.requests[-_REQUESTS_SEARCHED:]):
        if when.mentions and not any(request.text.affirms(text_of(phrase)) for phrase in when.mentions):
            continue
        slots = slots_of(routine, request.text.raw) if when.requests else {}
        if slots is not None:
            return request.at, slots
    return None


def _condition_holds(when: When, inputs: JsonObject) -> bool:
    try:
        return not when.condition or holds(when.condition, {"inputs": inputs})
    except ExpressionError:
        return False
