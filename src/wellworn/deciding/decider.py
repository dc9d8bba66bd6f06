"""Whether a routine answers a model call, and with what.

All the reads that a routine is sure enough of go out in one turn, unless the request forbids parallel calls.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from jsonschema import Draft202012Validator
from referencing import Registry

from wellworn.deciding.consultation import BEYOND_DOUBT, Answers, Consultation, backed, no_answers
from wellworn.deciding.decision import Forwarded, Served, Unsure, Verdict
from wellworn.deciding.earlier import follows_closed_matters
from wellworn.deciding.features import Observer
from wellworn.deciding.objections import passed_over_a_question
from wellworn.deciding.open_matters import still_open
from wellworn.deciding.proposals import Miss, Nearness, Proposal, attempt
from wellworn.deciding.queries import Query, anything_open, really_agreed, which_job
from wellworn.deciding.readings import doubt_about_who, takes_a_rider
from wellworn.deciding.shown_values import unshown_choice
from wellworn.deciding.situation import Exchange, Situation
from wellworn.deciding.successes import unproven_write
from wellworn.deciding.suitability import sensitive_turn, unsuitable
from wellworn.language.words import LONGEST_TEXT
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, JsonObject, Limits, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.routines.guards import REPLY, Features, Guarded, call_key, input_key
from wellworn.routines.model import Routine, called_tools
from wellworn.routines.moves import ToolMove

MOST_TURNS_IN_A_ROW = 12
MOST_CALLS_IN_A_TURN = 20

_READ_FIRST = 0.6
_NEAR = 0.3
"""A routine whose guard gives it less than this has nothing to do with the turn, and is not named as its reason."""
_SPARE = 0.01
"""Seconds before the deadline from which no more is spent on explaining."""
_LONGEST_YES = 25
"""Words. A yes with more may hide a condition, which the helper is asked about."""
_MOST_QUERIES = 6
_NO_LIMITS = Limits()
_NONE_LIVE = "no routine is live"


class _RefusedError(Exception):
    """A routine had a turn to offer, and it may not be served."""

    def __init__(self, reason: str, chance: float = 1.0, *, final: bool = False) -> None:
        """A `final` refusal keeps other routines from answering too."""
        self.reason, self.chance, self.final = reason, chance, final


class Decider:
    """A set of routines, ready to answer. Deciding is pure, and safe from many threads.

    `idle` are routines that may not serve, each with its state. They only explain a turn that is forwarded.
    `topics` are the owner's phrases for what only the model may answer.
    """

    def __init__(
        self,
        routines: Sequence[Guarded],
        effects: Effects,
        idle: Sequence[tuple[Guarded, str]] = (),
        topics: Sequence[str] = (),
    ) -> None:
        self._topics = topics
        self._routines = [one for one in routines if one.routine.when and _has_its_guards(one)]
        self._idle = [(one, state) for one, state in idle if one.routine.when and _has_its_guards(one)]
        self._callable = {one.routine.name: one.routine for one in routines}
        self._effects = effects
        self._identifying = {tool for one in routines for tool in _identifies_with(one.routine)}

    def routine(self, name: str) -> Routine:
        return self._callable[name]

    def decide(
        self,
        conversation: Conversation,
        limits: Limits = _NO_LIMITS,
        *,
        deadline: float | None = None,
        answers: Answers = no_answers,
    ) -> Verdict:
        """`deadline` is the value of `time.monotonic()` from which the call is forwarded undecided.

        The verdict is `Unsure` if it hangs on a question that `answers` says has not been asked.
        """
        if not self._routines and not self._idle:
            return Forwarded(_NONE_LIVE)
        situation = Situation(conversation.messages, conversation.tools, self._effects)
        return self.decide_in(situation, limits, deadline=deadline, answers=answers)

    def decide_in(
        self,
        situation: Situation,
        limits: Limits = _NO_LIMITS,
        *,
        deadline: float | None = None,
        answers: Answers = no_answers,
    ) -> Verdict:
        if reason := _out_of_reach(situation) or sensitive_turn(situation.requests[-1:], self._topics):
            return Forwarded(reason)
        if any(len({one.result.text for one in situation.succeeded.get(tool, ())}) > 1 for tool in self._identifying):
            return Forwarded("a second person has been looked up")
        observer = Observer(situation)
        offers: list[Served] = []
        misses: list[tuple[Miss, str]] = []
        for guarded in self._routines:
            if deadline is not None and time.monotonic() > deadline:
                return Forwarded("deciding took too long")
            found = self.consider(guarded, situation, observer, limits, answers)
            if isinstance(found, Served):
                offers.append(found)
            else:
                misses.append((found, guarded.routine.name))
        if unsure := _question_first(offers, misses):
            return unsure
        if any(miss.awaited for miss, _ in misses):
            offers = [offer for offer in offers if offer.engaged]
        writes = [offer for offer in offers if offer.writes]
        if any(offer.calls != writes[0].calls for offer in writes):
            return Forwarded("two routines propose different writes")
        if offers:
            return max(writes or offers, key=_rank)
        for guarded, state in self._idle if all(miss.nearness < Nearness.ENGAGED for miss, _ in misses) else ():
            if deadline is not None and time.monotonic() > deadline - _SPARE:
                break
            if isinstance(found := self.consider(guarded, situation, observer, limits), Served):
                misses.append((Miss(Nearness.READY, f"it is {state}", chance=1 + found.chance), guarded.routine.name))
        miss, name = max(misses, key=lambda pair: (pair[0].nearness, pair[0].chance), default=(None, ""))
        if miss is None or miss.nearness == Nearness.FAR:
            return Forwarded("no routine fits" if self._routines else _NONE_LIVE)
        return Forwarded(f"{name}: {miss.reason}")

    def consider(
        self,
        guarded: Guarded,
        situation: Situation,
        observer: Observer,
        limits: Limits = _NO_LIMITS,
        answers: Answers = no_answers,
    ) -> Served | Miss:
        """What one routine would serve if it were alone, or what stops it."""
        if not _has_its_guards(guarded):
            return Miss(Nearness.FAR, 'it is "guarded" and lacks its guards')
        if guarded.aid is None:
            return self._offer(guarded, situation, observer, limits)
        consultation = Consultation(guarded.aid, situation, answers)
        found = self._offer(guarded, situation, observer, limits, consultation)
        if isinstance(found, Served) and consultation.put_off and not consultation.pending:
            consultation.started = True
            start, found = found.chance, self._offer(guarded, situation, observer, limits, consultation)
            found = replace(found, chance=min(start, found.chance))
        engaged = found.engaged if isinstance(found, Served) else found.nearness == Nearness.ENGAGED
        near = Nearness.ENGAGED if engaged else Nearness.READY
        if consultation.pending:
            return Miss(near, "it has a question for the helper", query=consultation.pending)
        if isinstance(found, Served) and guarded.aid.needed and consultation.silent and not engaged:
            return Miss(near, "it was proved with the helper, which gave no answer")
        return found

    def _offer(
        self,
        guarded: Guarded,
        situation: Situation,
        observer: Observer,
        limits: Limits,
        consultation: Consultation | None = None,
    ) -> Served | Miss:
        try:
            proposal = attempt(guarded, situation, self._callable, consultation)
        except TimeoutError:
            return Miss(Nearness.READY, "a pattern took too long")
        if isinstance(proposal, Miss):
            return proposal
        engaged = proposal.dialogue.questions.leads and proposal.dialogue.engaged
        try:
            chance = 1.0
            if proposal.starts and _is_guarded(guarded) and not (consultation and consultation.started):
                features = observer.for_guard(guarded.guards.get(proposal.start_key)).start(proposal)
                chance = _chance_of_start(guarded, proposal, features)
            served = (self._calls if proposal.moves else self._reply)(guarded, proposal, situation, observer, limits)
            if (served.text or served.writes) and (reason := self._unfit(guarded, proposal, situation, limits)):
                raise _RefusedError(reason)
            if consultation:
                self._heed(guarded, proposal, consultation, writes=served.writes)
        except _RefusedError as refusal:
            near = Nearness.READY if refusal.chance >= _NEAR else Nearness.FAR
            return Miss(
                Nearness.ENGAGED if engaged else near, refusal.reason, refusal.final and engaged, refusal.chance
            )
        leads_to = (
            proposal.matter.goals
            if proposal.matter.writes and proposal.asks and proposal.dialogue.questions.leads
            else ()
        )
        return replace(
            served, chance=min(chance, served.chance), asks=proposal.asks, leads_to=leads_to, engaged=engaged
        )

    def _heed(self, guarded: Guarded, proposal: Proposal, consultation: Consultation, *, writes: bool) -> None:
        """Refuse a turn that the helper speaks against, or a write that rests on its word alone."""
        situation = consultation.situation
        if writes and (reason := unshown_choice(guarded, proposal, consultation, self._callable)):
            raise _RefusedError(reason, final=True)
        wordy = proposal.said_more or len(situation.requests[-1].text.words) > _LONGEST_YES
        if writes and proposal.agreed and wordy and consultation.aid.reading:
            consultation.doubt(lambda: (really_agreed(situation), {0}), "does not take this for a yes", without=True)
        if reason := consultation.objection():
            raise _RefusedError(reason, final=True)

    def _unfit(self, guarded: Guarded, proposal: Proposal, situation: Situation, limits: Limits) -> str:
        """Why a turn that speaks or writes is not served, however sure the guards are."""

        def is_write(one: Exchange) -> bool:
            return self._is_write(guarded, situation, one.call.name, one.call.arguments)

        goals = proposal.matter.goals if proposal.asks and proposal.matter.writes else ()
        if goals and limits.tools is not None and limits.tools.isdisjoint(goals):
            return f"{goals[0]} is not on offer"
        return (
            sensitive_turn(situation.requests, self._topics)
            or unsuitable(proposal.text, guarded, situation, asks=proposal.dialogue.engaged or bool(proposal.asks))
            or unproven_write(guarded, proposal, situation, self._callable, is_write)
        )

    def _is_write(self, guarded: Guarded, situation: Situation, name: str, arguments: JsonObject) -> bool:
        return self._effects.of(situation.tool(name), arguments, (guarded.routine.tools or {}).get(name)) == "write"

    def _overlooks_a_write(self, guarded: Guarded, proposal: Proposal, situation: Situation, since: int) -> bool:
        """Whether someone else has written since then, so that the routine's picture may be out of date."""
        others = (one.call for one in situation.exchanges if one.at >= since and one.identity not in proposal.used)
        return any(self._is_write(guarded, situation, call.name, call.arguments) for call in others)

    def _reply(
        self, guarded: Guarded, proposal: Proposal, situation: Situation, observer: Observer, limits: Limits
    ) -> Served:
        leading = proposal.dialogue.questions.leads
        chance = 1.0
        if _is_guarded(guarded) and not (leading and proposal.asks):
            chance = _chance_of_reply(guarded, proposal, observer.for_guard(guarded.guards.get(REPLY)).reply)
        if not limits.text:
            raise _RefusedError("the request demands a tool call or structured output")
        if not proposal.text.strip():
            raise _RefusedError("its reply is empty")
        if situation.replies and situation.replies[-1].text.raw.strip() == proposal.text.strip():
            raise _RefusedError("it would repeat the last reply")
        # A job fetches again what a write may have changed, so only a write that nobody has told of stops it.
        read = () if leading else (situation.made[identity].at for identity in proposal.used)
        if self._overlooks_a_write(guarded, proposal, situation, min([situation.last_request_at, *read])):
            raise _RefusedError("its reply would not take account of a write")
        if not proposal.asks and (reason := doubt_about_who(guarded.routine, proposal, situation)):
            raise _RefusedError(reason)
        if not proposal.asks and (reason := burying(guarded.routine, proposal, situation)):
            raise _RefusedError(reason, final=leading)
        return Served(guarded.routine.name, proposal.text, chance=chance)

    def _calls(
        self, guarded: Guarded, proposal: Proposal, situation: Situation, observer: Observer, limits: Limits
    ) -> Served:
        offered = {tool.name: tool for tool in situation.tools if limits.tools is None or tool.name in limits.tools}
        allowed: dict[str, tuple[float, str, JsonObject]] = {}
        writes, withheld = False, _RefusedError("it has no call to make", 0.0)
        for move in proposal.moves:
            if move.tool not in offered:
                raise _RefusedError(f"{move.tool} is not on offer")
            write = self._is_write(guarded, situation, move.tool, move.arguments)
            self._check_call(guarded, proposal, situation, move, write=write)
            writes |= write
            chance = 1.0
            if _is_guarded(guarded) and not proposal.dialogue.questions.leads:
                guard = guarded.guards.get(call_key(move.tool))
                features = observer.for_guard(guard).call(move.tool, move.arguments, proposal.chance)
                try:
                    chance = _chance(
                        guarded, call_key(move.tool), features, f"withheld the {'write' if write else 'call'}"
                    )
                except _RefusedError as refusal:
                    if write:
                        raise
                    withheld = max(withheld, refusal, key=lambda one: one.chance)
                    continue
            allowed.setdefault(call_identity(move.tool, move.arguments), (chance, move.tool, move.arguments))
        if not allowed:
            raise withheld
        # Reads go out together. One that waited for the others would meet a state that the agent was seldom in.
        batch = list(allowed.values())
        if not limits.parallel and not writes:
            batch = [max(batch, key=lambda one: one[0])]
        batch = batch[: MOST_CALLS_IN_A_TURN if limits.parallel else 1]
        if not all(_fits(offered[tool], arguments) for _, tool, arguments in batch):
            raise _RefusedError("its arguments do not fit the tool's schema")
        calls = tuple((tool, arguments) for _, tool, arguments in batch)
        chances = tuple(chance for chance, _, _ in batch)
        return Served(guarded.routine.name, proposal.text, calls, writes, min(chances), chances)

    def _check_call(
        self, guarded: Guarded, proposal: Proposal, situation: Situation, move: ToolMove, *, write: bool
    ) -> None:
        """Refuse a call that no guard could allow."""
        if (earlier := situation.made.get(call_identity(move.tool, move.arguments))) and (write or earlier.failed):
            raise _RefusedError("it would repeat a write or a failed call")
        on_request = guarded.routine.when is not None and bool(guarded.routine.when.requests)
        if (write or on_request) and (reason := doubt_about_who(guarded.routine, proposal, situation, move.arguments)):
            raise _RefusedError(reason)
        if not write:
            return
        if (guarded.routine.tools or {}).get(move.tool) == "read":
            raise _RefusedError(f"it takes {move.tool} for a read, and this call is a write")
        if not proposal.may_write:
            raise _RefusedError("the write is not confirmed")
        if self._overlooks_a_write(guarded, proposal, situation, situation.last_request_at):
            raise _RefusedError("the model has already written")
        if proposal.agreed:
            return
        if not follows_closed_matters(situation, list(self._callable.values())):
            raise _RefusedError("something earlier in the conversation may change what the request means")
        if takes_a_rider(guarded.routine, proposal, situation, move.arguments):
            raise _RefusedError("it is not clear where a name or text in the request ends")


