"""Learning a routine's guards, by letting it propose at every turn of the past and seeing what the agent did."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from wellworn.deciding.agreement import difference
from wellworn.deciding.decider import burying
from wellworn.deciding.features import SAID, UNMET, UNPROMPTED, Observer, fields_of
from wellworn.deciding.proposals import Proposal, awaited_by, propose
from wellworn.deciding.situation import Situation
from wellworn.deciding.spans import user_spans
from wellworn.learning.drafts import Draft, identifier
from wellworn.learning.episodes import FEWEST_GROUPS, Episode, Moment, users
from wellworn.learning.fitting import Example, Fitter
from wellworn.learning.rehearsal import Rehearsal
from wellworn.learning.replies import ReplyKind
from wellworn.learning.segments import Segment
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wishes import next_writes
from wellworn.messages.results import call_identity, spelled
from wellworn.routines.guards import (
    OPENING,
    REPLY,
    START,
    UNKNOWN_SHARE,
    Features,
    Guard,
    Guarded,
    Lexicon,
    call_key,
    input_key,
)
from wellworn.routines.model import USER, Choose, Collect, Routine, called_tools

LOWEST_THRESHOLD = 0.5
"""Where guards start. Proof raises them as far as it must."""
_INPUT_THRESHOLD = 0.3

# What holds for any agent until its history shows otherwise. A short history has few examples of the exceptions.
_INPUT_LEANINGS = {"is function word": -2.0, "failed before": -0.3, "age 0": 0.5}
_CALL_LEANINGS = {
    "value named": 1.0,
    "doubt about inputs": -0.5,
    "another of its list named": -1.5,
    "talk has another id": -0.5,
}
_ANSWER_LEANINGS = {
    "request asks for information": -2.5,
    "request has a name": -2.0,
    "request has a figure": -2.0,
    "request has an address": -2.0,
    UNKNOWN_SHARE: -1.5,
}
_PARTICULARS = tuple(name for name in _ANSWER_LEANINGS if name != UNKNOWN_SHARE)
"""What a message can hold that a stock reply would pass over."""
_RECORD_LEANINGS = {"unknown words": -5.0, "request has a new name": -3.0, "request has a figure": -1.5}
_REPORT_LEANINGS = {
    "request asks": -1.5,
    "request adds something": -1.5,
    "another record in the last exchange": -2.5,
    "several asked for and one done": -1.5,
    "deed of the request not done": -1.5,
}

_SLOT_THRESHOLD = 0.5
_SLOT_STIFFNESS = 0.15
_SLOT_LEANINGS = {
    "under its own deed, by the customer": 2.0,
    "by id": 2.0,
    "by name": 1.0,
    "by form": 1.5,
    "by word": -0.5,
    "by bare": -1.0,
    "by detail": -0.5,
}
_START_LEANINGS = {
    "own deed in the request": 0.7,
    "own verb in the latest wish": 0.7,
    "rival deed in the request": -1.0,
    "rival thing in the latest wish": -1.0,
    "own deed denied in the reply": -1.5,
    "request has a condition": -0.5,
    "request refuses": -1.0,
    "matter has a rival deed": -0.5,
    "job asks after a question for a yes": -1.0,
    "a later slot unsaid": -0.5,
    "the first slot settled by a part": -1.5,
}
_INQUIRY_LEANINGS = _START_LEANINGS | {"unknown words": -5.0}
"""For a job that only reads. No read-back shows the customer that it took their question for another."""
_LONGEST_LEAD = 4
"""Replies of the agent between a job's start and its write."""
_OBSERVERS = 100
"""Enough for one conversation. Kept for every turn, they would be a fifth of learning's memory."""

_Labelled = Iterator[tuple[str, Features, bool]]
_Source = tuple[str, Callable[[Episode], _Labelled]]
"""What a routine's examples are kept under, and how they are gathered."""
_ByKey = dict[str, list[Example]]


