"""The helper model's part in a proof: its answers, and the routines for which they are worth having."""

import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace

from wellworn.deciding.decider import Decider, consulted
from wellworn.deciding.decision import Verdict
from wellworn.deciding.queries import Query
from wellworn.deciding.questions import questions_in
from wellworn.deciding.situation import Situation
from wellworn.helper import stored_calls
from wellworn.helper.asking import Helper
from wellworn.learning.drafts import listed
from wellworn.learning.guarding import LOWEST_THRESHOLD
from wellworn.library.entry import Proof
from wellworn.proving.replay import Trial
from wellworn.proving.selection import Policy, questions_of
from wellworn.routines.guards import REPLY, Guarded
from wellworn.routines.model import AskModel
from wellworn.store.database import Store

_SECONDS = 60.0
"""For one answer. Nobody is waiting, and a local server may have to load its model."""
_TRIES = 3
_LONGEST_PAUSE = 65.0
_LEAST_GAIN, _LEAST_SHARE = 3, 0.05
"""In calls, and as a share of those saved without the helper. A smaller gain may be luck, and pays for nothing."""
_FAULT = 2
"""What a disagreement costs in that reckoning, in calls."""
_CHARACTERS_PER_TOKEN = 4


@dataclass
class Answering:
    """The answers for one proof. A replay goes on without those that it lacks, and they are then asked together."""

    store: Store
    agent: str
    tell: Callable[[str], object]
    trouble: str = ""
    """Why some questions got no answer, if that is so. No more are asked then."""
    wanted: dict[Query, None] = field(default_factory=dict)
    misses: int = 0
    """How often a turn was decided without an answer that is still to be asked for."""
    asked: int = 0
    answers: dict[Query, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._helper = Helper(self.store.settings, store=self.store)
        self.identity, self.model = self._helper.limits.identity, self._helper.limits.model

    def replayed(
        self, count: int, play: Callable[[int, Callable[[Decider, Situation], Verdict]], list[Trial]]
    ) -> list[Trial]:
        """The trials of so many conversations. Each is played again while its answers lead to new questions."""
        trials: dict[int, list[Trial]] = {}
        due = list(range(count))
        while due:
            again = []
            for at in due:
                before, trials[at] = self.misses, play(at, self._decide)
                again += [at] * (self.misses > before)
            due = again if self._ask_wanted() else []
        return [trial for at in range(count) for trial in trials[at]]

    def _decide(self, decider: Decider, situation: Situation) -> Verdict:
        lacking: list[Query] = []

        def look_up(query: Query) -> str:
            with self.store.read() as connection:
                answer = stored_calls.answer_to(connection, self.store.workspace, self._helper.digest(query))
            if answer is None:
                lacking.append(query)
            else:
                self.answers[query] = answer
            return answer or ""

        verdict = consulted(lambda answers: decider.decide_in(situation, answers=answers), self.answers.get, look_up)
        if lacking:  # Whether the later ones are needed depends on the first.
            self.wanted[lacking[0]] = None
            self.misses += 1
        return verdict

    def _ask_wanted(self) -> bool:
        """Say how many questions there are, and ask them. Returns whether any were, and all got an answer."""
        waiting, self.wanted = deque(self.wanted), {}
        if not waiting or self.trouble:
            return False
        tokens = sum(len(one.instruction + one.text) for one in waiting) // _CHARACTERS_PER_TOKEN
        count = f"{len(waiting):,} {'more ' * bool(self.asked)}question{'s' * (len(waiting) > 1)}"
        self.tell(f"Asking the helper {self.model} {count}, of about {tokens:,} tokens.")
        helper, failures = self._helper, Counter[Query]()
        flying: dict[Future[str | None], Query] = {}
        while flying or (waiting and not self.trouble):
            # Until one has been answered they go singly, so that a wrong key costs one call.
            while waiting and not self.trouble and not helper.rest and (self.asked or not flying):
                if (outcome := helper.start(waiting[0], self.agent, _SECONDS)) is None:
                    break
                flying[outcome] = waiting.popleft()
            if not flying:
                time.sleep(helper.rest or 0.01)
            for outcome in wait(flying, return_when=FIRST_COMPLETED).done:
                query = flying.pop(outcome)
                if (answer := outcome.result()) is not None:
                    self.answers[query], self.asked = answer, self.asked + 1
                    continue
                failures[query] += 1
                waiting.appendleft(query)
                if not self.asked or failures[query] >= _TRIES or not 0 < helper.rest <= _LONGEST_PAUSE:
                    self.trouble = helper.trouble or "it gave no answer"
        helper.flush(_SECONDS)
        return not self.trouble


def may_ask(guarded: Guarded, writes: Collection[str]) -> bool:
    """Whether a routine could have a question: it leads a job, has an `ask_model` step, or reports one of `writes`."""
    routine = guarded.routine
    reports = REPLY in guarded.guards and routine.when is not None and not set(routine.when.follows).isdisjoint(writes)
    return reports or questions_in(routine).leads or any(isinstance(step, AskModel) for step in routine.every_step)


def with_helper(first: Policy, alone: Policy, parts: Collection[str], identity: str) -> Policy:
    """Where the search begins if these `parts` have the helper. All others stand as they were proved `alone`."""
    helped = {one for one in first.thresholds if one in parts or any(one == questions_of(job) for job in parts)}
    thresholds = {**alone.thresholds, **dict.fromkeys(helped, LOWEST_THRESHOLD)}
    return replace(
        first, thresholds=dict(sorted(thresholds.items())), helper=identity, helped=frozenset(helped), alone=alone
    )


def told(proof: Proof, helped: Proof, alone: Proof) -> Proof:
    """With a word on how the routine did the other way."""
    if proof.aid and proof.aid.reading:
        without = f"saved {alone.saved} calls, against {proof.saved}" if alone.passed else "did not pass"
        return replace(proof, reason=f"{proof.reason} with the helper; without, it {without}")
    if (helped.served, helped.disagreed) == (alone.served, alone.disagreed):
        return proof
    record = f"it saved {helped.saved} calls and disagreed on {helped.disagreed} of {helped.served} turns"
    verdict = "which is no clear gain" if helped.passed else "and did not pass"
    return replace(proof, reason=f"{proof.reason}. With the helper {record}, {verdict}")


def gaining(parts: Collection[str], helped: Sequence[Trial], alone: Sequence[Trial]) -> set[str]:
    """Those of the parts that do clearly better with the helper, counting a job's questions with the job."""
    worth, before = _worth(helped), _worth(alone)

    def total(worths: Mapping[str, int], part: str) -> int:
        return worths[part] + worths[questions_of(part)]

    return {one for one in parts if is_gain(total(worth, one), total(before, one))}


def is_gain(helped: int, alone: int, share: float = _LEAST_SHARE) -> bool:
    return helped - alone >= max(_LEAST_GAIN, share * alone)


def _worth(trials: Sequence[Trial]) -> Counter[str]:
    worth = Counter[str]()
    for trial in trials:
        worth[trial.part] += trial.saved - _FAULT * (trial.disagreement is not None)
    return worth


def note_on(answering: Answering, proofs: Mapping[str, Proof], saved: int, saved_alone: int | None) -> str:
    """For the report."""
    helper = f"The helper {answering.model}"
    if answering.trouble:
        return f"{helper} was left out of the proof: {answering.trouble}."
    if not answering.answers:
        return f"{helper} is not used, since no routine had a question for it."
    outside = sum(not one for one in answering.answers.values())
    counts = f"{len(answering.answers):,} questions, of which {answering.asked:,} were new"
    answered = f"{helper} was tried on {counts} and {outside:,} got no answer among the choices."
    if not (names := sorted(name for name, proof in proofs.items() if proof.aid)):
        return f"{answered} No routine gains by it, so it is not used."
    return f"{answered} It is used for {listed(names)}, and raises the calls saved from {saved_alone:,} to {saved:,}."
