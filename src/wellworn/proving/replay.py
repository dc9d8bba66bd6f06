"""One past conversation played again with routines in front of the model, which the record stands in for."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from wellworn.deciding.agreement import difference
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served, Verdict
from wellworn.deciding.questions import questions_in
from wellworn.deciding.situation import Exchange, Situation
from wellworn.language import english
from wellworn.language.words import words
from wellworn.learning.drafts import Kind
from wellworn.learning.episodes import Episode, Moment
from wellworn.learning.order import always_after
from wellworn.learning.wishes import next_writes, same_call, same_record, wishes_for
from wellworn.library.entry import Disagreement
from wellworn.messages.model import Assistant, Call, JsonObject, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.proving.customer import Customer
from wellworn.routines.functions import alike
from wellworn.routines.moves import Question, ReadBack, Slot

DROPPED = "leads to another call than the agent's"
UNWARRANTED = "offers a write that the agent never made"

_EARLY = "acts before a step that always came first"
_QUOTED = 600
_MOST_QUESTIONS = 4
_CREDITED = 2
"""Of the agent's replies on the way to a write, those that a job makes needless: a question and a read-back."""
_EXCUSED = ("leaves out a figure", "leaves out a question", "says too little", "speaks where the agent acted")
"""What cannot be held against a report, where the job passed over words of the customer."""


