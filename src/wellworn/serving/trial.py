"""Trying routines on a conversation: what each turn would be, or why it would be the model's.

Nothing is stored, and no tool or model is called. What they would say comes from a `Player` or from the history.
"""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from wellworn.deciding.consultation import no_answers
from wellworn.deciding.decider import Decider, consulted
from wellworn.deciding.decision import Served, Verdict
from wellworn.deciding.features import Observer
from wellworn.deciding.proposals import Miss, Nearness
from wellworn.deciding.situation import Situation
from wellworn.errors import HistoryError, LibraryError, Problem
from wellworn.helper.asking import Helper
from wellworn.history.files import SUFFIXES, find_files, read_text
from wellworn.history.formats import read_files
from wellworn.history.history import History
from wellworn.library.baseline import SAMPLE, Baseline, Survey
from wellworn.library.entry import Entry
from wellworn.library.prompts import later_instructions
from wellworn.library.snapshot import with_aid
from wellworn.messages.model import Assistant, Call, Conversation, Message, Result, System, Tool, User
from wellworn.messages.results import call_identity
from wellworn.providers.chat_messages import read_messages, read_tools
from wellworn.routines.guards import Aid, Guarded
from wellworn.routines.model import called_tools
from wellworn.serving.loading import instructed_anew, never_served
from wellworn.settings import Settings

_UNSPOKEN = "(The model replies.)"
"""What stands in the transcript for a reply that nobody gave."""

_SPEAKER = re.compile(r"(?i)(customer|user|model|agent|assistant|system)\s*:\s*(.*)")
_TOOL = re.compile(r"(?i)(call|result)\s+([\w.-]+)\s*:\s*(.*)")
_JSON = re.compile(r"\s*(?:\{|\[\s*[\[{])")
_UNDECODED = re.compile("[\0\udc80-\udcff]")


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


TrialEvent: TypeAlias = User | TurnDecision | Assistant | ToolReturn | Stopped
"""An `Assistant` is the model's turn."""


class Player(Protocol):
    """Whoever speaks for the customer, the model and the tools."""

    def customer(self) -> str | None:
        """None ends the conversation."""

    def model(self, messages: Sequence[Message]) -> Assistant | None: ...

    def result(self, call: Call, *, known: bool) -> str | None:
        """`known` says that a recorded result is at hand, which None then accepts."""


def routines_to_try(entries: Sequence[Entry], tried: TriedRoutine | None = None) -> list[TriedRoutine]:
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

    routines: Sequence[TriedRoutine]
    settings: Settings
    history: History | None = None
    tried: str | None = None
    recent: int | None = None
    """How many of the history's latest conversations give the results of calls. By default all do."""
    _decider: Decider = field(init=False)

    def __post_init__(self) -> None:
        idle = [(one.guarded, one.state) for one in self.routines if self._is_idle(one)]
        playing = [self._aided(one) for one in self.routines if not self._is_idle(one)]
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
        misses = [(self._miss(one, situation, observer, verdict), one) for one in self.routines if one.name != serving]
        misses.sort(key=lambda pair: (pair[1].name == self.tried, pair[0].nearness, pair[0].chance), reverse=True)
        state = next((one.state for one in self.routines if one.name == serving), "")
        return TurnDecision(verdict, state, tuple(Reason(one.name, one.state, miss.reason) for miss, one in misses))

    def play(self, player: Player, start: Conversation) -> Iterator[TrialEvent]:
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

    def go_on(self, player: Player, start: Conversation, so_far: Sequence[Message]) -> Iterator[TrialEvent]:
        """The routines' own turns after these messages. `start` has the tools, and results for the calls in it."""
        messages, recorded = list(so_far), _results_in(start)
        while True:
            if not isinstance(Situation(messages).last_message, User | Result):
                if (words := player.customer()) is None:
                    return
                messages.append(said := User(words))
                yield said
            yield (ruling := self.rule(replace(start, messages=tuple(messages))))
            turn = _numbered(_turn_of(ruling.verdict) or player.model(messages) or Assistant(_UNSPOKEN), len(messages))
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

    def _aided(self, candidate: TriedRoutine) -> Guarded:
        """Without a history there is no store, and so no budget to ask the helper on."""
        return with_aid(
            candidate.guarded, candidate.aid, self.settings.helper if self.history else None, on_their_word=True
        )

    def _is_idle(self, candidate: TriedRoutine) -> bool:
        return candidate.state == "suspended" and candidate.name != self.tried

    def _miss(self, candidate: TriedRoutine, situation: Situation, observer: Observer, verdict: Verdict) -> Miss:
        if not situation.requests:
            return Miss(Nearness.FAR, "the user has not spoken yet")
        answers = self._helper.known if self._helper else no_answers
        found = self._decider.consider(self._aided(candidate), situation, observer, answers=answers)
        if isinstance(found, Miss):
            return found
        if self._is_idle(candidate):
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
        called = {name: Tool(name) for one in self.routines for name in called_tools(one.guarded.routine)}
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


