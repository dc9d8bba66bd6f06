"""From the store to deciders, and what may withhold their answers. It is slow to import, so that waits until needed."""

import json
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from hashlib import blake2b
from itertools import count
from typing import Literal

from wellworn.deciding.consultation import no_answers
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Forwarded, Served, Unsure, Verdict
from wellworn.errors import Problem
from wellworn.helper.asking import Helper
from wellworn.history.scrubbing import essence, personal_values, secret_values
from wellworn.language.languages import languages_of
from wellworn.library import switch
from wellworn.library.baseline import Baseline, BaselineChange
from wellworn.library.snapshot import Standing, load_snapshot, revision
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, Limits, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.recording.spot_checks import is_comparable
from wellworn.recording.trail import who_names
from wellworn.routines.guards import Guarded
from wellworn.routines.model import called_tools
from wellworn.serving.calls import Awaiting, Caller
from wellworn.settings import Settings
from wellworn.store.database import Store

_NO_LIMITS = Limits()
_MOST_AWAITED = 1000

_LOCK_WAIT = 0.25


# Between a routine's answer and the caller: all that the settings and the traffic have to say about serving it.


@dataclass(frozen=True, slots=True)
class Withheld(Forwarded):
    """A routine had an answer, and the model is asked all the same."""

    answer: Served = field(repr=False)
    version: int
    purpose: Literal["spot check", "awaited", "change"]
    change: BaselineChange | None = None


class Sampler:
    """Picks the turns to check. Threads may share it: a race costs at most a check."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, str, int], count[int]] = {}
        self._awaited: OrderedDict[tuple[str, str], tuple[int, int]] = OrderedDict()

    def is_due(self, agent: str, name: str, standing: Standing, share: float) -> bool:
        """One turn in each stretch, at a place that varies so that no step of a routine is always passed over.

        Counting goes on from the store's, so short-lived processes check too. The very first turns are all served.
        """
        turn = next(self._turns.setdefault((agent, name, standing.version), count(standing.turns)))
        length = round(1 / max(share, 1e-9))
        stretch, place = divmod(turn, length)
        return standing.suspected or place == (int(length * _position(name, str(stretch))) if stretch else length - 1)

    def await_model(self, answer: Served, conversation: Conversation) -> None:
        steps = _steps(conversation)
        for awaited in _awaited(answer):
            self._awaited[_opening(conversation), awaited] = len(steps), hash(steps)
        with suppress(KeyError):
            while len(self._awaited) > _MOST_AWAITED:
                self._awaited.popitem(last=False)

    def awaits(self, answer: Served, conversation: Conversation, effects: Effects) -> bool:
        """Whether a check is waiting to see if the model makes one of these reads, or the write that this job leads to.

        Serving the answer would spoil that.
        """
        for awaited in _awaited(answer):
            if checked := self._awaited.get((_opening(conversation), awaited)):
                steps = _steps(conversation)
                if len(steps) > checked[0] and hash(steps[: checked[0]]) == checked[1]:
                    return not (answer.leads_to and _has_written(conversation, checked[0], effects))
        return False


@dataclass(frozen=True, slots=True)
class Gate:
    """Decides for one caller."""

    decider: Decider
    standings: Mapping[tuple[str, str], Standing]
    settings: Settings
    caller: Caller
    sampler: Sampler | None
    """None where nothing is recorded, so that a check could show nothing."""
    helper: Helper | None = None

    def decide(
        self, conversation: Conversation, limits: Limits = _NO_LIMITS, *, deadline: float | None = None
    ) -> Verdict:
        settings, caller = self.settings, self.caller
        if settings.rollout_percent < 100:
            key = caller.user or caller.conversation or _opening(conversation)
            if 100 * _position(caller.agent, key) >= settings.rollout_percent:
                return Forwarded("outside the rollout")
        helper = self.helper
        answer = self.decider.decide(
            conversation, limits, deadline=deadline, answers=helper.known if helper else no_answers
        )
        if helper and isinstance(answer, Unsure):
            left = None if deadline is None else deadline - time.monotonic()
            decide = partial(helper.decide, self.decider, conversation, limits, caller.agent, left)
            return Awaiting(answer.reason, lambda: self._admit(decide(), conversation))
        return self._admit(answer, conversation)

    def _admit(self, answer: Verdict, conversation: Conversation) -> Verdict:
        if not isinstance(answer, Served):
            return answer
        settings, caller = self.settings, self.caller
        name, standing = answer.routine, self.standings[caller.agent, answer.routine]
        if refusal := never_served(answer, settings):
            return refusal
        if change := standing.baseline.change_in(conversation):
            return Withheld(f"{name}: {change.reason}", answer, standing.version, "change", change)
        if refusal := instructed_anew(answer, conversation, standing.baseline):
            return refusal
        if settings.scrub and _may_hold_stand_ins(answer, conversation, settings):
            return Forwarded(f"{name}: an email or number in its answer may be a stand-in")
        if self.sampler is None or not settings.spot_check_share or not is_comparable(answer):
            return answer
        if self.sampler.awaits(answer, conversation, settings.effects):
            return Withheld(f"{name}: spot check", answer, standing.version, "awaited")
        if not self.sampler.is_due(caller.agent, name, standing, settings.spot_check_share):
            return answer
        if not answer.writes:
            self.sampler.await_model(answer, conversation)
        return Withheld(f"{name}: spot check", answer, standing.version, "spot check")


def never_served(answer: Served, settings: Settings) -> Forwarded | None:
    """The refusal, if the answer calls a tool that the settings leave to the model."""
    for tool, _ in answer.calls:
        if any(fnmatchcase(tool, pattern) for pattern in settings.never_served):
            return Forwarded(f"{answer.routine}: {tool} is never served")
    return None


def instructed_anew(answer: Served, conversation: Conversation, baseline: Baseline) -> Forwarded | None:
    """The refusal, if the application has said something since its opening prompt that it does not usually say."""
    anew = baseline.is_instructed_anew(conversation)
    return Forwarded(f"{answer.routine}: an instruction came after the opening prompt") if anew else None


def _may_hold_stand_ins(answer: Served, conversation: Conversation, settings: Settings) -> bool:
    """A constant that was learned from a scrubbed history, such as the address of a help desk, is not the real one."""
    unknown = personal_values(f"{answer.text} {json.dumps(answer.calls)}") - set(map(essence, settings.scrub_except))
    for message in reversed(conversation.messages):
        if not unknown:
            break
        unknown -= personal_values(message.text)
    return bool(unknown)


def _awaited(answer: Served) -> list[str]:
    return [answer.routine] if answer.leads_to else [call_identity(*call) for call in answer.calls]


def _has_written(conversation: Conversation, step: int, effects: Effects) -> bool:
    """Whether there is a write after so many of the user's messages and results."""
    tools = {tool.name: tool for tool in conversation.tools}
    for message in conversation.messages:
        step -= isinstance(message, User | Result)
        for call in message.calls if step <= 0 and isinstance(message, Assistant) else ():
            if effects.of(tools.get(call.name) or Tool(call.name), call.arguments) == "write":
                return True
    return False


