"""One past conversation played again with routines in front of the model, which the record stands in for."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from wellworn.deciding.agreement import difference
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.deciding.situation import Exchange, Situation
from wellworn.learning.drafts import Kind
from wellworn.learning.episodes import Episode, Moment
from wellworn.learning.order import always_after
from wellworn.library.proof import Disagreement
from wellworn.messages.model import Assistant, Call, Json, JsonObject, Result
from wellworn.messages.results import call_identity
from wellworn.routines.functions import alike

_QUOTED = 600


@dataclass(slots=True)
class Trial:
    """One turn that a routine would have served."""

    routine: str
    kind: Kind
    group: str
    chance: float
    failed: bool
    """Whether its conversation went badly."""
    disagreement: Disagreement | None = None
    saved: int = 0
    """Model calls that it made needless."""
    parts: int = 1
    wrong_parts: int = 0
    """The calls in the turn, or its one reply, and those of them that disagree."""


def known_results(episodes: Iterable[Episode]) -> dict[str, str]:
    """What each call returned when it was first made: the answer to a read that the agent did not make."""
    results: dict[str, str] = {}
    for episode in episodes:
        for exchange in episode.whole.exchanges:
            results.setdefault(exchange.identity, exchange.result.text)
    return results


def known_order(episodes: Iterable[Episode]) -> dict[str, tuple[tuple[str, ...], ...]]:
    moments: dict[str, list[Moment]] = defaultdict(list)
    for moment in (moment for episode in episodes for moment in episode.moments):
        for tool in {call.name for call in moment.turn.calls}:
            moments[tool].append(moment)
    return {tool: always_after(found, ()) for tool, found in moments.items()}


@dataclass
class Replay:
    episode: Episode
    decider: Decider
    results: Mapping[str, str]
    order: Mapping[str, Sequence[tuple[str, ...]]]
    """Tool → what always came before it. See `known_order`."""
    trials: list[Trial] = field(default_factory=list)

    def run(self) -> list[Trial]:
        whole = self.episode.whole
        self._left = list(whole.exchanges)
        self._live = Situation((), whole.tools)
        for at, message in enumerate(whole.messages):
            if isinstance(message, Assistant) and self._live.requests:
                self._play(at, message)
            elif not isinstance(message, Result):
                self._live = self._live.then(message)
        return self.trials

    def _play(self, at: int, turn: Assistant) -> None:
        """Let routines act until the recorded turn is needless, or they leave it to the model."""
        while not turn.calls or any(one.at == at for one in self._left):
            verdict = None if turn.served else self.decider.decide_in(self._live)
            if not isinstance(verdict, Served) or not (self._calls if verdict.calls else self._reply)(verdict, at):
                due = [one for one in self._left if one.at == at]
                self._left = [one for one in self._left if one.at != at]
                self._append(replace(turn, calls=tuple(one.call for one in due)), due)
                return
            if not verdict.calls:
                return

    def _reply(self, served: Served, at: int) -> bool:
        turn = self._recorded(at)
        fault = "speaks where the agent acted" if turn.calls else difference(served.text, turn.text, self._live)
        trial = self._trial(served, "reply", fault, at)
        if fault is None:
            trial.saved = 1
            self._live = self._live.then(Assistant(served.text, served=True))
        return fault is None

    def _calls(self, served: Served, at: int) -> bool:
        calls = [Call(f"served-{len(self._live.messages)}-{n}", *call) for n, call in enumerate(served.calls)]
        matches: list[Exchange | None] = []
        for call in calls:
            options = self._writes_due(at) if self.episode.is_write(call) else self._reads_due()
            matches.append(next((one for one in options if self._fits(one.call, call) and one not in matches), None))
        pairs = list(zip(calls, matches, strict=True))
        if any(match is None and self.episode.is_write(call) for call, match in pairs):
            self._trial(served, "write", "writes what the agent did not", at)
            return False
        if not any(match and match.served for match in matches):
            fault = "reads what the agent did not" if None in matches else None
            done = self._live.succeeded.keys()
            early = [call for call, match in pairs if not (match and match.at == at)]
            if any(done.isdisjoint(need) for call in early for need in self.order.get(call.name, ())):
                fault = "acts before a step that always came first"
            trial = self._trial(served, "write" if served.writes else "read", fault, at)
            trial.parts, trial.wrong_parts = len(calls), max(matches.count(None), fault is not None)
            open_turns = {one.at for one in self._left if one not in matches}
            trial.saved = len({match.at for match in matches if match} - open_turns)
        self._left = [one for one in self._left if one not in matches]
        answers = [
            Result(call.id, match.result.text, match.failed)
            if match
            else Result(call.id, self.results.get(call_identity(call.name, call.arguments), "{}"))
            for call, match in pairs
        ]
        self._live = self._live.then(Assistant(served.text, tuple(calls), served=True), *answers)
        return True

    def _fits(self, recorded: Call, served: Call) -> bool:
        """A write may keep the user's own spelling of a text whose letter case the agent changed."""
        said = self._live.requests[-1].text.raw if self.episode.is_write(served) else ""
        kept = {
            name: value
            for name, value in served.arguments.items()
            if isinstance(value, str) and " " in value and value in said and alike(value, recorded.arguments.get(name))
        }
        return _same(replace(recorded, arguments=recorded.arguments | kept), served)

    def _reads_due(self) -> list[Exchange]:
        """A read may come early, but not from beyond a write, which could change its result."""
        barrier = next((one.at for one in self._left if self.episode.is_write(one.call)), None)
        return [one for one in self._left if barrier is None or one.at <= barrier]

    def _writes_due(self, at: int) -> list[Exchange]:
        """The agent's next writes, if it made them before anyone spoke again."""
        whole = self.episode.whole
        spoke = min((one.at for one in (*whole.requests, *whole.replies) if one.at >= at), default=len(whole.messages))
        writes = [one for one in self._left if one.at < spoke and self.episode.is_write(one.call)]
        return [one for one in writes if one.at == writes[0].at]

    def _append(self, turn: Assistant, exchanges: list[Exchange]) -> None:
        self._live = self._live.then(turn, *(Result(one.call.id, one.result.text, one.failed) for one in exchanges))

    def _recorded(self, at: int) -> Assistant:
        turn = self.episode.whole.messages[at]
        assert isinstance(turn, Assistant)
        return turn

    def _trial(self, served: Served, kind: Kind, fault: str | None, at: int) -> Trial:
        trial = Trial(served.routine, kind, self.episode.group, served.chance, self.episode.failed)
        if fault is not None:
            turn = self._recorded(at)
            trial.wrong_parts = 1
            trial.disagreement = Disagreement(
                self.episode.number,
                fault,
                self._live.messages[-1].text[:_QUOTED],
                _quoted(served.text, served.calls),
                _quoted(turn.text, [(call.name, call.arguments) for call in turn.calls]),
                self.episode.failed,
            )
        self.trials.append(trial)
        return trial


def _same(one: Call, other: Call) -> bool:
    return call_identity(one.name, _as_set(one.arguments)) == call_identity(other.name, _as_set(other.arguments))


def _as_set(arguments: JsonObject) -> JsonObject:
    """The order of a call's only list is taken not to matter. Two lists may be columns, whose order does."""
    lists: dict[str, Json] = {name: value for name, value in arguments.items() if isinstance(value, list)}
    return arguments | {name: sorted(value, key=json.dumps) for name, value in lists.items() if len(lists) == 1}


def _quoted(text: str, calls: Iterable[tuple[str, JsonObject]]) -> str:
    lines = [f"{name}({json.dumps(arguments, ensure_ascii=False)})" for name, arguments in calls]
    return "\n".join(lines or [text])[:_QUOTED]