class GuardLearner:
    """Keeps the examples that it gathers, since most routines come out the same in every fold."""

    def __init__(self) -> None:
        self._fitter = Fitter()
        self._gathered: dict[str, dict[Episode, list[tuple[str, Example]]]] = defaultdict(dict)

    def guard(self, drafts: Sequence[Draft], episodes: Sequence[Episode], vocabulary: Vocabulary) -> list[Draft]:
        """The drafts with their guards. A job's report has the guard of the routine that reports the same call."""
        ends = {one.segments[0].tool for one in drafts if one.segments and not one.lacks}
        done = self._guard_turns([one for one in drafts if one.kind != "job"], episodes, vocabulary, ends)
        reports = {one.job: one.guarded.guards.get(REPLY) for one in done.values()}
        jobs = [one for one in drafts if one.kind == "job" and not one.lacks]
        slots = {one.name: self._slot_guards(one, vocabulary) for one in jobs}
        starts = self._starts(jobs, slots, episodes, ends)
        writing = [example for one in jobs if one.segments[0].exchange.write for example in starts[one.name][START]]
        leanings = dict(_START_LEANINGS)
        if writing:
            shared = self._fitter.fit(writing, vocabulary, LOWEST_THRESHOLD, None, leanings, only=_is_general)
            leanings = dict(shared.weights)
        for job in jobs:
            guards = slots[job.name]
            for key, examples in (pair for pair in starts[job.name].items() if pair[1]):
                outlook = (None, leanings) if job.segments[0].exchange.write else (Lexicon(SAID), _INQUIRY_LEANINGS)
                guards[key] = self._fitter.fit(examples, vocabulary, LOWEST_THRESHOLD, *outlook)
            if START in guards and job.segments[0].exchange.write:
                guards[OPENING] = guards[START]
            if report := reports.get(str(ReplyKind(job.segments[0].tool))):
                guards[REPLY] = report
            done[job.name] = replace(job, guarded=Guarded(job.guarded.routine, dict(sorted(guards.items()))))
        return [done.get(one.name, one) for one in drafts]

    def _slot_guards(self, job: Draft, vocabulary: Vocabulary) -> dict[str, Guard]:
        routine = job.guarded.routine
        neutral = Guarded(
            routine, {input_key(step.var): Guard(0, {}) for step in routine.every_step if isinstance(step, Collect)}
        )
        by_episode: dict[Episode, list[Segment]] = defaultdict(list)
        for segment in job.segments:
            by_episode[segment.moment.episode].append(segment)

        def gather(episode: Episode) -> _Labelled:
            for segment in by_episode[episode]:
                rehearsal = Rehearsal(neutral, segment.moment, segment.exchange, heeds_the_talk=False)
                rehearsal.succeeds()
                yield from rehearsal.candidates()

        examples = self._examples({job.name: (f"slots {_outline(job)}", gather)}, list(by_episode))[job.name]
        return {
            key: self._fitter.fit(found, vocabulary, _SLOT_THRESHOLD, None, _SLOT_LEANINGS, stiffness=_SLOT_STIFFNESS)
            for key, found in examples.items()
            if users(found) >= FEWEST_GROUPS
        }

    def _starts(
        self, jobs: Sequence[Draft], slots: Mapping[str, dict[str, Guard]], episodes: Sequence[Episode], ends: set[str]
    ) -> dict[str, _ByKey]:
        """The examples gathered for the first form of a job stand in for those of later ones, which differ little."""
        observe = lru_cache(_OBSERVERS)(Observer)
        sources: dict[str, _Source] = {}
        for job in jobs:
            guarded = Guarded(job.guarded.routine, slots[job.name])
            sources[job.name] = f"start {_outline(job)}", partial(_openings, guarded, ends, observe)
        return self._examples(sources, episodes)

    def _guard_turns(
        self, drafts: Sequence[Draft], episodes: Sequence[Episode], vocabulary: Vocabulary, ends: set[str]
    ) -> dict[str, Draft]:
        """Those of the drafts that need guards, with them. The guards on inputs choose what the others are shown."""
        needing = {one.name: one for one in drafts if (when := one.guarded.routine.when) and when.guarded}
        observe = lru_cache(_OBSERVERS)(Observer)
        guards: dict[str, dict[str, Guard]] = {}
        sources: dict[str, _Source] = {}
        for name, draft in needing.items():
            routine = draft.guarded.routine
            essence = repr(replace(routine, name="", description=""))
            spans: _ByKey = {}
            if any(wanted.source == "user" for wanted in routine.inputs.values()):
                spans = self._examples({name: (f"inputs {essence}", partial(_spans, routine))}, episodes)[name]
            guards[name] = {
                key: self._fitter.fit(found, vocabulary, _INPUT_THRESHOLD, None, _INPUT_LEANINGS)
                for key, found in spans.items()
            }
            choosing = Guarded(routine, dict(guards[name]))
            sources[name] = f"{essence} {sorted(spans)}", partial(_turns, choosing, ends, observe)
        for name, examples in self._examples(sources, episodes).items():
            draft, routine, own = needing[name], needing[name].guarded.routine, guards[name]
            for key, found in examples.items():
                lexicon, leanings = _outlook(routine, key, vocabulary)
                warnings = _PARTICULARS if leanings is _ANSWER_LEANINGS else ()
                own[key] = self._fitter.fit(found, vocabulary, LOWEST_THRESHOLD, lexicon, leanings, warnings=warnings)
            if REPLY in own and "result" in routine.inputs:
                fields = frozenset(one for moment in draft.moments for one in fields_of(moment.situation))
                own[REPLY] = replace(own[REPLY], fields=fields)
            needing[name] = replace(draft, guarded=Guarded(routine, dict(sorted(own.items()))))
        return needing

    def _examples(self, sources: Mapping[str, _Source], episodes: Sequence[Episode]) -> dict[str, _ByKey]:
        """For each routine. All take one conversation together, while the analysis of its texts is still cached."""
        found: dict[str, _ByKey] = {name: defaultdict(list) for name in sources}
        for episode in episodes:
            for name, (essence, gather) in sources.items():
                gathered = self._gathered[essence]
                if episode not in gathered:
                    gathered[episode] = [
                        (key, self._fitter.example(episode.group, features, agreed))
                        for key, features, agreed in gather(episode)
                    ]
                for key, example in gathered[episode]:
                    found[name][key].append(example)
        return found


