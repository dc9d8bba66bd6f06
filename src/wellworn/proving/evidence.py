"""The history without what a suspension has shown to be out of date.

Such a turn is marked as served, and so stays in its conversation as context and teaches nothing. The same job is then
learned again from later turns alone, under whatever name, while every other job keeps its evidence.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from wellworn.deciding.agreement import difference
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.deciding.proposals import propose
from wellworn.deciding.situation import Situation
from wellworn.library.entry import Lapse
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, Message, Tool
from wellworn.routines.guards import Guarded


def still_true(
    history: Iterable[tuple[int, Conversation]], lapses: Sequence[Lapse], effects: Effects
) -> list[tuple[int, Conversation]]:
    # Another prompt may have changed any job.
    everything = max((lapse.through for lapse in lapses if lapse.cause == "prompt"), default=0)
    found = []
    for number, conversation in history:
        routines = [lapse.guarded for lapse in lapses if lapse.guarded and number <= lapse.through]
        if number <= everything:
            conversation = replace(conversation, messages=tuple(map(_set_aside, conversation.messages)))
        elif routines:
            conversation = _without_turns_of(routines, conversation, effects)
        found.append((number, conversation))
    return found


def _without_turns_of(routines: Sequence[Guarded], conversation: Conversation, effects: Effects) -> Conversation:
    called = {call.name for one in conversation.messages if isinstance(one, Assistant) for call in one.calls}
    situation = Situation((), conversation.tools or tuple(map(Tool, sorted(called))), effects)
    decider = Decider(routines, effects)
    messages = []
    for message in conversation.messages:
        stale = (
            isinstance(message, Assistant)
            and not message.served
            and situation.requests
            and (
                isinstance(decider.decide_in(situation), Served)
                or any(_does(one, situation, message) for one in routines)
            )
        )
        messages.append(_set_aside(message) if stale else message)
        situation = situation.then(message)
    return replace(conversation, messages=tuple(messages))


def _does(guarded: Guarded, situation: Situation, turn: Assistant) -> bool:
    """Whether the agent did what the routine does. A turn that its guards left to the model would teach it too."""
    with suppress(TimeoutError):
        if proposal := propose(guarded, situation):
            if proposal.moves:
                return not {move.tool for move in proposal.moves}.isdisjoint(call.name for call in turn.calls)
            return not turn.calls and difference(proposal.text, turn.text, situation) is None
    return False


def _set_aside(message: Message) -> Message:
    return replace(message, served=True) if isinstance(message, Assistant) else message