@dataclass(slots=True)
class _Part:
    """A message of the customer, with what the model and the tools say before the next."""

    words: str
    turns: deque[Assistant] = field(default_factory=deque)
    results: list[tuple[str, str]] = field(default_factory=list)


class Script:
    """A `Player` that has its words from a file. The model's lines are used only where no routine takes the turn."""

    def __init__(self, start: Conversation, parts: Sequence[_Part] = ()) -> None:
        self.start = start
        self._parts = iter(parts)
        self._part: _Part | None = _Part("")

    def customer(self) -> str | None:
        self._part = next(self._parts, None)
        return self._part.words if self._part else None

    def model(self, messages: Sequence[Message]) -> Assistant | None:
        served = [
            (call.name, call.arguments)
            for one in messages
            if isinstance(one, Assistant) and one.served
            for call in one.calls
        ]
        while self._part and self._part.turns:
            turn = self._part.turns.popleft()
            if not any((call.name, call.arguments) in served for call in turn.calls):
                return turn
        return None

    def result(self, call: Call, *, known: bool) -> str | None:
        results = self._part.results if self._part else []
        return next((results.pop(at)[1] for at, (tool, _) in enumerate(results) if tool == call.name), None)


def read_scripts(path: Path) -> Iterator[Script | Problem]:
    """Each conversation of a file or folder, or why it cannot be read."""
    files = find_files([path])
    if not path.is_dir() and not path.name.lower().removesuffix(".gz").endswith(SUFFIXES):
        pieces, text = read_text(path), ""
        try:
            while len(text) < 1000 and (piece := next(pieces, None)) is not None:
                text += piece
            plain = None if _JSON.match(text) else "".join(chain([text], pieces))
        except HistoryError as error:
            raise HistoryError(f"{path}: {error}.") from error
        if plain is not None:
            yield script_of(plain, str(path))
            return
    for found in read_files(files):
        if isinstance(found, Problem):
            yield found
            continue
        messages = read_messages(found.messages)
        if any(isinstance(one, Assistant) for one in messages):
            yield Script(Conversation(messages, read_tools(found.tools), found.id))
        else:  # The customer's side alone, so each message waits for its answer.
            prompt = tuple(one for one in messages if isinstance(one, System))
            parts = [_Part(one.text) for one in messages if not isinstance(one, System)]
            yield Script(Conversation(prompt, read_tools(found.tools), found.id), parts)


def script_of(text: str, file: str) -> Script:
    """Read the plain form. A `HistoryError` names the line that is wrong.

    My drill has stopped working.
    model: What is your email address?
    ann@example.org
    call find_member: {"email": "ann@example.org"}
    result find_member: M-17
    """
    prompt: list[System] = []
    parts: list[_Part] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            _take(line, prompt, parts)
        except HistoryError as error:
            raise HistoryError(f"{file}:{number}: {error}") from None
    if not parts:
        raise HistoryError(f"{file}: has no message of a customer. Write one on each line.")
    return Script(Conversation(tuple(prompt)), parts)


def _take(line: str, prompt: list[System], parts: list[_Part]) -> None:
    if _UNDECODED.search(line):
        raise HistoryError("is not UTF-8 text, or holds a NUL. Save the file as UTF-8.")
    named, tool = _SPEAKER.fullmatch(line), _TOOL.fullmatch(line)
    speaker, words = (named[1].lower(), named[2]) if named else ("model" if tool else "customer", line)
    if not words:
        return
    if speaker == "system":
        prompt.append(System(words))
    elif speaker in ("customer", "user"):
        parts.append(_Part(words))
    elif not parts:
        raise HistoryError("comes before the customer has said anything. Start with a message of theirs.")
    elif tool and tool[1].lower() == "result":
        parts[-1].results.append((tool[2], tool[3]))
    else:
        parts[-1].turns.append(model_turn(words))


def model_turn(line: str) -> Assistant:
    """A reply, or with `call TOOL: {…}` a call."""
    tool = _TOOL.fullmatch(line)
    if tool is None or tool[1].lower() != "call":
        return Assistant(line)
    try:
        arguments = json.loads(tool[3] or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise HistoryError(
            f'the arguments of {tool[2]} must be a JSON object, as in {{"id": 7}}. '
            'If the customer says this, start the line with "customer:".'
        )
    return Assistant(calls=(Call("", tool[2], arguments),))
