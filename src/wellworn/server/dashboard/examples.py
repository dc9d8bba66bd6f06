"""Real conversations played through one routine, from the turn at which it would have started."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.deciding.situation import Situation
from wellworn.learning.wishes import Wish, same_call
from wellworn.messages.model import Assistant, Call, Conversation, Message, User
from wellworn.proving.customer import Customer
from wellworn.routines.guards import Guarded
from wellworn.routines.model import called_tools
from wellworn.routines.moves import ReadBack
from wellworn.serving.trial import Entrant, Event, Ruling, Trial
from wellworn.settings import Settings

MOST = 3

_PATIENCE = 1.5
"""Seconds of this thread's work after which no further conversation is tried."""
_LEAD_IN = 3
_LONGEST = 40


@dataclass(frozen=True, slots=True)
class Example:
    conversation: int
    lead_in: Sequence[Message]
    """The last of what was really said before."""
    looked_up: Sequence[str]
    """The tools that the agent had called since then."""
    events: Sequence[Event]
    agent_did: Assistant
    """The recorded call that the routine's last one stands for, or else the turn that it would have taken."""
    same: bool | None
    """Whether the routine came to that very call. None where words are compared, which is for the reader."""


def examples_of(
    guarded: Guarded, conversations: Sequence[tuple[int, Conversation]], settings: Settings
) -> tuple[list[Example], int]:
    """The latest in which it starts, and how many were tried. Those in which the agent made its last call go first."""
    goal = called_tools(guarded.routine)[-1:]
    decider, deadline = Decider([guarded], settings.effects), time.thread_time() + _PATIENCE
    trial = Trial([Entrant(guarded, "live")], settings)
    found: list[Example] = []
    tried = 0
    for number, conversation in sorted(conversations, key=lambda one: (not _next_call(one[1].messages, goal), -one[0])):
        if len(found) == MOST or time.thread_time() > deadline:
            break
        tried += 1
        if (at := _start(decider, conversation, settings)) is not None:
            found.append(_played(trial, guarded, number, conversation, at))
    return found, tried


def _start(decider: Decider, conversation: Conversation, settings: Settings) -> int | None:
    situation = Situation((), conversation.tools, settings.effects)
    for at, message in enumerate(conversation.messages):
        if isinstance(message, Assistant) and situation.requests and isinstance(decider.decide_in(situation), Served):
            return at
        situation = situation.then(message)
    return None


def _played(trial: Trial, guarded: Guarded, number: int, conversation: Conversation, at: int) -> Example:
    before, turn = conversation.messages[:at], conversation.messages[at]
    assert isinstance(turn, Assistant)
    wanted = _next_call(conversation.messages[at:], called_tools(guarded.routine)[-1:])
    player = _StandIn(Customer(Wish(guarded.routine, wanted), str(number)) if wanted else None)
    events = list(player.following(trial.go_on(player, conversation, before)))
    served = (one.verdict for one in events if isinstance(one, Ruling) and isinstance(one.verdict, Served))
    made = [Call("", *call) for verdict in served for call in verdict.calls if wanted and call[0] == wanted.name]
    spoken = [one for one in before if isinstance(one, User | Assistant) and one.text]
    since = list(takewhile(lambda one: not isinstance(one, User), reversed(before)))[::-1]
    tools = dict.fromkeys(call.name for one in since if isinstance(one, Assistant) for call in one.calls)
    same = any(same_call(wanted, one) for one in made) if wanted and made else None
    return Example(
        number, spoken[-_LEAD_IN:], list(tools), events, Assistant(calls=(wanted,)) if wanted else turn, same
    )


def _next_call(messages: Sequence[Message], tools: Sequence[str]) -> Call | None:
    turns = (one for one in messages if isinstance(one, Assistant))
    return next((call for turn in turns for call in turn.calls if call.name in tools), None)


class _StandIn:
    """A `Player` who answers the routine's own questions as the proof's customer does, and says nothing else."""

    def __init__(self, customer: Customer | None) -> None:
        self._customer = customer
        self._last: Served | None = None

    def following(self, events: Iterator[Event]) -> Iterator[Event]:
        """Up to the turn that goes back to the model."""
        for event in islice(events, _LONGEST):
            yield event
            if isinstance(event, Ruling):
                if not isinstance(event.verdict, Served):
                    return
                self._last = event.verdict

    def customer(self) -> str | None:
        if self._customer is None or self._last is None or (asked := self._last.asks) is None:
            return None
        return self._customer.yes() if isinstance(asked, ReadBack) else self._customer.answer(asked)

    def model(self, messages: Sequence[Message]) -> Assistant | None:
        return None

    def result(self, call: Call, *, known: bool) -> str | None:
        return None
