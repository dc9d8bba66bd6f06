"""A draft replayed: on the users that are shown, for counter-examples, and on the others, for its proof."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wellworn.deciding.decider import Decider
from wellworn.deciding.features import Observer
from wellworn.deciding.matter import goals_of
from wellworn.deciding.proposals import Miss, Nearness
from wellworn.drafting.study import Study
from wellworn.language.embeddings import embedder
from wellworn.learning.episodes import Episode
from wellworn.learning.guarding import LOWEST_THRESHOLD
from wellworn.learning.rehearsal import Rehearsal
from wellworn.learning.written_guards import WrittenGuards
from wellworn.library.entry import Disagreement, Entry
from wellworn.proving.drafted import cross_guarded
from wellworn.proving.examination import agreement_of, proof_of
from wellworn.proving.replay import Replay, Trial, known_order, known_results
from wellworn.proving.selection import Policy, counted, lowest_threshold, objection
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine
from wellworn.routines.moves import Failed, HandedOver


@dataclass(frozen=True, slots=True)
class Rehearsed:
    """How a draft did on the users that its drafter may see."""

    turns: int
    disagreements: Sequence[Disagreement]
    missed: Mapping[int, Sequence[str]]
    """For each conversation in which the agent did the job and the draft did not, what stopped the draft."""


class Trials:
    """A draft plays beside the live routines, which fetch what it needs. Only its own turns are judged."""

    def __init__(self, study: Study, max_error: float | None = None) -> None:
        settings = study.library.store.settings
        embedder(settings.home)  # Replies are compared by their meaning, if the model can be had.
        self._study, self._effects = study, settings.effects
        self._max_error = settings.max_error if max_error is None else max_error
        self._guards = WrittenGuards(study.episodes, study.tool)
        self._results, self._order = known_results(study.episodes), known_order(study.episodes)
        live = (one.guarded for one in study.library.list() if one.state == "live" and one.name != study.name)
        whole = study.latest.whole
        self._company = [one for one in live if one and goals_of(one.routine, whole) != ([study.tool], True)]
        self._fitted: dict[str, dict[str, Guarded]] = {}

    def rehearse(self, routine: Routine) -> Rehearsed:
        study, guarded = self._study, self._cross_guarded(routine)
        shown = [one for one in study.episodes if one.group in study.shown]
        trials = counted(self._replay(guarded, shown, LOWEST_THRESHOLD))
        missed = {
            one.number: list(dict.fromkeys(self._obstacles(guarded[one.group], one)))
            for one in study.done
            if one.group in study.shown and not self._was_done(one, trials)
        }
        return Rehearsed(len(trials), [one.disagreement for one in trials if one.disagreement], missed)

    def propose(self, routine: Routine, by: str | None = None) -> Entry:
        """Prove it on the users that were never shown, and store it whatever the outcome."""
        study, guarded = self._study, self._cross_guarded(routine)
        unseen = [one for one in study.episodes if one.group not in study.shown]
        trials = self._replay(guarded, unseen, LOWEST_THRESHOLD)
        adjustable = routine.when is not None and routine.when.guarded
        threshold = lowest_threshold(trials, self._max_error) if adjustable else LOWEST_THRESHOLD
        trials = counted(trials if threshold == LOWEST_THRESHOLD else self._replay(guarded, unseen, threshold))
        fault = objection(trials, self._max_error)
        reason = f"{fault or agreement_of(trials)}. Users shown to the drafter ({len(study.shown)}) are left out"
        versions = study.library.versions(study.name) if study.start else ()
        if earlier := sum(one.origin == "drafted" for one in versions):
            reason += f". The same users have judged earlier drafts ({earlier}), which flatters the best of them"
        calls = sum(len(one.moments) for one in unseen)
        proof = proof_of(trials, not fault, reason, calls, self._max_error)
        whole = Policy({study.name: threshold}).applied_to(self._guards.fit(routine, study.episodes))
        return study.library.add_draft(whole, proof, learned_through=study.episodes[-1].number, by=by)

    def _cross_guarded(self, routine: Routine) -> dict[str, Guarded]:
        if (key := repr(routine)) not in self._fitted:
            self._fitted[key] = cross_guarded(routine, self._study.episodes, self._guards)
        return self._fitted[key]

    def _replay(self, guarded: Mapping[str, Guarded], episodes: Sequence[Episode], threshold: float) -> list[Trial]:
        name, trials = self._study.name, list[Trial]()
        for episode in episodes:
            draft = Policy({name: threshold}).applied_to(guarded[episode.group])
            decider = Decider([draft, *self._company], self._effects)
            trials += Replay(episode, decider, self._results, self._order).run()
        return [one for one in trials if one.part == name]

    def _was_done(self, episode: Episode, trials: Sequence[Trial]) -> bool:
        agreed = [one for one in trials if one.matter[0] == episode.number and not one.disagreement]
        if not episode.whole.succeeded[self._study.tool][0].write:
            return bool(agreed)
        return sum(one.parts for one in agreed if one.kind == "write") >= self._study.instances_in(episode)

    def _obstacles(self, guarded: Guarded, episode: Episode) -> Iterator[str]:
        """Why the draft would not have taken the agent's turns, up to the job's last call."""
        decider, last = Decider([guarded], self._effects), episode.whole.succeeded[self._study.tool][-1].at
        moments = [one for one in episode.moments if len(one.situation.messages) <= last]
        found = (decider.consider(guarded, one.situation, Observer(one.situation)) for one in moments)
        misses = [one for one in found if isinstance(one, Miss)]
        near = [one for one in misses if one.nearness > Nearness.FAR or one.chance]
        yield from (one.reason for one in near or misses[-1:])
        goals = ((one, it) for one in moments for it in one.exchanges if it.call.name == self._study.tool)
        played = [Rehearsal(guarded, moment, goal) for moment, goal in goals]
        if played and not any(one.succeeds() for one in played):
            end = played[-1].ending
            cause = f" ({self._study.scrubber.text(end.reason)[:300]})" if isinstance(end, Failed | HandedOver) else ""
            yield f"even with every question answered, its steps do not come to the agent's call{cause}"