def consulted(decide: Callable[[Answers], Verdict], known: Answers, ask: Callable[[Query], str]) -> Verdict:
    """Decide, and for as long as that gives a question, `ask` it and decide again. The verdict is never `Unsure`."""
    given: dict[Query, str] = {}

    def answers(query: Query) -> str | None:
        answer = given[query] if query in given else known(query)
        return "" if answer is None and len(given) >= _MOST_QUERIES else answer

    while isinstance(verdict := decide(answers), Unsure):
        given[verdict.query] = ask(verdict.query)
    return verdict


def _question_first(offers: Sequence[Served], misses: Sequence[tuple[Miss, str]]) -> Unsure | None:
    """A routine's question for the helper, unless the turn is settled whatever the answer."""
    settled = any(miss.awaited for miss, _ in misses) or any(any(_rank(one)[:2]) for one in offers)
    for miss, name in sorted(misses, key=lambda pair: -pair[0].nearness):
        if miss.query and (miss.nearness == Nearness.ENGAGED or not settled):
            return Unsure(f"{name}: {miss.reason}", miss.query)
    return None


def _rank(offer: Served) -> tuple[bool, bool, float]:
    """A job that is under way goes on. Before one starts, a likely read is made, since it may settle a slot."""
    # Several reads are as likely as the likeliest, unless the doubt is about the job that makes them.
    chance = max(offer.chances) if offer.calls and offer.chance == min(offer.chances) else offer.chance
    return offer.engaged, bool(offer.calls) and chance >= _READ_FIRST, chance


