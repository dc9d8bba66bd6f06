"""The stretches of a conversation that are one job each, found by working back from the call that ends it."""

from dataclasses import dataclass
from functools import cached_property

from wellworn.deciding.matter import LONGEST_MATTER
from wellworn.deciding.situation import Exchange, Situation, Utterance
from wellworn.learning.episodes import Episode, Moment
from wellworn.messages.model import JsonObject


@dataclass(eq=False)
class Segment:
    """A write, or a read that the agent answered with, and the talk that led to it."""

    moment: Moment
    """The turn that made the call."""
    exchange: Exchange
    opened: int
    """The position of the call that ended the last matter of this kind, or -1."""
    report: Moment | None
    """The reply that told of this call, and of no other write."""

    @property
    def tool(self) -> str:
        return self.exchange.call.name

    @property
    def arguments(self) -> JsonObject:
        return self.exchange.call.arguments

    @property
    def group(self) -> str:
        return self.moment.episode.group

    @property
    def situation(self) -> Situation:
        return self.moment.situation

    @property
    def teaches(self) -> bool:
        """Whether it went well. Any other only shows what must not be done."""
        return not (self.exchange.failed or self.moment.episode.failed)

    @cached_property
    def said(self) -> list[Utterance]:
        """The customer's messages."""
        return [one for one in self.situation.requests if one.at > self.opened][-LONGEST_MATTER // 2 :]

    @cached_property
    def replies(self) -> list[Utterance]:
        """What the agent said between them."""
        return [one for one in self.situation.replies if self.said and one.at > self.said[0].at]

    @property
    def read_back(self) -> Utterance | None:
        """The reply that the customer answered last."""
        return self.situation.read_back if self.replies else None


def segments_of(episode: Episode) -> list[Segment]:
    found = []
    replies = {moment.situation.fresh[-1]: moment for moment in episode.moments if _reports(moment)}
    for moment in episode.moments:
        for exchange in moment.exchanges:
            if exchange.write or exchange in replies:
                earlier = moment.situation.succeeded.get(exchange.call.name, [])
                opened = max((one.at for one in earlier if one.at < moment.situation.last_request_at), default=-1)
                found.append(Segment(moment, exchange, opened, replies.get(exchange)))
    return found


def _reports(moment: Moment) -> bool:
    fresh = moment.situation.fresh
    return not moment.turn.calls and bool(fresh) and not any(one.write for one in fresh[:-1])