def _opening(conversation: Conversation) -> str:
    return next((one.text[:1000] for one in conversation.messages if isinstance(one, User)), "")


def _steps(conversation: Conversation) -> tuple[str, ...]:
    return tuple(one.text for one in conversation.messages if isinstance(one, User | Result))


def _position(*key: str) -> float:
    """From 0 up to 1, evenly spread, and the same in every process."""
    return int.from_bytes(blake2b("\0".join(key).encode(errors="surrogatepass"), digest_size=6).digest()) / 2**48


@dataclass(frozen=True, slots=True)
class Loaded:
    deciders: Mapping[str, Decider]
    problems: frozenset[Problem]
    settings: Settings
    revision: int
    shadows: Mapping[str, Decider]
    """For each agent with routines in shadow: those and its live ones, as they would work together."""
    standings: Mapping[tuple[str, str], Standing]
    switched_on: bool
    sampler: Sampler
    who_names: Mapping[str, bool]
    """For each agent of which it is known, whether it names stored responses."""
    helper: Helper | None = None

    def gate(self, caller: Caller, *, checked: bool) -> Gate | Forwarded:
        if (decider := self.deciders.get(caller.agent)) is None:
            return Forwarded("no routine is live")
        return Gate(decider, self.standings, self.settings, caller, self.sampler if checked else None, self.helper)


def load(settings: Settings, known: Loaded | None, *, frozen: bool = False) -> Loaded:
    """What is live now, which is `known` itself if neither the routines nor the settings have changed."""
    # Opened anew each time: a store that was replaced is then found, and no SQLite connection lives to cross a fork.
    with Store.open(settings, create=False, timeout=_LOCK_WAIT) as store:
        if known and (known.settings, known.revision) == (settings, revision(store)):
            return known
        snapshot = load_snapshot(store)
        with store.read() as connection:
            naming = who_names(connection, store.workspace)
    deciders = {
        agent: _warm_decider(snapshot.live.get(agent, ()), settings, snapshot.idle.get(agent, ()))
        for agent in {**snapshot.live, **snapshot.idle}
    }
    shadows = {
        agent: Decider((*shadow, *snapshot.live.get(agent, ())), settings.effects, topics=settings.sensitive_topics)
        for agent, shadow in snapshot.shadow.items()
    }
    problems, sampler = frozenset(snapshot.problems), known.sampler if known else Sampler()
    return Loaded(
        deciders,
        problems,
        settings,
        snapshot.revision,
        shadows,
        snapshot.standings,
        snapshot.switched_on,
        sampler,
        naming,
        _helper(settings, known, frozen=frozen),
    )


def _helper(settings: Settings, known: Loaded | None, *, frozen: bool) -> Helper | None:
    """Its cache, its count of tokens and its rest outlast a change of the routines."""
    if settings.helper is None:
        return None
    if known and known.helper and known.settings == settings:
        return known.helper
    secret_values("The rules for secrets are slow to load, and the first question must not wait for them.")
    return Helper(settings, keeps=not frozen)


def is_switched_on(settings: Settings) -> bool:
    with Store.open(settings, create=False, timeout=_LOCK_WAIT) as store, store.read() as connection:
        return switch.is_on(connection, store.workspace)


def _warm_decider(routines: Sequence[Guarded], settings: Settings, idle: Sequence[tuple[Guarded, str]]) -> Decider:
    """A decider that has been through one conversation, so that the first real one finds its caches filled."""
    decider = Decider(routines, settings.effects, idle, settings.sensitive_topics)
    names = {name for guarded in routines for name in called_tools(guarded.routine)}
    tools = tuple(Tool(name, parameters={"type": "object"}) for name in names)
    with suppress(Exception):  # The gateway reports a decider that fails, on a call that shows why.
        languages_of("Good morning")
        decider.decide(Conversation((User("Hello"),), tools))
    return decider