def _outline(job: Draft) -> str:
    return repr(
        (job.job, sorted(step.var for step in job.guarded.routine.every_step if isinstance(step, Choose | Collect)))
    )


def _is_general(feature: str) -> bool:
    """Whether a feature of a start means the same for every job."""
    return ": " not in feature and not feature.startswith("slot ")


def _openings(job: Guarded, ends: set[str], observe: Callable[[Situation], Observer], episode: Episode) -> _Labelled:
    """Each turn at which the job could have started, and whether that would have been right."""
    for moment in episode.moments:
        proposal = propose(job, moment.situation)
        if proposal and proposal.starts and (right := _is_wanted(job, proposal, moment, ends)) is not None:
            yield proposal.start_key, observe(moment.situation).start(proposal), right


def _is_wanted(job: Guarded, proposal: Proposal, moment: Moment, ends: set[str]) -> bool | None:
    """None where the customer did want the job, but had other things to talk over first."""
    whole, now = moment.episode.whole, len(moment.situation.messages)
    ahead = [one for one in whole.exchanges if one.at >= now]
    if not proposal.matter.writes:
        if proposal.moves:
            return any(
                one.at == now and one.identity == call_identity(proposal.moves[0].tool, proposal.moves[0].arguments)
                for one in ahead
            )
        return not moment.turn.calls and difference(proposal.text, moment.turn.text, moment.situation) is None
    for goal in next_writes(ahead, [one.at for one in whole.requests]):
        rehearsal = Rehearsal(job, moment, goal)
        if goal.call.name in proposal.matter.goals and not goal.failed and rehearsal.succeeds():
            replies = sum(now <= one.at < goal.at for one in whole.replies)
            if (
                any(one.at < goal.at and not one.write and one.call.name in ends for one in ahead)
                or rehearsal.questions > replies + 1
            ):
                return False
            return True if replies <= _LONGEST_LEAD else None
    return False


def _outlook(routine: Routine, key: str, vocabulary: Vocabulary) -> tuple[Lexicon | None, Features]:
    """The words that a step's guard keeps count of, and what it assumes.

    Whatever answers the user's own words must know them. A lookup in a list asks what the user may still be after.
    """
    assert routine.when is not None
    sources = {wanted.source for wanted in routine.inputs.values()}
    if key == REPLY and "named" in sources:
        return Lexicon(SAID), _RECORD_LEANINGS
    if key == REPLY:
        return Lexicon(SAID), _ANSWER_LEANINGS if USER in routine.when.follows else _REPORT_LEANINGS
    if not any(wanted.tools for wanted in routine.inputs.values()):
        return Lexicon(UNPROMPTED), _CALL_LEANINGS
    words = next(vocabulary.returned_by(tool) for tool in called_tools(routine) if call_key(tool) == key)
    return Lexicon(UNMET, words) if words else None, _CALL_LEANINGS


def _spans(routine: Routine, episode: Episode) -> _Labelled:
    """Each candidate for an input in the user's words, and whether the agent went on to use it."""
    assert routine.when is not None
    tool = called_tools(routine)[0]
    for moment in episode.moments:
        situation = moment.situation
        if USER not in situation.follows or awaited_by(routine.when, situation):
            continue
        ahead = [one.call for one in episode.whole.exchanges if one.identity in moment.reads_ahead]
        if not (calls := [call for call in ahead if call.name == tool]) and len(situation.requests) > 2:
            continue
        for name, wanted in routine.inputs.items():
            if wanted.source == "user":
                used = [spelled(value).lower() for call in calls for value in _given(call.arguments, name)]
                for span in user_spans(wanted, situation):
                    said = spelled(span.value).lower()
                    mended = (value for value in used if len(said) > 2 and any(map(str.isdigit, said)))
                    yield input_key(name), span.features, said in used or any(one.endswith(said) for one in mended)


def _given(arguments: dict[str, object], name: str) -> list[object]:
    """The argument that an input is named after."""
    return [value for key, value in arguments.items() if name in (identifier([key]), identifier([f"{key}s"]))]


def _turns(guarded: Guarded, ends: set[str], observe: Callable[[Situation], Observer], episode: Episode) -> _Labelled:
    """Each call or reply that the routine would propose, and whether the agent did the same.

    A read may come early, unless it is one of the `ends` of a job, which are answered with at once.
    """
    served = {exchange.identity for exchange in episode.whole.exchanges if exchange.served}
    for moment in episode.moments:
        proposal = propose(guarded, moment.situation)
        if proposal is None:
            continue
        observer = observe(moment.situation)
        for move in proposal.moves:
            identity = call_identity(move.tool, move.arguments)
            if identity not in served:
                features = observer.call(move.tool, move.arguments, proposal.chance)
                due = {one.identity for one in moment.exchanges} if move.tool in ends else moment.reads_ahead
                yield call_key(move.tool), features, identity in due
        if not proposal.moves:
            same = not moment.turn.calls and difference(proposal.text, moment.turn.text, moment.situation) is None
            if same or not burying(guarded.routine, proposal, moment.situation):
                yield REPLY, observer.reply, same