def burying(routine: Routine, proposal: Proposal, situation: Situation) -> str:
    """What a routine's last word would leave unanswered, or nothing."""
    dialogue = proposal.dialogue
    if proposal.said_more or (dialogue.questions.leads and passed_over_a_question(dialogue)):
        return "the user has asked something else as well"
    if not any(one.write for one in situation.fresh):
        return ""
    if routine.when and routine.when.requests and len(situation.requests) == 1:
        return ""  # The one request is accounted for in full.
    return still_open(situation, answered=dialogue.engaged or bool(routine.when and routine.when.requests))


def _identifies_with(routine: Routine) -> set[str]:
    """A tool that a routine calls on the user's word, and never once it has succeeded, says who the user is."""
    on_their_word = any(wanted.source == "user" and wanted.type != "list" for wanted in routine.inputs.values())
    return set(called_tools(routine)).intersection(routine.when.before) if routine.when and on_their_word else set()


def _is_guarded(guarded: Guarded) -> bool:
    return guarded.routine.when is not None and guarded.routine.when.guarded


def _has_its_guards(guarded: Guarded) -> bool:
    chosen = (input_key(name) for name, wanted in guarded.routine.inputs.items() if wanted.source == "user")
    return not _is_guarded(guarded) or (bool(guarded.guards) and all(key in guarded.guards for key in chosen))