@dataclass(slots=True)
class Trial:
    """One turn that a routine would have served, or all the questions of one job up to its read-back."""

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
    verbatim: bool = False
    """Whether it is a reply in the agent's very words."""
    closing: bool = False
    """Whether it is a job's report."""
    asking: bool = False
    """Whether it is a question of a job that only reads."""
    opens: bool = False
    """Whether a job that writes takes up a matter with a question here."""
    part: str = ""
    """The routine with which it stands or falls. For a learned job's report, that is the one with the same words."""
    matter: tuple[int, int] = (0, 0)
    """For a job: its conversation, and the writes still to come there. A job goes astray only once in a matter."""
    added: int = 0
    """For a job: how many more messages the customer had to write."""
    at: int = 0
    """Where in its conversation it came."""
    reads: tuple[tuple[float, bool], ...] = ()
    """For several reads that a guard judged one by one: the chance of each, and whether it was needless."""
    credits: tuple[float, ...] = ()
    """With those, for each model call that they saved: the least chance among the reads that it would have made."""

    def above(self, threshold: float) -> "Trial | None":
        """What is left of it under a stricter guard."""
        if self.chance >= threshold:
            return self
        if not (kept := [one for one in self.reads if one[0] >= threshold]):
            return None
        wrong = sum(needless for _, needless in kept)
        return replace(
            self,
            chance=min(kept)[0],
            parts=len(kept),
            wrong_parts=wrong,
            disagreement=self.disagreement if wrong else None,
            saved=sum(one >= threshold for one in self.credits),
        )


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
    decide: Callable[[Decider, Situation], Verdict] = Decider.decide_in

    def run(self) -> list[Trial]:
        whole = self.episode.whole
        self._left = list(whole.exchanges)
        self._live = Situation((), (*whole.tools, *self._unlisted_writes()), whole.effects)
        self._resume, self._unheard, self._started = 0, False, 1.0
        self._stray: tuple[Trial, int] | None = None
        for at, message in enumerate(whole.messages):
            if at < self._resume:
                continue
            if isinstance(message, Assistant) and self._live.requests:
                self._play(at, message)
            elif not isinstance(message, Result):
                self._live, self._unheard = self._live.then(message), False
        return self.trials

    def _unlisted_writes(self) -> list[Tool]:
        """A record without a list of tools has only those that it called, which would hide a write that was refused."""
        whole = self.episode.whole
        others = (Tool(name) for name in self.order if all(name != one.name for one in whole.tools))
        return [] if self.episode.conversation.tools else [one for one in others if whole.effects.of(one) == "write"]

    def _play(self, at: int, turn: Assistant) -> None:
        """Let routines act until the recorded turn is needless, or they leave it to the model."""
        while (not turn.calls or any(one.at == at for one in self._left)) and self._resume <= at:
            verdict = None if turn.served else self.decide(self.decider, self._live)
            if isinstance(verdict, Served) and verdict.leads_to and (agreed := self._job(verdict, at)) is not None:
                if agreed:
                    continue
            elif isinstance(verdict, Served) and (self._calls if verdict.calls else self._reply)(verdict, at):
                if verdict.calls:
                    continue
                return
            due = [one for one in self._left if one.at == at]
            self._left = [one for one in self._left if one.at != at]
            self._append(replace(turn, calls=tuple(one.call for one in due)), due)
            return

    def _difference(self, served: Served, at: int) -> str | None:
        turn = self._recorded(at)
        return "speaks where the agent acted" if turn.calls else difference(served.text, turn.text, self._live)

    def _reply(self, served: Served, at: int) -> bool:
        fault = self._difference(served, at)
        if fault in _EXCUSED and self._unheard:
            return False
        trial = self._trial(served, "reply", fault, at)
        if (
            fault and not served.asks and self._stray and self._stray[1] == len(self._live.messages)
        ):  # It follows from a read that the agent did not make here.
            trial.part, trial.chance, trial.closing = self._stray[0].part, self._stray[0].chance, False
        if fault is None:
            trial.saved, trial.verbatim = 1, served.text.split() == self._recorded(at).text.split()
            self._live = self._live.then(Assistant(served.text, served=True))
        return fault is None

    def _job(self, served: Served, at: int) -> bool | None:
        """Whether a job gets a yes from a customer who wants the next writes. None if it only makes a reply."""
        wanted = next_writes(self._left, [one.at for one in self.episode.whole.requests])
        if any(one.served for one in wanted):
            return False
        same = self._difference(served, at) is None
        if same and not isinstance(served.asks, ReadBack):
            return None
        routine = self.decider.routine(served.routine)
        calls = [one.call for one in wanted if one.call.name in served.leads_to]
        wishes = [wish for call in calls for wish in wishes_for(routine, call, self.episode.whole)]
        customers: list[Customer | None] = [Customer(wish, str(self.episode.number)) for wish in wishes]
        before = self._live, self._left, len(self.trials)
        fault, last = DROPPED, served
        for customer in customers or [None]:
            self._live, self._left = before[:2]
            del self.trials[before[2] :]
            last, answers = self._lead(served, customer, at)
            offered = self._offered(last)
            if customer and offered and self._covers(offered, wanted):
                trial = self._trial(served, "job", None, at)
                self._live = self._live.then(Assistant(last.text, served=True))
                trial.saved, trial.added = self._jump(at, wanted, len(offered), customer)
                trial.added += answers + 1
                return True
            later = [one.call for one in self._left if one.write]
            fault = (
                UNWARRANTED
                if offered and not all(any(same_record(one, it) for it in later) for one in offered)
                else DROPPED
            )
        self._live, self._left = before[:2]
        del self.trials[before[2] :]
        if (same and not (wanted and wanted[0].at <= at + 2)) or not (offered or answers):
            return None
        self._trial(replace(served, text=last.text), "job", fault, wanted[0].at if wanted else at)
        return False

    def _lead(self, served: Served, customer: Customer | None, at: int) -> tuple[Served, int]:
        """Answer a job's questions for as long as that can be done. Return its last turn, and how many there were."""
        answers = 0
        while customer and isinstance(served.asks, Slot | Question) and answers < _MOST_QUESTIONS:
            if (answer := customer.answer(served.asks)) is None:
                break
            answers += 1
            self._live = self._live.then(Assistant(served.text, served=True), User(answer))
            verdict = self.decide(self.decider, self._live)
            while isinstance(verdict, Served) and verdict.calls and not verdict.writes and self._calls(verdict, at):
                verdict = self.decide(self.decider, self._live)
            if not isinstance(verdict, Served) or verdict.routine != served.routine or not verdict.asks:
                break
            served = verdict
        return served, answers

    def _offered(self, served: Served) -> list[Call]:
        """The writes that a yes would set off."""
        if not isinstance(served.asks, ReadBack):
            return []
        verdict = self.decide(self.decider, self._live.then(Assistant(served.text, served=True), User("Yes.")))
        return [Call("", *call) for call in verdict.calls] if isinstance(verdict, Served) and verdict.writes else []

    def _covers(self, offered: Sequence[Call], wanted: Sequence[Exchange]) -> bool:
        """Whether these are among the wanted writes, and leave out no earlier one that shares an id with them."""
        met = [one for one in wanted if any(same_call(one.call, call) for call in offered)]
        skipped = (
            one
            for one in wanted
            for it in met
            if one.at < it.at and one not in met and same_record(it.call, replace(one.call, name=it.call.name))
        )
        return len(met) >= len(offered) and not any(skipped)

    def _jump(self, at: int, wanted: Sequence[Exchange], offered: int, customer: Customer) -> tuple[int, int]:
        """Say yes, and go on from the recorded write. Return the calls saved, and the messages that it spared."""
        write, whole = wanted[0].at, offered == len(wanted)
        passed = self.episode.whole.messages[at:write]
        spoken = [one for one in passed if isinstance(one, User)]
        # A real yes is wordier than a made-up one, so it is used wherever it answered a read-back of these very writes.
        own = (
            whole
            and bool(spoken)
            and passed[-1] is spoken[-1]
            and not english.YES_WORDS.isdisjoint(words(spoken[-1].text))
        )
        self._live = self._live.then(spoken[-1] if own else User(customer.yes()))
        self._unheard, self._resume = len(spoken) > own, write
        self._left = [one for one in self._left if one.at >= write]
        replies = sum(isinstance(one, Assistant) and not one.calls for one in passed)
        return min(replies, _CREDITED * whole), -len(spoken)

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
                fault = _EARLY
            trial = self._trial(served, "write" if served.writes else "read", fault, at)
            trial.parts, trial.wrong_parts = len(calls), max(matches.count(None), fault is not None)
            self._stray = (
                (trial, len(self._live.messages) + len(calls) + 1)
                if not (matches[-1] and matches[-1].at == at)
                else None
            )
            open_turns = {one.at for one in self._left if one not in matches}
            spared = {match.at for match in matches if match} - open_turns
            trial.saved = len(spared)
            if not served.writes and trial.chance == min(served.chances) < max(served.chances):
                judged = list(zip(served.chances, matches, strict=True))
                trial.reads = tuple((chance, match is None or fault == _EARLY) for chance, match in judged)
                trial.credits = tuple(min(one for one, it in judged if it and it.at == turn) for turn in spared)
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
        return same_call(replace(recorded, arguments=recorded.arguments | kept), served)

    def _reads_due(self) -> list[Exchange]:
        """A read may come early, but not from beyond a write, which could change its result."""
        barrier = next((one.at for one in self._left if self.episode.is_write(one.call)), None)
        return [one for one in self._left if barrier is None or one.at <= barrier]

    def _writes_due(self, at: int) -> list[Exchange]:
        """The agent's next writes, if it made them before anyone spoke again."""
        whole = self.episode.whole
        spoke = min((one.at for one in (*whole.requests, *whole.replies) if one.at >= at), default=len(whole.messages))
        writes = [one for one in self._left if one.at < spoke and self.episode.is_write(one.call)]
        return [one for one in writes if one.at == writes[0].at or self._covers([one.call], writes)]

    def _append(self, turn: Assistant, exchanges: list[Exchange]) -> None:
        self._live = self._live.then(turn, *(Result(one.call.id, one.result.text, one.failed) for one in exchanges))

    def _recorded(self, at: int) -> Assistant:
        turn = self.episode.whole.messages[at]
        assert isinstance(turn, Assistant)
        return turn

    def _trial(self, served: Served, kind: Kind, fault: str | None, at: int) -> Trial:
        leads = questions_in(self.decider.routine(served.routine)).leads
        closing = kind == "reply" and not served.asks and leads
        if not served.engaged:
            self._started = served.chance
        # What a job does once it is under way stands or falls with its start.
        chance = self._started if served.engaged and not closing else served.chance
        trial = Trial(
            served.routine, kind, self.episode.group, chance, self.episode.failed, closing=closing, part=served.routine
        )
        trial.at = at
        trial.asking = bool(served.asks) and not served.leads_to and leads
        trial.opens = bool(served.leads_to) and isinstance(served.asks, Slot) and not served.engaged
        trial.matter = self.episode.number, sum(one.write for one in self._left)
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


def _quoted(text: str, calls: Iterable[tuple[str, JsonObject]]) -> str:
    lines = [f"{name}({json.dumps(arguments, ensure_ascii=False)})" for name, arguments in calls]
    return "\n".join(lines or [text])[:_QUOTED]
