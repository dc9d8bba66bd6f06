"""A conversation as the steps of one job: calls, questions with their answers, and a last word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TypeAlias

from wellworn.deciding.situation import Exchange
from wellworn.language.words import Text, text_of
from wellworn.learning.episodes import Episode
from wellworn.messages.model import Assistant, JsonObject, User
from wellworn.messages.results import spelled

FEWEST_CALLS = 2
MOST_EVENTS = 60

_OFFERS_MORE = frozenset({"else", "further", "other", "more"})


@dataclass(frozen=True, slots=True)
class Called:
    exchange: Exchange
    writes: bool

    @property
    def tool(self) -> str:
        return self.exchange.call.name

    @property
    def arguments(self) -> JsonObject:
        return self.exchange.call.arguments


@dataclass(frozen=True, slots=True)
class Asked:
    text: str
    answer: str


@dataclass(frozen=True, slots=True)
class Told:
    text: str


Event: TypeAlias = Called | Asked | Told


def kind_of(event: Event | None) -> str:
    """What two events share if they could be one step. None is the end of a job."""
    if isinstance(event, Called):
        return f"call {event.tool}"
    return "end" if event is None else type(event).__name__


@dataclass(eq=False)
class Trace:
    episode: Episode
    request: Text
    """What the user said before the agent did anything."""
    events: Sequence[Event]

    @property
    def group(self) -> str:
        return self.episode.group

    @cached_property
    def calls(self) -> list[Called]:
        return [event for event in self.events if isinstance(event, Called)]

    @cached_property
    def outline(self) -> tuple[str, ...]:
        """The kinds of its events, with the rounds of a loop as one."""
        return tuple(kind for kind, _ in groupby(map(kind_of, self.events)))

    def was_given(self, value: object) -> bool:
        """Whether whoever started the job could have given this value."""
        if isinstance(value, list):
            return bool(value) and all(map(self.was_given, value))
        phrase = text_of(spelled(value))
        return any(text.holds(phrase) for text in (self.request, *map(text_of, self.episode.whole.prompt)))


def users(traces: Iterable[Trace]) -> int:
    return len({trace.group for trace in traces})


def trace_of(episode: Episode) -> Trace | None:
    """None for a conversation that is no evidence of how the agent does a job well, or is too short or long for one."""
    whole = episode.whole
    served = any(isinstance(message, Assistant) and message.served for message in whole.messages)
    if episode.failed or served or whole.unanswered or not FEWEST_CALLS <= len(whole.exchanges) <= MOST_EVENTS:
        return None
    # A call that failed and was put right is no part of the job. One that was not would end a routine too.
    last_of = {exchange.call.name: exchange for exchange in whole.exchanges}
    if any(one.failed for one in last_of.values()) or any(one.call.malformed is not None for one in whole.exchanges):
        return None
    good = sorted((one for one in whole.exchanges if not one.failed), key=lambda one: one.at)
    timed: list[tuple[int, Event]] = []
    for at, turn in groupby(good, lambda one: one.at):
        calls = [Called(one, episode.is_write(one.call)) for one in turn]
        unordered = not any(call.writes for call in calls)
        timed += ((at, call) for call in (sorted(calls, key=lambda call: call.tool) if unordered else calls))
    start = min(whole.requests[0].at if whole.requests else 0, good[0].at)
    replies = [reply for reply in whole.replies if reply.at > start and reply.text.raw.strip()]
    for reply in replies:
        answer = _answer_after(episode, reply.at)
        goes_on = reply.at < good[-1].at or (answer and reply is not replies[-1] and _asks(reply.text))
        timed.append((reply.at, Asked(reply.text.raw, answer) if goes_on and answer else Told(reply.text.raw)))
        if not goes_on:
            break
    timed.sort(key=lambda pair: pair[0])
    request = " ".join(one.text.raw for one in whole.requests if one.at < timed[0][0])
    return Trace(episode, text_of(request), [event for _, event in timed]) if len(good) >= FEWEST_CALLS else None


def _answer_after(episode: Episode, at: int) -> str:
    following = episode.whole.messages[at + 1 : at + 2]
    return following[0].text.strip() if following and isinstance(following[0], User) else ""


def _asks(reply: Text) -> bool:
    """Whether a reply asks something of this job, and not just whether there is another."""
    return any(one.is_question and _OFFERS_MORE.isdisjoint(one.words) for one in reply.sentences)
