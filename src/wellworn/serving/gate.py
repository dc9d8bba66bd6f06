"""Between a routine's answer and the caller: all that the settings and the traffic have to say about serving it."""

import json
import time
from collections import OrderedDict
from collections.abc import Mapping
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
from wellworn.helper.asking import Helper
from wellworn.history.scrubbing import essence, personal_values
from wellworn.library.baseline import Baseline, BaselineChange
from wellworn.library.snapshot import Standing
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, Limits, Result, Tool, User
from wellworn.messages.results import call_identity
from wellworn.recording.comparison import is_comparable
from wellworn.serving.calls import Awaiting, Caller
from wellworn.settings import Settings

_NO_LIMITS = Limits()
_MOST_AWAITED = 1000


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
