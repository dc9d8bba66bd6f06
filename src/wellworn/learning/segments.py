"""The stretches of a conversation that are one job each, found by working back from the call that ends it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TypeAlias

from wellworn.deciding.matter import LONGEST_MATTER
from wellworn.deciding.situation import Exchange, Situation, Utterance
from wellworn.language.options import tokens
from wellworn.language.words import Text, text_of
from wellworn.learning.episodes import Episode, Moment
from wellworn.messages.model import Assistant, Json, JsonObject, User
from wellworn.messages.results import spelled

_OFFERS_MORE = frozenset({"else", "further", "other", "more"})


@dataclass(frozen=True, slots=True)
class Speech:
    """A reply of the agent. It is a question if it has an answer."""

    moment: Moment
    answer: str = ""

    @property
    def text(self) -> str:
        return self.moment.turn.text


Act: TypeAlias = Exchange | Speech


def kind_of(act: Act | None) -> str:
    """What two acts share if they could be one step. None is the end of a job."""
    if isinstance(act, Exchange):
        return f"call {act.call.name}"
    return "end" if act is None else "question" if act.answer else "statement"


@dataclass(eq=False)
class Segment:
    """One instance of a job: a write, or a read that the agent answered with, and the stretch that led to it.

    That of a job on one request has one message and no question. That of a chore is a whole conversation.
    """

    moment: Moment
    """The turn that made the call. For a first request, the turn that took it up."""
    goal: Exchange | None
    """None for a request on which the agent made no call."""
    opened: int
    """The position of the call that ended the last matter of this kind, or -1."""
    report: Moment | None
    """The reply that told of this call, and of no other write."""
    closed: int
    """The position of the first message after it."""

    @property
    def exchange(self) -> Exchange:
        assert self.goal is not None
        return self.goal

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
        return not (self.goal is None or self.goal.failed or self.moment.episode.failed)

    @cached_property
    def said(self) -> list[Utterance]:
        """The customer's messages."""
        return [one for one in self.situation.requests if one.at > self.opened][-LONGEST_MATTER // 2 :]

    @cached_property
    def spoken(self) -> tuple[str, ...]:
        """The stems of both sides' messages, as options are matched by them."""
        return tuple({token.word for one in (*self.said, *self.replies) for token in tokens(one.text.raw)})

    @cached_property
    def replies(self) -> list[Utterance]:
        """What the agent said between them."""
        return [one for one in self.situation.replies if self.said and one.at > self.said[0].at]

    @property
    def read_back(self) -> Utterance | None:
        """The reply that the customer answered last."""
        return self.situation.read_back if self.replies else None

    @cached_property
    def calls(self) -> list[Exchange]:
        return [one for one in self.moment.episode.whole.exchanges if self.opened < one.at < self.closed]

    @cached_property
    def writes(self) -> list[Exchange]:
        return [one for one in self.calls if one.write]

    @cached_property
    def reads(self) -> list[Exchange]:
        """Those before the first write."""
        return self.calls[: self.calls.index(self.writes[0])] if self.writes else self.calls

    @cached_property
    def request(self) -> Text:
        """What the user said before the agent did anything."""
        whole = self.moment.episode.whole
        said = [one for one in whole.requests if self.opened < one.at < self.closed]
        acted = [one.at for one in self.calls] + [one.at for one in whole.replies if said and one.at > said[0].at]
        return text_of(" ".join(one.text.raw for one in said if one.at < min(acted, default=self.closed)))

    @cached_property
    def acts(self) -> list[Act]:
        """What the agent did, in order, up to its last word on the job. A call that failed is no part of it."""
        episode, timed = self.moment.episode, list[tuple[int, Act]]()
        good = sorted((one for one in self.calls if not one.failed), key=lambda one: one.at)
        for at, made in groupby(good, lambda one: one.at):
            turn = list(made)
            timed += ((at, one) for one in (turn if any(it.write for it in turn) else sorted(turn, key=kind_of)))
        starts = [one.at for one in episode.whole.requests if one.at > self.opened] + [one.at for one in good]
        start = min(starts, default=self.closed)
        replies = [one for one in episode.whole.replies if start < one.at < self.closed and one.text.raw.strip()]
        for reply in replies:
            following = episode.whole.messages[reply.at + 1 : self.closed][:1]
            answer = "".join(one.text.strip() for one in following if isinstance(one, User))
            goes_on = any(reply.at < one.at for one in good) or (
                answer and reply != replies[-1] and asks_of_the_job(reply.text)
            )
            timed.append((reply.at, Speech(_moment_at(episode, reply.at), answer if goes_on else "")))
            if not goes_on:
                break
        return [act for _, act in sorted(timed, key=lambda pair: pair[0])]

    def was_given(self, value: Json) -> bool:
        """Whether the request or the prompt holds a value."""
        if isinstance(value, list):
            return bool(value) and all(map(self.was_given, value))
        texts = (self.request, *map(text_of, self.moment.episode.whole.prompt))
        return any(text.holds(text_of(spelled(value))) for text in texts)


def segments_of(episode: Episode) -> list[Segment]:
    """One for each write, and for each read that the agent answered with."""
    found = []
    replies = {moment.situation.fresh[-1]: moment for moment in episode.moments if _reports(moment)}
    for moment in episode.moments:
        for exchange in moment.exchanges:
            if exchange.write or exchange in replies:
                earlier = moment.situation.succeeded.get(exchange.call.name, [])
                opened = max((one.at for one in earlier if one.at < moment.situation.last_request_at), default=-1)
                report = replies.get(exchange)
                found.append(Segment(moment, exchange, opened, report, len((report or moment).situation.messages) + 1))
    return found


def first_request(episode: Episode) -> Segment | None:
    """All that the agent did on the first message before anyone spoke again, unless a routine had a hand in it."""
    if not episode.moments or len(episode.moments[0].situation.requests) != 1:
        return None
    whole, start = episode.whole, episode.whole.requests[0].at
    end = min((one.at for one in (*whole.requests, *whole.replies) if one.at > start), default=len(whole.messages))
    segment = _from_the_start(episode, end + 1, episode.moments[0])
    return None if any(one.served or one.at < start for one in segment.calls) else segment


def whole_conversation(episode: Episode) -> Segment | None:
    """None unless the agent did all of it, and left no call unanswered or failed. That would end a routine too."""
    whole = episode.whole
    served = any(isinstance(one, Assistant) and one.served for one in whole.messages)
    last_of = {one.call.name: one for one in whole.exchanges}
    if served or whole.unanswered or not last_of or any(one.failed for one in last_of.values()):
        return None
    segment = _from_the_start(episode, len(whole.messages), _moment_at(episode, whole.exchanges[-1].at))
    return segment if segment.teaches and all(one.call.malformed is None for one in segment.calls) else None


def _from_the_start(episode: Episode, closed: int, moment: Moment) -> Segment:
    calls = [one for one in episode.whole.exchanges if one.at < closed]
    after = range(calls[-1].at + 1 if calls else 0, closed)
    report = next((one for one in episode.moments if len(one.situation.messages) in after and not one.turn.calls), None)
    return Segment(moment, calls[-1] if calls else None, -1, report, closed)


def _moment_at(episode: Episode, at: int) -> Moment:
    """An agent that works from its prompt alone answers nobody, so its episode lists no moments."""
    whole, turn = episode.whole, episode.whole.messages[at]
    assert isinstance(turn, Assistant)
    listed = next((one for one in episode.moments if len(one.situation.messages) == at), None)
    return listed or Moment(episode, Situation(whole.messages[:at], whole.tools, whole.effects), turn)


def asks_of_the_job(reply: Text) -> bool:
    """Whether a reply asks something of this job, and not just whether there is another."""
    return any(one.is_question and _OFFERS_MORE.isdisjoint(one.words) for one in reply.sentences)


def _reports(moment: Moment) -> bool:
    fresh = moment.situation.fresh
    return not moment.turn.calls and bool(fresh) and not any(one.write for one in fresh[:-1])
