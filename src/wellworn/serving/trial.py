"""Trying routines on a conversation: what each turn would be, or why it would be the model's.

Nothing is stored, and no tool or model is called. What they would say comes from a `Player` or from the history.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Literal, Protocol, TypeAlias

from wellworn.deciding.consultation import no_answers
from wellworn.deciding.decider import Decider, consulted
from wellworn.deciding.decision import Served, Verdict
from wellworn.deciding.features import Observer
from wellworn.deciding.proposals import Miss, Nearness
from wellworn.deciding.situation import Situation
from wellworn.errors import LibraryError
from wellworn.helper.asking import Helper
from wellworn.history.history import History
from wellworn.library.baseline import SAMPLE, Baseline, Survey
from wellworn.library.entry import Entry
from wellworn.library.prompts import later_instructions
from wellworn.library.snapshot import with_aid
from wellworn.messages.model import Assistant, Call, Conversation, Message, Result, System, Tool, User
from wellworn.messages.results import call_identity
from wellworn.routines.guards import Aid, Guarded
from wellworn.routines.model import called_tools
from wellworn.serving.loading import instructed_anew, never_served
from wellworn.settings import Settings

UNSPOKEN = "(The model replies.)"
"""What stands in the transcript for a reply that nobody gave."""


@dataclass(frozen=True, slots=True)
class TriedRoutine:
    guarded: Guarded
    state: str
    aid: Aid | None = None
    """What its proof allows it to ask the helper model."""

    @classmethod
    def of(cls, entry: Entry, guarded: Guarded) -> "TriedRoutine":
        return cls(guarded, entry.state, entry.proof.aid if entry.proof else None)

    @property
    def name(self) -> str:
        return self.guarded.routine.name


@dataclass(frozen=True, slots=True)
class Reason:
    """Why one routine does not take a turn."""

    routine: str
    state: str
    reason: str


@dataclass(frozen=True, slots=True)
class TurnDecision:
    """What becomes of one call to the model."""

    verdict: Verdict
    state: str
    """That of the routine which serves it, if one does."""
    reasons: tuple[Reason, ...]
    """For each of the other routines, the nearest first."""


@dataclass(frozen=True, slots=True)
class ToolReturn:
    tool: str
    text: str
    source: Literal["given", "history"]


@dataclass(frozen=True, slots=True)
class Stopped:
    """The conversation cannot go on without the result of a call."""

    call: Call


Event: TypeAlias = User | TurnDecision | Assistant | ToolReturn | Stopped
"""An `Assistant` is the model's turn."""


class Player(Protocol):
    """Whoever speaks for the customer, the model and the tools."""

    def customer(self) -> str | None:
        """None ends the conversation."""

    def model(self, messages: Sequence[Message]) -> Assistant | None: ...

    def result(self, call: Call, *, known: bool) -> str | None:
        """`known` says that a recorded result is at hand, which None then accepts."""


def entrants_of(entries: Sequence[Entry], tried: TriedRoutine | None = None) -> list[TriedRoutine]:
    """Every routine that is not retired. One that is `tried` plays beside the live ones alone."""
    found = [TriedRoutine.of(one, guarded) for one in entries if (guarded := one.guarded) and one.state != "retired"]
    if tried:
        return [tried, *(one for one in found if one.state == "live" and one.name != tried.name)]
    if not found:
        raise LibraryError("There is no routine to try. Name a YAML file, or learn some with `wellworn learn FILE`.")
    return found


