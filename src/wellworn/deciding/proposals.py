"""What one routine would do in a situation, before its guards have had their say, or what stops it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from types import MappingProxyType

from wellworn.deciding.consultation import Consultation
from wellworn.deciding.dialogue import Dialogue
from wellworn.deciding.inputs import FoundInputs, find_inputs
from wellworn.deciding.matter import Matter, matter_of
from wellworn.deciding.model_read_backs import is_read_back
from wellworn.deciding.objections import objection_to_going_on, objection_to_starting
from wellworn.deciding.queries import Query
from wellworn.deciding.questions import Turn, questions_in
from wellworn.deciding.recent_features import deed_of
from wellworn.deciding.requests import slots_of
from wellworn.deciding.situation import Situation
from wellworn.deciding.transcript import Transcript
from wellworn.deciding.wishes import asks_anew
from wellworn.language import english
from wellworn.language.options import tokens
from wellworn.language.words import Text, text_of
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import index, spelled
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.guards import OPENING, START, Guarded, call_key
from wellworn.routines.interpreter import advance
from wellworn.routines.model import CONSENT, Confirm, Routine, When
from wellworn.routines.moves import Calls, Done, Failed, HandedOver, Move, Question, ReadBack, Slot, ToolMove
from wellworn.routines.templates import holds

MOST_CANDIDATES = 40
"""Of a loop's outstanding calls, those that are considered in one turn."""
_REQUESTS_SEARCHED = 12
_NO_ROUTINES: Mapping[str, Routine] = MappingProxyType({})


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    moves: tuple[ToolMove, ...]
    asks: Question | Slot | ReadBack | None
    may_write: bool
    """Whether it rests on a yes just given, or on a request that the routine accounts for in full."""
    chance: float
    """How sure the guards on its inputs were."""
    used: frozenset[str]
    """The identities of the calls that it takes into account."""
    matter: Matter
    dialogue: Dialogue
    said_more: bool = False
    """Whether the yes that it rests on came with a question or a further request."""
    agreed: bool = False
    """Whether the user's last message is a yes to its read-back."""
    inputs: JsonObject = field(default_factory=dict)
    shown: tuple[Json, ...] = ()
    """The values in the read-back that was agreed to."""

    @property
    def starts(self) -> bool:
        """Whether a job takes up a matter with this turn."""
        return self.dialogue.questions.leads and not self.dialogue.engaged and bool(self.moves or self.asks)

    @property
    def start_key(self) -> str:
        """The guard on that. A job has one of its own for starting with its read, or with a question if it writes."""
        if self.matter.writes and isinstance(self.asks, Slot) and OPENING in self.dialogue.guarded.guards:
            return OPENING
        return call_key(self.moves[0].tool) if self.moves and not self.matter.writes else START


class Nearness(IntEnum):
    FAR = 0
    """Nothing shows that the routine has to do with this turn."""
    CALLED_FOR = 1
    """The user's words or the last call are those that it waits for."""
    READY = 2
    """It had a turn to offer."""
    ENGAGED = 3
    """It has asked the user something in this matter."""


@dataclass(frozen=True, slots=True)
class Miss:
    """Why a routine does not take a turn."""

    nearness: Nearness
    reason: str
    """A short phrase that never quotes the conversation."""
    awaited: bool = False
    """Whether the user has just answered its question, so that no other routine should speak."""
    chance: float = 0.0
    """What its guard gave it."""
    query: Query | None = None
    """What the helper model would have to be asked first."""


def propose(guarded: Guarded, situation: Situation) -> Proposal | None:
    found = attempt(guarded, situation)
    return found if isinstance(found, Proposal) else None