def _chance(guarded: Guarded, key: str, features: Features, otherwise: str) -> float:
    """The guard's estimate, if it lets the step through. A step that lacks its guard is withheld."""
    guard = guarded.guards.get(key)
    chance = guard.chance(features) if guard else 0.0
    if guard is None or chance < guard.threshold:
        raise _RefusedError(f"its guard {otherwise}", chance)
    return chance


def _chance_of_start(guarded: Guarded, proposal: Proposal, features: Features) -> float:
    key, matter, consultation = proposal.start_key, proposal.matter, proposal.dialogue.consultation
    unsure = "is not sure that this job is wanted"
    if consultation is None or key not in consultation.aid.thresholds:
        return _chance(guarded, key, features, unsure)
    ask = partial(which_job, consultation.situation, matter.goals, writes=matter.writes)
    return _backed_chance(guarded, key, features, unsure, consultation, ask, "says that this job is not wanted")


def _chance_of_reply(guarded: Guarded, proposal: Proposal, features: Features) -> float:
    consultation, withheld = proposal.dialogue.consultation, "withheld the reply"
    reports = consultation and not proposal.asks and any(one.write for one in consultation.situation.fresh)
    if consultation is None or not reports or REPLY not in consultation.aid.thresholds:
        return _chance(guarded, REPLY, features, withheld)

    def ask() -> tuple[Query, set[int]]:
        return anything_open(consultation.situation), {0}

    return _backed_chance(guarded, REPLY, features, withheld, consultation, ask, "says that something else is open")