@dataclass
class RoutineTrial:
    """Routines, as if they were live. A suspended one plays only if it is the one that is `tried`."""

    entrants: Sequence[TriedRoutine]
    settings: Settings
    history: History | None = None
    tried: str | None = None
    recent: int | None = None
    """How many of the history's latest conversations give the results of calls. By default all do."""
    _decider: Decider = field(init=False)

    def __post_init__(self) -> None:
        idle = [(one.guarded, one.state) for one in self.entrants if self._is_idle(one)]
        playing = [self._aided(one) for one in self.entrants if not self._is_idle(one)]
        self._helper = Helper(self.settings) if any(one.aid for one in playing) else None
        self._decider = Decider(playing, self.settings.effects, idle, self.settings.sensitive_topics)

    def rule(self, conversation: Conversation) -> TurnDecision:
        """What would answer a request with these messages."""
        situation = Situation(conversation.messages, conversation.tools or self._tools, self.settings.effects)
        decide = partial(self._decider.decide_in, situation)
        if helper := self._helper:
            agent = self.history.agent if self.history else ""
            verdict = consulted(
                lambda answers: decide(answers=answers),
                helper.known,
                lambda query: helper.ask(query, agent, helper.limits.seconds),
            )
        else:
            verdict = decide()
        if isinstance(verdict, Served):
            baseline = self._survey.baseline(()) if later_instructions(conversation.messages) else Baseline()
            verdict = (
                never_served(verdict, self.settings) or instructed_anew(verdict, conversation, baseline) or verdict
            )
        serving = verdict.routine if isinstance(verdict, Served) else None
        observer = Observer(situation)
        misses = [(self._miss(one, situation, observer, verdict), one) for one in self.entrants if one.name != serving]
        misses.sort(key=lambda pair: (pair[1].name == self.tried, pair[0].nearness, pair[0].chance), reverse=True)
        state = next((one.state for one in self.entrants if one.name == serving), "")
        return TurnDecision(verdict, state, tuple(Reason(one.name, one.state, miss.reason) for miss, one in misses))

    def play(self, player: Player, start: Conversation) -> Iterator[Event]:
        """Go through `start` as it was recorded, and then on with the routines' own turns."""
        prompt = () if any(isinstance(one, System) for one in start.messages) else self._prompt
        messages: list[Message] = list(prompt)
        names: dict[str, str] = {}
        for message in start.messages:
            if isinstance(message, Assistant):
                yield self.rule(replace(start, messages=tuple(messages)))
                names |= {call.id: call.name for call in message.calls}
            if isinstance(message, Result):
                yield ToolReturn(names.get(message.call_id, ""), message.text, "given")
            elif not isinstance(message, System):
                yield message
            messages.append(message)
        yield from self.go_on(player, start, messages)

    def go_on(self, player: Player, start: Conversation, so_far: Sequence[Message]) -> Iterator[Event]:
        """The routines' own turns after these messages. `start` has the tools, and results for the calls in it."""
        messages, recorded = list(so_far), _results_in(start)
        while True:
            if not isinstance(Situation(messages).last_message, User | Result):
                if (words := player.customer()) is None:
                    return
                messages.append(said := User(words))
                yield said
            yield (ruling := self.rule(replace(start, messages=tuple(messages))))
            turn = _numbered(_turn_of(ruling.verdict) or player.model(messages) or Assistant(UNSPOKEN), len(messages))
            messages.append(turn)
            if not turn.served:
                yield turn
            for call in turn.calls:
                if (returned := self._result(call, player, recorded)) is None:
                    yield Stopped(call)
                    return
                messages.append(Result(call.id, returned.text))
                yield returned

    def _result(self, call: Call, player: Player, recorded: dict[str, str]) -> ToolReturn | None:
        identity = call_identity(call.name, call.arguments)
        known = identity in recorded or identity in self._results
        if (given := player.result(call, known=known)) is not None or identity in recorded:
            return ToolReturn(call.name, recorded[identity] if given is None else given, "given")
        return ToolReturn(call.name, self._results[identity], "history") if known else None

    def _aided(self, entrant: TriedRoutine) -> Guarded:
        """Without a history there is no store, and so no budget to ask the helper on."""
        return with_aid(
            entrant.guarded, entrant.aid, self.settings.helper if self.history else None, on_their_word=True
        )

    def _is_idle(self, entrant: TriedRoutine) -> bool:
        return entrant.state == "suspended" and entrant.name != self.tried

    def _miss(self, entrant: TriedRoutine, situation: Situation, observer: Observer, verdict: Verdict) -> Miss:
        if not situation.requests:
            return Miss(Nearness.FAR, "the user has not spoken yet")
        answers = self._helper.known if self._helper else no_answers
        found = self._decider.consider(self._aided(entrant), situation, observer, answers=answers)
        if isinstance(found, Miss):
            return found
        if self._is_idle(entrant):
            return Miss(Nearness.READY, "it is suspended", chance=1.0)
        cause = f"{verdict.routine} goes first" if isinstance(verdict, Served) else verdict.reason
        return Miss(Nearness.READY, f"it has a turn to offer, but {cause}", chance=1.0)

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self.history.latest(SAMPLE) if self.history else [])

    @cached_property
    def _prompt(self) -> tuple[Message, ...]:
        latest = self.history.latest(1) if self.history else []
        return tuple(takewhile(lambda one: isinstance(one, System), latest[0].messages if latest else ()))

    @cached_property
    def _tools(self) -> tuple[Tool, ...]:
        """The history's, or else all that the routines call."""
        known = self.history.tools() if self.history else {}
        called = {name: Tool(name) for one in self.entrants for name in called_tools(one.guarded.routine)}
        return tuple((known or called).values())

    @cached_property
    def _results(self) -> dict[str, str]:
        found: dict[str, str] = {}
        after = self.history.before_latest(self.recent) if self.history and self.recent else 0
        for _, conversation in self.history.conversations(after=after) if self.history else ():
            found |= _results_in(conversation)
        return found


def _results_in(conversation: Conversation) -> dict[str, str]:
    """What each call first returned, since a later result may show what the conversation itself has changed."""
    calls: dict[str, Call] = {}
    found: dict[str, str] = {}
    for message in conversation.messages:
        if isinstance(message, Assistant):
            calls |= {call.id: call for call in message.calls}
        elif isinstance(message, Result) and (call := calls.get(message.call_id)):
            found.setdefault(call_identity(call.name, call.arguments), message.text)
    return found


def _turn_of(verdict: Verdict) -> Assistant | None:
    if not isinstance(verdict, Served):
        return None
    return Assistant(verdict.text, tuple(Call("", name, arguments) for name, arguments in verdict.calls), served=True)


def _numbered(turn: Assistant, at: int) -> Assistant:
    return replace(turn, calls=tuple(replace(call, id=f"try_{at}_{n}") for n, call in enumerate(turn.calls)))
