"""A transcript, arranged for the questions that deciding asks of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from wellworn.language.consent import asks_consent, is_yes
from wellworn.language.kinds import todays_in
from wellworn.language.words import Text, text_of, united
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Json, Message, Result, System, Tool, User
from wellworn.messages.results import Place, Returned, call_identity, returned
from wellworn.routines.model import CONSENT, USER, failure_of

_INFERRED = Effects()


@dataclass(frozen=True, slots=True, eq=False)
class Exchange:
    """A call with its result."""

    call: Call
    identity: str
    result: Returned
    failed: bool
    at: int
    """The position of the turn that made the call."""
    served: bool
    write: bool

    @property
    def value(self) -> Json:
        return self.result.value


@dataclass(frozen=True, slots=True)
class Utterance:
    at: int
    text: Text


class Situation:
    """Where a conversation stands when the model is about to be called."""

    def __init__(
        self, messages: Sequence[Message] = (), tools: Sequence[Tool] = (), effects: Effects = _INFERRED
    ) -> None:
        self.tools = tools
        self.effects = effects
        self.messages: list[Message] = []
        self.prompt: list[str] = []
        self.requests: list[Utterance] = []
        """What the user said."""
        self.replies: list[Utterance] = []
        """What the agent said in turns without calls."""
        self.exchanges: list[Exchange] = []
        self.made: dict[str, Exchange] = {}
        """The latest exchange for each call's identity."""
        self.unanswered: dict[str, tuple[Call, int, bool]] = {}
        for message in messages:
            self._take(message)

    def then(self, *messages: Message) -> "Situation":
        """The situation after further messages. This one stays as it is."""
        later = Situation((), self.tools, self.effects)
        later.messages, later.prompt = list(self.messages), list(self.prompt)
        later.requests, later.replies = list(self.requests), list(self.replies)
        later.exchanges, later.made, later.unanswered = list(self.exchanges), dict(self.made), dict(self.unanswered)
        for message in messages:
            later._take(message)
        return later

    def _take(self, message: Message) -> None:
        at = len(self.messages)
        self.messages.append(message)
        match message:
            case System():
                self.prompt.append(message.text)
            case User():
                self.requests.append(Utterance(at, text_of(message.text)))
            case Assistant(calls=()):
                self.replies.append(Utterance(at, text_of(message.text)))
            case Assistant():
                self.unanswered.update((call.id, (call, at, message.served)) for call in message.calls)
            case Result() if message.call_id in self.unanswered:
                call, turn, served = self.unanswered.pop(message.call_id)
                result = returned(message.text)
                identity = call_identity(call.name, call.arguments)
                exchange = Exchange(
                    call, identity, result, message.error or result.failed, turn, served, self.is_write(call)
                )
                self.exchanges.append(exchange)
                self.made[identity] = exchange

    def tool(self, name: str) -> Tool:
        return next((tool for tool in self.tools if tool.name == name), None) or Tool(name)

    def is_write(self, call: Call) -> bool:
        return self.effects.of(self.tool(call.name), call.arguments) == "write"

    @property
    def last_request_at(self) -> int:
        return self.requests[-1].at if self.requests else -1

    @cached_property
    def last_message(self) -> Message | None:
        """Instructions that an application slips in at the end are no part of the dialogue."""
        return next((message for message in reversed(self.messages) if not isinstance(message, System)), None)

    @cached_property
    def fresh(self) -> list[Exchange]:
        """The exchanges since anyone last spoke."""
        spoke = max(self.last_request_at, self.replies[-1].at if self.replies else -1)
        return [exchange for exchange in self.exchanges if exchange.at > spoke]

    @cached_property
    def last_batch(self) -> list[Exchange]:
        return [exchange for exchange in self.fresh if exchange.at == self.fresh[-1].at]

    @cached_property
    def succeeded(self) -> dict[str, list[Exchange]]:
        """Successful exchanges by tool, in order. A call that was made again counts once, with its later result."""
        found: dict[str, list[Exchange]] = {}
        for exchange in self.exchanges:
            if not exchange.failed and self.made[exchange.identity] is exchange:
                found.setdefault(exchange.call.name, []).append(exchange)
        return found

    def before(self, at: int) -> int:
        """The position of the message before this one, passing over instructions."""
        return next((one for one in range(at - 1, -1, -1) if not isinstance(self.messages[one], System)), -1)

    @cached_property
    def today(self) -> date | None:
        """The date that the prompt gives, if it gives just one."""
        days = {day for text in self.prompt for day in todays_in(text)}
        return days.pop() if len(days) == 1 else None

    @cached_property
    def read_back(self) -> Utterance | None:
        """The reply that the user's last message answers, if that message is the only answer to it."""
        before = [reply for reply in self.replies if reply.at < self.last_request_at]
        return before[-1] if before and before[-1].at == self.last_request_at - 1 else None

    @cached_property
    def follows(self) -> frozenset[str]:
        """What came just before this turn, in the words of `when.follows`."""
        if isinstance(self.last_message, Result):
            failed = [failure_of(one.call.name) for one in self.last_batch if one.failed]
            return frozenset(failed or [one.call.name for one in self.last_batch])
        if not isinstance(self.last_message, User):
            return frozenset()
        question = self.read_back.text.raw if self.read_back else ""
        agreed = asks_consent(question) and is_yes(self.last_message.text, question)
        return frozenset((USER, CONSENT) if agreed else (USER,))

    @cached_property
    def said(self) -> frozenset[str]:
        """The stems of all that the user has said."""
        return united(*(request.text.content for request in self.requests))

    @cached_property
    def returned(self) -> frozenset[str]:
        """The stems of the values in all results."""
        return united(*(one.result.wording.stems for one in self.exchanges))

    def records(self, tool: str, own: Sequence[str] = ()) -> list[Json]:
        """What a tool returned, each as the latest write to it left it. One whose state is not known is left out.

        Writes with the tools `own` since the user last spoke do not count, so that a job can retrace its way to them.
        """
        found = []
        for read in self.succeeded.get(tool, ()):
            record, asked = read.value, read.call.arguments
            for write in (one for one in self.exchanges if one.at < self.last_request_at or one.call.name not in own):
                if write.write and write.at > read.at and asked and asked.items() <= write.call.arguments.items():
                    whole = isinstance(write.value, dict) and isinstance(record, dict)
                    if whole and write.value.keys() >= record.keys():
                        record = write.value
                    elif not write.failed:
                        record = None
            found += [] if record is None else [record]
        return found

    def speaks_of(self, name: str) -> bool:
        return any(len(word) > 2 for word in text_of(name).content & self.said)

    def places_of(self, value: str) -> list[tuple[Exchange, Place]]:
        """Where a value stands in the results of successful calls, the latest first."""
        return [
            (exchange, place)
            for exchange in reversed(self.exchanges)
            if not exchange.failed
            for place in exchange.result.places.get(value, ())
        ]