def attempt(
    guarded: Guarded,
    situation: Situation,
    routines: Mapping[str, Routine] = _NO_ROUTINES,
    consultation: Consultation | None = None,
) -> Proposal | Miss:
    """The routine's next turn, or why this is not its moment or the turn is the model's."""
    routine, when = guarded.routine, guarded.routine.when
    if when is None:
        return Miss(Nearness.FAR, 'it has no "when", so it is only run')
    questions = questions_in(routine)
    waits = awaited_by(when, situation)
    triggered = bool(when.requests or when.mentions)
    if waits and not triggered and not (questions.leads and when.follows):
        return Miss(Nearness.FAR, waits)
    matter = matter_of(routine, questions, situation)
    dialogue = Dialogue(guarded, questions, matter.turns, situation, matter.deeds, consultation)
    trigger = _trigger(routine, when, situation, dialogue, matter) if triggered else (None, {})
    if trigger is None:
        return Miss(Nearness.FAR, "no message has the words that it starts on")
    start, slots = trigger
    near = _nearness(when, situation, dialogue, start)
    if waits := waits and awaited_by(when, situation, going_on=near == Nearness.ENGAGED):
        return Miss(near, waits)
    found = find_inputs(routine.inputs, guarded.guards, situation, slots, matter.goals)
    if isinstance(found, str):
        return Miss(near, f'the conversation gives no single value for "{found}"')
    if not _condition_holds(when, found.values):
        return Miss(near, "its condition does not hold")
    agreed = found.named if when.read_back and CONSENT in when.follows and CONSENT in situation.follows else None
    # A job finds its records wherever they stand, and a request that it accounts for in full is met afresh.
    since = None if questions.leads and not when.requests else start
    last = dialogue.last
    if questions.leads and last and isinstance(last.step, Confirm) and not last.agrees(dialogue.known):
        # An answer may restate any slot, so it is read with all that was chosen before it.
        turns = [one for one in matter.turns if one.at < last.at]
        earlier = Dialogue(guarded, questions, turns, situation, matter.deeds)
        shown = advance(routine, found.values, Transcript(situation, since, matter, earlier), routines)
        if isinstance(shown, ReadBack) and last.question.rstrip().endswith(shown.text.strip()):
            dialogue.agreed = last.at if last.agrees(earlier.known) else -1
    past = Transcript(situation, since, matter, dialogue, agreed)
    move = advance(routine, found.values, past, routines)
    objection = _objection(when, situation, past, matter, start, move)
    if objection and consultation and not dialogue.engaged and not consultation.started:
        consultation.pending = None  # No answer would make this its turn.
    if reason := objection or _ending(move, past):
        awaited = questions.leads and dialogue.last is not None and dialogue.last.step is not None
        return Miss(near if questions.leads or past.current else Nearness.FAR, reason, awaited and not situation.fresh)
    # Once a question has been asked, the request is no longer all that the user has said.
    may_write = past.consented or (bool(when.requests) and start == situation.last_request_at)
    return _proposal(move, past, found, matter, may_write=may_write)


def _nearness(when: When, situation: Situation, dialogue: Dialogue, start: int | None) -> Nearness:
    if dialogue.questions.leads and dialogue.engaged:
        return Nearness.ENGAGED
    asked_for = start == situation.last_request_at or (dialogue.questions.leads and start is not None)
    follows_a_call = not situation.follows.isdisjoint(set(when.follows) - {"user", CONSENT})
    return Nearness.CALLED_FOR if asked_for or follows_a_call else Nearness.FAR


def _proposal(move: Move, past: Transcript, found: FoundInputs, matter: Matter, *, may_write: bool) -> Proposal:
    asks = move if isinstance(move, Question | Slot | ReadBack) else None
    text = "\n\n".join([*past.unsaid, *([asks.text] if asks else [])])
    moves = move.moves[:MOST_CANDIDATES] if isinstance(move, Calls) else ()
    used = frozenset(found.used | past.used)
    return Proposal(
        text,
        moves,
        asks,
        may_write and bool(moves),
        found.chance,
        used,
        matter,
        past.dialogue,
        past.said_more,
        past.consented,
        found.values,
        past.shown,
    )


def _objection(
    when: When, situation: Situation, past: Transcript, matter: Matter, start: int | None, move: Move
) -> str:
    """Why the turn is not the routine's, whatever its next move."""
    dialogue = past.dialogue
    if not dialogue.questions.leads:
        return "" if past.current else "the user has said something that it did not ask for"
    if dialogue.engaged:
        return objection_to_going_on(dialogue, move)
    if isinstance(move, Calls | Slot) and any(one.call.name in matter.goals for one in situation.fresh):
        return "the call has been made already"
    if matter.writes and any(one.write for one in situation.fresh):
        return "a write has not been reported yet"
    if isinstance(move, Slot) and move.options and _is_going_through_a_list(situation):
        return "the model has not fetched all the records yet"
    replied_at = situation.replies[-1].at if situation.replies else -1
    if start is not None and not when.guarded and replied_at > _possible_from(when, start, situation):
        return "the model has taken the matter up"
    if when.requests and start == situation.last_request_at:
        return ""
    return objection_to_starting(dialogue, move) if matter.writes else ""


def _is_going_through_a_list(situation: Situation) -> bool:
    """Whether the last read took its value from a list of plain ids, others of which have not been read."""
    for exchange in situation.last_batch[-1:]:
        read = {value for one in situation.succeeded.get(exchange.call.name, ()) for value in index(one.call.arguments)}
        places = (place for value in index(exchange.call.arguments) for _, place in situation.places_of(value))
        if any(place.path[-1:] == ("*",) and not read.issuperset(map(spelled, place.peers)) for place in places):
            return True
    return False