def _backed_chance(
    guarded: Guarded,
    key: str,
    features: Features,
    otherwise: str,
    consultation: Consultation,
    ask: Callable[[], tuple[Query, set[int]]],
    veto: str,
) -> float:
    """The same for a guard that the helper backs, supposing that it will agree."""
    guard, aid = guarded.guards.get(key), consultation.aid
    chance = guard.chance(features) if guard else 0.0
    if guard is None or backed(chance) < aid.thresholds[key]:
        raise _RefusedError(f"its guard {otherwise}", chance)
    unproved = aid.needed and key != REPLY  # Its start did not pass on this guard's word, however sure that was.
    if chance < BEYOND_DOUBT or unproved:
        consultation.doubt(ask, veto, without=chance >= guard.threshold and not unproved)
    return backed(chance)


def _out_of_reach(situation: Situation) -> str | None:
    """Why no routine may answer, whatever it would propose."""
    if not isinstance(situation.last_message, User | Result):
        return "the last message is neither the user's nor a result"
    if not situation.requests:
        return "the user's request is not in the transcript"
    if situation.unanswered:
        return "a call has no result"
    recent = situation.messages[situation.last_request_at :]
    if any(isinstance(message, User | Result) and message.media for message in recent):
        return "the last turn has an image, a sound or a file"
    if isinstance(recent[0], User) and len(recent[0].text) > LONGEST_TEXT:
        return "the user's message is too long"
    turns = [message for message in recent if isinstance(message, Assistant)][-MOST_TURNS_IN_A_ROW:]
    if len(turns) == MOST_TURNS_IN_A_ROW and all(turn.served for turn in turns):
        return "too many turns were served in a row"
    return None


def _fits(tool: Tool, arguments: JsonObject) -> bool:
    known = tool.parameters.get("properties")
    if isinstance(known, dict) and not tool.parameters.get("additionalProperties") and arguments.keys() - known.keys():
        return False
    try:
        # An empty registry keeps a `$ref` from being fetched.
        return Draft202012Validator(tool.parameters, registry=Registry()).is_valid(arguments)
    except Exception:  # The schema is the application's, and may be broken in any way.
        return False
