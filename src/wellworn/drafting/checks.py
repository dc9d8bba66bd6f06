"""What a draft must meet beyond the checks of any routine.

It must do this one job and hold nobody's details. Then it is replayed: on the users that are shown, for
counter-examples, and on the others, for its proof.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wellworn.deciding.decider import Decider
from wellworn.deciding.features import Observer
from wellworn.deciding.matter import goals_of
from wellworn.deciding.proposals import Miss, Nearness
from wellworn.drafting.study import Study
from wellworn.errors import Problem, RoutineError
from wellworn.history.scrubbing import personal_values
from wellworn.language.embeddings import embedder
from wellworn.language.everyday import names_a_thing
from wellworn.language.names import is_ordinary
from wellworn.language.words import name_words
from wellworn.learning.details import terms_in, texts_in
from wellworn.learning.episodes import FEWEST_GROUPS, Episode
from wellworn.learning.groups import people
from wellworn.learning.guarding import LOWEST_THRESHOLD
from wellworn.learning.rehearsal import Rehearsal
from wellworn.learning.written_guards import WrittenGuards
from wellworn.library.entry import Disagreement, Entry
from wellworn.messages.results import index
from wellworn.proving.drafted import cross_guarded
from wellworn.proving.examination import agreement_of, proof_of
from wellworn.proving.replay import Replay, Trial, known_order, known_results
from wellworn.proving.selection import Policy, counted, lowest_threshold, objection
from wellworn.routines.guards import Guarded
from wellworn.routines.model import CallRoutine, Routine, called_tools
from wellworn.routines.moves import Failed, HandedOver

FILE = "draft.yaml"
_SHORTEST_CODE = 4
_ADVICE = "Take it from a result or from the customer, or leave it out."


def checked(study: Study, text: str, file: str = FILE) -> Routine:
    """Raises a `RoutineError` with every fault found."""
    routine = study.library.check(text, file)
    problems = [Problem(file, 0, message) for message in _oversteps(study, routine)]
    for detail in sorted(_details(study, routine)):
        line = next((at for at, one in enumerate(text.lower().splitlines(), 1) if detail in one), 0)
        problems.append(Problem(file, line, f'holds "{detail}", which may be a detail of one user. {_ADVICE}'))
    if problems:
        raise RoutineError(problems)
    return routine


def _oversteps(study: Study, routine: Routine) -> Iterator[str]:
    whole, when, tools = study.latest.whole, routine.when, called_tools(routine)
    if routine.name != study.name:
        yield f'is named "{routine.name}", but must be named "{study.name}".'
    if when is None:
        yield 'has no "when", so it could be neither served nor proved.'
    elif when.examples:
        yield 'has "examples", which would quote customers. Leave them out.'
    if when and when.read_back:
        yield 'takes a yes to the model\'s question, by "read_back". Give it a "confirm" of its own instead.'
    if study.tool not in tools:
        yield f"never calls {study.tool}."
    for tool in (one for one in tools if one != study.tool and whole.effects.of(whole.tool(one)) == "write"):
        yield f"calls {tool}, which writes. A draft may make no other write than that of its job."
    if any(isinstance(step, CallRoutine) for step in routine.every_step):
        yield "calls another routine. A draft must stand alone."


def _details(study: Study, routine: Routine) -> set[str]:
    """What conversations hold and the business does not, going by its common prompt, its tools and the routine so far.

    Many users can share a name, so what identifies someone counts unless half of them had it.
    """
    tools = [(one.name, one.description, one.parameters) for one in study.latest.whole.tools]
    known = [study.common_prompt, json.dumps(tools, ensure_ascii=False), *texts_in(study.start and study.start.routine)]
    texts = list(texts_in(routine))
    terms = terms_in(texts) - terms_in(known)
    had: dict[tuple[str, int], set[str]] = defaultdict(set)
    half = max(FEWEST_GROUPS, people(one.group for one in study.episodes) // 2)
    for episode in study.episodes:
        others = episode.details.others | _codes(episode, terms)
        for details, fewest in ((episode.details.identifying, half), (others, FEWEST_GROUPS)):
            for detail in details & terms:
                had[detail, fewest].add(episode.group)
    contacts = personal_values("\n".join(texts)) - personal_values("\n".join(known))  # Their stand-ins too.
    return contacts | {detail for (detail, fewest), groups in had.items() if people(groups) < fewest}


def _codes(episode: Episode, terms: set[str]) -> set[str]:
    """The terms that are in its prompt or are whole values of its calls or results, and no words."""
    texts = (text for one in episode.whole.exchanges for text in (*index(one.call.arguments), *one.result.places))
    found = terms.intersection(one.lower() for one in texts if not one.isdigit())
    found = {one for one in found | (terms & terms_in(episode.whole.prompt)) if len(one) >= _SHORTEST_CODE}
    return {one for one in found if not all(is_ordinary(it) or names_a_thing(it) for it in name_words(one))}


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