def _possible_from(when: When, start: int, situation: Situation) -> int:
    """When a job could first have started, since a request often comes before the customer is known."""
    firsts = (
        min(situation.succeeded[tool][0].at for tool in some if tool in situation.succeeded) for some in when.after
    )
    return max([start, *firsts])


def _ending(move: Move, past: Transcript) -> str:
    """Why a move gives nothing to serve. A step's own message may quote the conversation, so only its place is told."""
    match move:
        case HandedOver():
            return move.cause or f"it hands over at step {move.place}"
        case Failed():
            return f"step {move.place} fails or does not hold" if move.place else "its inputs or outputs do not fit"
        case Done():
            return "" if past.unsaid else "it has nothing more to do"
    return "" if isinstance(move, Calls | Question | Slot | ReadBack) else "it has a question for the model"


def awaited_by(when: When, situation: Situation, *, going_on: bool = False) -> str:
    """What `when` demands that is not so, leaving aside requests and inputs. `follows` binds only a job's start."""
    if when.follows and situation.follows.isdisjoint(when.follows) and not going_on:
        return f"it only follows {' or '.join(when.follows)}"
    done = situation.succeeded.keys()
    if not done.isdisjoint(when.before):
        return f"it only comes before {' and '.join(when.before)}"
    if missing := next((some for some in when.after if done.isdisjoint(some)), None):
        return f"it waits for {' or '.join(missing)}"
    if (when.read_back or when.not_read_back) and not is_read_back(when, situation):
        return "the model's question is not the one that it waits for"
    return ""


def _trigger(
    routine: Routine, when: When, situation: Situation, dialogue: Dialogue, matter: Matter
) -> tuple[int, JsonObject] | None:
    """The latest message of the user that sets the routine off, and its slots. An answer to the routine never does."""
    # A request for a deed has been met by a write that does the like, whichever tool made it.
    deeds = {deed_of(goal) for goal in matter.goals} if dialogue.questions.leads and matter.writes else set()
    done = (one.at for one in situation.exchanges if one.at == matter.stale and deed_of(one.call.name) in deeds)
    met = max([matter.start, *done])
    answers = {turn.at for turn in matter.turns if turn.step}
    texts = {
        turn.at: [turn.text, turn.asked.sentences[-1]]
        for turn in matter.turns
        if when.guarded and turn.asked and _goes_along(turn, turn.asked, when, dialogue)
    }
    # Before it has fetched anything, the model can only say in its own words what the customer has asked for.
    for turn, reply in pairwise(matter.turns if when.guarded else ()):
        if turn.by_customer and reply.blind:
            texts.setdefault(turn.at, [turn.text]).extend(one for one in reply.text.sentences if not one.is_question)
    for request in reversed(situation.requests[-_REQUESTS_SEARCHED:]):
        if request.at in answers or request.at < met:
            continue
        if when.mentions and not any(
            _names(text, one, guarded=when.guarded)
            for text in texts.get(request.at, [request.text])
            for one in when.mentions
        ):
            continue
        if met >= 0 and when.mentions and request.at not in texts and not _asks_again(request.text, when.mentions):
            continue
        slots = slots_of(routine, request.text.raw) if when.requests else {}
        if slots is not None:
            return request.at, slots
    return None


def _names(text: Text, mention: str, *, guarded: bool) -> bool:
    """Where a guard has its say, only a denial that comes before the word counts: "Drop all that is not paid" asks."""
    phrase = text_of(mention)
    if not guarded or len(phrase.sequence) != 1 or not text.holds(phrase):
        return text.affirms(phrase)
    return any(one.word == phrase.sequence[0] and not one.denied for one in tokens(text.raw))


def _goes_along(turn: Turn, asked: Text, when: When, dialogue: Dialogue) -> bool:
    """Whether a customer takes up what the model has proposed. Where a guard has its say, that is as good as asking.

    They say yes to "Would you like to …?", or give a day on "When would you like to …?".
    """
    if turn.step or not asked.sentences:
        return False
    if not english.YES_WORDS.isdisjoint(turn.text.words[:2]):
        return True
    question = asked.sentences[-1]
    proposed = question.is_question and any(question.affirms(text_of(one)) for one in when.mentions)
    return proposed and dialogue.gives_a_value(turn)


def _asks_again(message: Text, mentions: tuple[str, ...]) -> bool:
    """Whether a message asks for a job that has been done. "Thanks for fixing it" and "the repair" only look back."""
    asking = (one for one in message.clauses if "for" not in one.words or english.THANKS.isdisjoint(one.words))
    return any(asks_anew(clause, text_of(one)) for clause in asking for one in mentions if clause.holds(text_of(one)))


def _condition_holds(when: When, inputs: JsonObject) -> bool:
    try:
        return not when.condition or holds(when.condition, {"inputs": inputs})
    except ExpressionError:
        return False
