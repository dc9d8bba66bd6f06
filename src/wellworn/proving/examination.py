"""Learning from a history, and finding out how what was learned does on users that it has not seen."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Verdict
from wellworn.deciding.situation import Situation
from wellworn.learning.drafts import Draft
from wellworn.learning.episodes import Episode
from wellworn.learning.guarding import LOWEST_THRESHOLD
from wellworn.learning.learner import Learner
from wellworn.learning.replies import ReplyKind
from wellworn.library.entry import Proof
from wellworn.messages.effects import Effects
from wellworn.proving.bounds import upper_bound
from wellworn.proving.folds import Fold, fold_of, split
from wellworn.proving.garbage import sweep, sweeping
from wellworn.proving.helped import Answering, gaining, is_gain, may_ask, told, with_helper
from wellworn.proving.kept_offers import KeepingDecider, Offers
from wellworn.proving.replay import Replay, Trial, known_order, known_results
from wellworn.proving.selection import (
    Policy,
    asks_too_much,
    best_policy,
    beyond_help,
    by_part,
    counted,
    is_within,
    objection,
    pool,
    questions_of,
    sure_openings,
)
from wellworn.routines.guards import Guarded

Progress: TypeAlias = Callable[[str, float], object]
"""Told what is being done, and the share of the work that is over."""

_AIMS = (1, 1, 1, 1, 1, 0.9, 0.7, 0.5)
"""The share of the cap that each round aims for. A choice at the very limit can keep landing just beyond it."""
_QUOTED_DISAGREEMENTS = 10


@dataclass(frozen=True)
class Fixed:
    """A routine that is proved as it stands, since a person wrote or edited it."""

    guarded: Guarded
    learned_through: int
    shown: Collection[str] = ()
    """The groups that whoever drafted it may have read, on which it is not tried."""
    refitted: Mapping[str, Guarded] | None = None
    """For a draft: by group, the routine with guards that were learned without that group."""

    def as_tried(self, episode: Episode, fold: Fold) -> Guarded | None:
        """An edit of a learned routine is tried with the guards that were learned without this conversation."""
        if episode.group in self.shown:
            return None
        if episode.number > self.learned_through:
            return self.guarded
        original = next((one for one in fold.routines if one.routine.name == self.guarded.routine.name), None)
        original = original if self.refitted is None else self.refitted.get(episode.group)
        if original is None:
            return None
        kept = original.guards.keys() & self.guarded.guards.keys()
        guards = {key: replace(original.guards[key], threshold=self.guarded.guards[key].threshold) for key in kept}
        return Guarded(self.guarded.routine, guards)


@dataclass
class Examination:
    episodes: Sequence[Episode]
    """What is learned from, and cross-validated on."""
    later: Sequence[Episode]
    """Conversations that are only tested on."""
    fixed: Sequence[Fixed]
    effects: Effects
    max_error: float
    progress: Progress
    learner: Learner = field(default_factory=Learner)
    answering: Answering | None = None
    """The helper model, if one is set."""
    _offers: dict[Episode, dict[str, Offers]] = field(default_factory=dict, init=False)

    @sweeping()
    def run(self) -> "Results":
        self.progress("Finding the jobs that recur", 0.05)
        sweep()
        drafts = self.learner.learn(self.episodes)
        sweep()
        folds = self._folds([draft for draft in drafts if not draft.lacks])
        written = {one.guarded.routine.name for one in self.fixed}
        names = {draft.name for draft in drafts} | written
        learned = [draft for draft in drafts if draft.name not in written and not draft.lacks]
        adjustable = {draft.name for draft in learned if draft.guarded.guards}
        reporting = {draft.job: draft.name for draft in learned}
        reports = {one.name: reporting.get(str(ReplyKind(one.segments[0].tool)), "") for one in learned if one.segments}
        adjustable |= {questions_of(one.name) for one in learned if one.segments and not one.segments[0].exchange.write}
        policy = Policy(
            dict.fromkeys(sorted({*(one.name for one in learned), *adjustable, *written}), LOWEST_THRESHOLD), reports
        )
        self.progress("Replaying conversations", 0.7)
        first = self._replay(folds, policy)
        on_request = {one.name for one in drafts if (when := one.guarded.routine.when) and when.requests}
        pooled = frozenset() if self._unmatched_writes_wrongly(folds) else pool(first, on_request - written)
        search = partial(self._search, folds, names, adjustable, pooled)
        results = search(policy, first)
        if self.answering:
            routines = [*(one.guarded for one in learned), *(one.guarded for one in self.fixed)]
            results = self._helped(lambda start: search(start, self._replay(folds, start)), policy, results, routines)
        lacking = {
            one.name: replace(results.proofs[one.name], reason=one.lacks)
            for one in drafts
            if one.lacks and one.name not in written
        }
        return replace(results, drafts=drafts, proofs={**results.proofs, **lacking})

    def _search(
        self,
        folds: Sequence[Fold],
        names: set[str],
        adjustable: set[str],
        pooled: frozenset[str],
        policy: Policy,
        first: list[Trial],
    ) -> "Results":
        """The policy that saves the most within the cap, and its proofs. `first` are the trials under `policy`."""
        if openings := sure_openings(first, self.max_error, adjustable & policy.reports.keys()):
            policy = replace(policy, openings=openings)
            first = self._replay(folds, policy)
        trials = first
        # A routine that cannot be mended takes turns from others and misleads them, so they are judged without it.
        hopeless = beyond_help(first, self.max_error, policy, adjustable)
        if hopeless:
            policy = replace(
                policy, thresholds={name: one for name, one in policy.thresholds.items() if name not in hopeless}
            )
            trials = self._replay(folds, policy)
            first = [*trials, *(one for one in first if one.part in hopeless)]
        # One that is dropped or made stricter changes what the others meet too, so each choice is tried again.
        for round_, aim in enumerate(_AIMS):
            stricter = best_policy(trials, aim * self.max_error, policy, adjustable, pooled)
            if stricter == policy:
                break
            self.progress("Checking the routines together", 0.82 + 0.02 * round_)
            policy, trials = stricter, self._replay(folds, stricter)
            records = by_part(trials)
            if is_within(counted(trials), self.max_error) and not any(
                objection(records[one], self.max_error, pooled=one in pooled) for one in policy.thresholds
            ):
                break
        else:
            policy, trials = Policy({}), []
        calls = sum(len(episode.moments) for episode in (*self.episodes, *self.later))
        records, earlier = by_part(trials), by_part(first)
        proofs = {
            name: self._proof(
                records[name] if name in policy.thresholds else earlier[name], name, policy, calls, name in pooled
            )
            for name in sorted(names)
        }
        return Results((), policy, counted(trials), proofs, calls)

    def _helped(
        self, search: Callable[[Policy], "Results"], first: Policy, alone: "Results", routines: Sequence[Guarded]
    ) -> "Results":
        """Try the helper for every routine that could ask it, and then for those alone that gain by it."""
        assert self.answering is not None
        writes = {
            one.call.name for episode in (*self.episodes, *self.later) for one in episode.whole.exchanges if one.write
        }
        parts = {one.routine.name for one in routines if may_ask(one, writes)}
        tried, results = None, alone
        while parts:
            found = search(with_helper(first, alone.policy, parts, self.answering.identity))
            if self.answering.trouble:
                return alone
            tried, kept = tried or found, gaining(parts, found.trials, alone.trials)
            if kept >= parts & {*found.policy.thresholds, *alone.policy.thresholds}:
                results = found if is_gain(found.saved, alone.saved, share=0) else alone
                break
            parts = kept
        proofs = {
            name: one if one.passed or alone.proofs[name].passed else alone.proofs[name]
            for name, one in results.proofs.items()
        }
        for guarded in routines if tried else ():
            name = guarded.routine.name
            written = any(guarded is one.guarded for one in self.fixed)
            aid = results.policy.aid_for(guarded) if written else results.policy.applied_to(guarded).aid
            proofs[name] = replace(proofs[name], aid=aid)
            if tried and may_ask(guarded, writes):
                proofs[name] = told(proofs[name], tried.proofs[name], alone.proofs[name])
        return replace(results, proofs=proofs, saved_alone=alone.saved)

    def _folds(self, drafts: Sequence[Draft]) -> list[Fold]:
        parts = split(self.episodes)
        folds = [Fold([draft.guarded for draft in drafts], self.later)]
        for number, unseen in enumerate(parts):
            self.progress(f"Cross-validating, part {number + 1} of {len(parts)}", 0.25 + 0.45 * number / len(parts))
            held_out = {episode.group for episode in unseen}
            seen = [episode for episode in self.episodes if episode.group not in held_out]
            some = self.learner.learn(seen, examples=False) if drafts else []
            sweep()  # What learning leaves behind is large and holds circles, and would pile up part by part.
            folds.append(fold_of([one for one in some if not one.lacks], drafts, unseen))
        self.learner.drop_examples()
        return folds

    def _unmatched_writes_wrongly(self, folds: Sequence[Fold]) -> bool:
        """Such a routine would never serve, but its wrong write shows that the method can make one."""
        tried = [(Decider([one], self.effects), fold.unseen) for fold in folds for one in fold.unmatched]
        return any(
            trial.kind == "write" and trial.disagreement
            for decider, unseen in tried
            for episode in unseen
            for trial in Replay(episode, decider, {}, {}).run()
        )

    def _replay(self, folds: Sequence[Fold], policy: Policy) -> list[Trial]:
        results = known_results((*self.episodes, *self.later))
        order = known_order((*self.episodes, *self.later))
        replaced = {one.guarded.routine.name for one in self.fixed}
        played: list[tuple[Episode, list[Guarded]]] = []
        for fold in folds:
            learned = [policy.applied_to(one) for one in fold.routines if one.routine.name not in replaced]
            for episode in fold.unseen:
                standing = filter(None, (one.as_tried(episode, fold) for one in self.fixed))
                routines = [*(replace(one, aid=policy.aid_for(one)) for one in standing), *learned]
                if admitted := [one for one in routines if one.routine.name in policy.thresholds]:
                    played.append((episode, admitted))

        def play(at: int, decide: Callable[[Decider, Situation], Verdict]) -> list[Trial]:
            episode, admitted = played[at]
            decider = KeepingDecider(admitted, self.effects, self._offers.setdefault(episode, {}))
            return Replay(episode, decider, results, order, decide=decide).run()

        if self.answering and policy.helped:
            trials = self.answering.replayed(len(played), play)
        else:
            trials = [trial for at in range(len(played)) for trial in play(at, Decider.decide_in)]
        for trial in trials:
            trial.part = (trial.closing and policy.reports.get(trial.routine)) or trial.part
            trial.part = questions_of(trial.routine) if trial.asking and trial.routine in policy.reports else trial.part
        return trials

    def _proof(self, trials: list[Trial], name: str, policy: Policy, calls: int, pooled: bool) -> Proof:
        if name in policy.thresholds:
            reason = agreement_of(trials)
            if objection(trials, self.max_error):
                reason = f"proved together with the other routines on a request; by itself it {reason}"
        else:
            reason = objection(trials, self.max_error, pooled=pooled) or self._crowded_out(trials)
        return proof_of(trials, name in policy.thresholds, reason, calls, self.max_error)

    def _crowded_out(self, trials: list[Trial]) -> str:
        if asks_too_much(trials):
            return "unstable: its questions cost the customer more than one message beyond the agent's, on average"
        faults = sum(trial.disagreement is not None for trial in trials)
        cap = f"the bound on all served turns would pass {self.max_error:.0%}"
        if faults <= 0.5 * self.max_error * len(trials):
            return f"too rare: with only {len(trials)} turns to go by, {cap}"
        return f"unstable: it disagreed with the agent on {faults} of {len(trials)} turns, and with it {cap}"


def agreement_of(trials: Sequence[Trial]) -> str:
    agreed, groups = sum(not trial.disagreement for trial in trials), len({trial.group for trial in trials})
    return f"agreed with the agent on {agreed} of {len(trials)} turns for {groups} users"


def proof_of(trials: Sequence[Trial], passed: bool, reason: str, calls: int, max_error: float) -> Proof:
    faults = [trial.disagreement for trial in trials if trial.disagreement]
    groups, saved = len({trial.group for trial in trials}), sum(trial.saved for trial in trials)
    quoted = sorted(faults, key=lambda fault: (fault.failed, fault.conversation))[:_QUOTED_DISAGREEMENTS]
    figures = len(trials), len(faults), groups, upper_bound(trials), saved, calls
    return Proof(passed, reason, *figures, tuple(quoted), max_error)


@dataclass(frozen=True)
class Results:
    drafts: Sequence[Draft]
    policy: Policy
    trials: Sequence[Trial]
    """The turns that the admitted routines served, working together."""
    proofs: Mapping[str, Proof]
    calls: int
    saved_alone: int | None = None
    """The calls that would be saved without the helper model, if one was tried."""

    @property
    def saved(self) -> int:
        return sum(trial.saved for trial in self.trials)
