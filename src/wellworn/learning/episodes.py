"""History as the learner sees it: each turn of the agent, with the situation that it was in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from wellworn.deciding.situation import Exchange, Situation
from wellworn.history.scrubbing import disguised
from wellworn.learning.details import Details, details_of, unproven
from wellworn.learning.groups import groups_of, is_a_person
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, Tool
from wellworn.messages.results import call_identity

FEWEST_GROUPS = 3
"""Nothing is learned from fewer users than this: no job, no constant and no word."""


@dataclass(eq=False)
class Moment:
    """One model call of the past."""

    episode: "Episode"
    situation: Situation
    turn: Assistant
    reads_ahead: frozenset[str] = frozenset()
    """The identities of the reads that the agent made from here up to its next write."""

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """This turn's calls, with what came of them."""
        at = len(self.situation.messages)
        return [one for one in self.episode.whole.exchanges if one.at == at and one.call.malformed is None]


@dataclass(eq=False)
class Episode:
    number: int
    """The conversation's number in the store."""
    group: str
    conversation: Conversation
    effects: Effects
    whole: Situation = field(default_factory=Situation)
    moments: list[Moment] = field(default_factory=list)
    """The turns that the model wrote in answer to someone. Served turns are no evidence, and are left out."""

    @property
    def failed(self) -> bool:
        return self.conversation.success is False

    @cached_property
    def details(self) -> Details:
        return details_of(self.whole)

    def is_write(self, call: Call) -> bool:
        return self.whole.is_write(call)


def episodes_of(history: Sequence[tuple[int, Conversation]], effects: Effects) -> list[Episode]:
    groups = groups_of([conversation for _, conversation in history])
    return [
        _unfold(Episode(number, group, disguised(conversation, str(number)), effects))
        for (number, conversation), group in zip(history, groups, strict=True)
    ]


class _OfAUser(Protocol):
    @property
    def group(self) -> str: ...


def users(things: Iterable[_OfAUser]) -> int:
    return len({one.group for one in things})


def unproven_details(episodes: Iterable[Episode]) -> Details:
    """What must not become a constant, since all who had it may be one person."""
    episodes = list(episodes)
    if all(is_a_person(one.group) for one in episodes):
        return Details()
    return unproven(((one.group, one.details) for one in episodes), FEWEST_GROUPS)


def count_groups(moments: Iterable[Moment]) -> int:
    return len({moment.episode.group for moment in moments})


def _unfold(episode: Episode) -> Episode:
    messages = episode.conversation.messages
    called = dict.fromkeys(call.name for one in messages if isinstance(one, Assistant) for call in one.calls)
    situation = Situation((), episode.conversation.tools or tuple(map(Tool, called)), episode.effects)
    for at, message in enumerate(messages):
        if isinstance(message, Assistant) and not message.served and situation.requests:
            situation = situation.then(*messages[len(situation.messages) : at])
            episode.moments.append(Moment(episode, situation, message))
        elif not situation.requests:
            situation = situation.then(message)
    episode.whole = situation.then(*messages[len(situation.messages) :])
    ahead: frozenset[str] = frozenset()
    for moment in reversed(episode.moments):
        reads = [call for call in moment.turn.calls if not episode.is_write(call)]
        if len(reads) < len(moment.turn.calls):
            ahead = frozenset()
        moment.reads_ahead = ahead = ahead.union(call_identity(call.name, call.arguments) for call in reads)
    return episode
