"""Whether a routine answers a model call, and with what."""

import time
from collections.abc import Sequence

from jsonschema import Draft202012Validator
from referencing import Registry

from wellworn.deciding.decision import Forwarded, Served, Verdict
from wellworn.deciding.features import Observer
from wellworn.deciding.proposals import Proposal, propose
from wellworn.deciding.situation import Situation
from wellworn.language.words import LONGEST_TEXT
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, JsonObject, Limits, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.routines.guards import REPLY, Features, Guarded, call_key, input_key
from wellworn.routines.model import Routine, called_tools

MOST_TURNS_IN_A_ROW = 12
MOST_CALLS_IN_A_TURN = 20
SURE = 0.9
"""Reads at least this likely go out together. A less likely one waits for their results, which may make it needless."""

_NO_LIMITS = Limits()


class _RefusedError(Exception):
    """A routine had a turn to offer, and it may not be served. The text is the reason."""


class Decider:
    """A set of routines, ready to answer. Deciding is pure, and safe from many threads."""

    def __init__(self, routines: Sequence[Guarded], effects: Effects) -> None:
        self._routines = [one for one in routines if one.routine.when and _has_its_guards(one)]
        self._callable = {one.routine.name: one.routine for one in routines}
        self._effects = effects
        self._identifying = {tool for one in routines for tool in _identifies_with(one.routine)}

    def decide(
        self, conversation: Conversation, limits: Limits = _NO_LIMITS, *, deadline: float | None = None
    ) -> Verdict:
        """`deadline` is the value of `time.monotonic()` from which the call is forwarded undecided."""
        if not self._routines:
            return Forwarded("no routine is live")
        return self.decide_in(Situation(conversation.messages, conversation.tools), limits, deadline=deadline)

    def decide_in(self, situation: Situation, limits: Limits = _NO_LIMITS, *, deadline: float | None = None) -> Verdict:
        if reason := _out_of_reach(situation):
            return Forwarded(reason)
        if any(len({one.result.text for one in situation.succeeded.get(tool, ())}) > 1 for tool in self._identifying):
            return Forwarded("a second person has been looked up")
        observer = Observer(situation)
        offers: list[Served] = []
        reason = "no routine fits"
        for guarded in self._routines:
            if deadline is not None and time.monotonic() > deadline:
                return Forwarded("deciding took too long")
            try:
                if proposal := propose(guarded, situation, self._callable):
                    offer = self._calls if proposal.moves else self._reply
                    offers.append(offer(guarded, proposal, situation, observer, limits))
            except _RefusedError as refusal:
                reason = f"{guarded.routine.name}: {refusal}"
            except TimeoutError:
                reason = f"{guarded.routine.name}: a pattern took too long"
        writes = [offer for offer in offers if offer.writes]
        if any(offer.calls != writes[0].calls for offer in writes):
            return Forwarded("two routines propose different writes")
        return max(writes or offers, key=lambda offer: offer.chance) if offers else Forwarded(reason)

    def _is_write(self, guarded: Guarded, situation: Situation, name: str, arguments: JsonObject) -> bool:
        tool = next((tool for tool in situation.tools if tool.name == name), Tool(name))
        return self._effects.of(tool, arguments, (guarded.routine.tools or {}).get(name)) == "write"

    def _overlooks_a_write(self, guarded: Guarded, proposal: Proposal, situation: Situation, since: int) -> bool:
        """Whether someone else has written since then, so that the routine's picture may be out of date."""
        others = (one.call for one in situation.exchanges if one.at >= since and one.identity not in proposal.used)
        return any(self._is_write(guarded, situation, call.name, call.arguments) for call in others)

    def _reply(
        self, guarded: Guarded, proposal: Proposal, situation: Situation, observer: Observer, limits: Limits
    ) -> Served:
        if not limits.text:
            raise _RefusedError("the request demands a tool call")
        if not proposal.text.strip():
            raise _RefusedError("its reply is empty")
        if situation.replies and situation.replies[-1].text.raw.strip() == proposal.text.strip():
            raise _RefusedError("it would repeat the last reply")
        oldest = min((situation.made[identity].at for identity in proposal.used), default=len(situation.messages))
        if self._overlooks_a_write(guarded, proposal, situation, min(oldest, situation.last_request_at)):
            raise _RefusedError("its reply would not take account of a write")
        chance = _chance(guarded, REPLY, observer.reply) if _is_guarded(guarded) else 1.0
        if chance is None:
            raise _RefusedError("its guard withheld the reply")
        return Served(guarded.routine.name, proposal.text, chance=chance)

    def _calls(
        self, guarded: Guarded, proposal: Proposal, situation: Situation, observer: Observer, limits: Limits
    ) -> Served:
        offered = {tool.name: tool for tool in situation.tools if limits.tools is None or tool.name in limits.tools}
        allowed: dict[str, tuple[float, str, JsonObject]] = {}
        writes = False
        for move in proposal.moves:
            if move.tool not in offered:
                raise _RefusedError(f"{move.tool} is not on offer")
            identity = call_identity(move.tool, move.arguments)
            write = self._is_write(guarded, situation, move.tool, move.arguments)
            if (earlier := situation.made.get(identity)) and (write or earlier.failed):
                raise _RefusedError("it would repeat a write or a failed call")
            if write and (guarded.routine.tools or {}).get(move.tool) == "read":
                raise _RefusedError(f"it takes {move.tool} for a read, and this call is a write")
            if write and not proposal.may_write:
                raise _RefusedError("the write is not confirmed")
            if write and self._overlooks_a_write(guarded, proposal, situation, situation.last_request_at):
                raise _RefusedError("the model has already written")
            writes |= write
            chance: float | None = 1.0
            if _is_guarded(guarded):
                chance = _chance(
                    guarded, call_key(move.tool), observer.call(move.tool, move.arguments, proposal.chance)
                )
            if chance is not None:
                allowed.setdefault(identity, (chance, move.tool, move.arguments))
            elif write:
                raise _RefusedError("its guard withheld the write")
        if not allowed:
            raise _RefusedError("its guard withheld the call")
        batch = list(allowed.values())
        if not writes:
            batch = [one for one in batch if one[0] >= SURE] or [max(batch, key=lambda one: one[0])]
        batch = batch[: MOST_CALLS_IN_A_TURN if limits.parallel else 1]
        if not all(_fits(offered[tool], arguments) for _, tool, arguments in batch):
            raise _RefusedError("its arguments do not fit the tool's schema")
        calls = tuple((tool, arguments) for _, tool, arguments in batch)
        return Served(guarded.routine.name, proposal.text, calls, writes, min(chance for chance, _, _ in batch))


def _identifies_with(routine: Routine) -> set[str]:
    """A tool that a routine calls on the user's word, and never once it has succeeded, says who the user is."""
    on_their_word = any(wanted.source == "user" and wanted.type != "list" for wanted in routine.inputs.values())
    return set(called_tools(routine)).intersection(routine.when.before) if routine.when and on_their_word else set()


def _is_guarded(guarded: Guarded) -> bool:
    return guarded.routine.when is not None and guarded.routine.when.guarded


def _has_its_guards(guarded: Guarded) -> bool:
    chosen = (input_key(name) for name, wanted in guarded.routine.inputs.items() if wanted.source == "user")
    return not _is_guarded(guarded) or (bool(guarded.guards) and all(key in guarded.guards for key in chosen))


def _chance(guarded: Guarded, key: str, features: Features) -> float | None:
    """The guard's estimate, or None if it withholds the step. A step that lacks its guard is withheld."""
    guard = guarded.guards.get(key)
    if guard is None:
        return None
    chance = guard.chance(features)
    return chance if chance >= guard.threshold else None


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
