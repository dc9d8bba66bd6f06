"""Learning a routine's guards, by letting it propose at every turn of the past and seeing what the agent did."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from wellworn.deciding.agreement import difference
from wellworn.deciding.features import SAID, UNMET, UNPROMPTED
from wellworn.deciding.proposals import is_moment, propose
from wellworn.deciding.spans import user_spans
from wellworn.learning.drafts import Draft, identifier
from wellworn.learning.episodes import Episode
from wellworn.learning.fitting import Example, Fitter
from wellworn.learning.vocabulary import Vocabulary
from wellworn.messages.results import call_identity, spelled
from wellworn.routines.guards import REPLY, UNKNOWN_SHARE, Features, Guard, Guarded, Lexicon, call_key, input_key
from wellworn.routines.model import USER, Routine, called_tools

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
_REPORT_LEANINGS = {
    "request asks": -1.5,
    "request adds something": -1.5,
    "another record in the last exchange": -2.5,
    "several asked for and one done": -1.5,
    "deed of the request not done": -1.5,
}

_Labelled = Iterator[tuple[str, Features, bool]]


class GuardLearner:
    """Keeps the examples that it gathers, since most routines come out the same in every fold."""

    def __init__(self) -> None:
        self._fitter = Fitter()
        self._gathered: dict[str, dict[Episode, list[tuple[str, Example]]]] = defaultdict(dict)

    def guard(self, draft: Draft, episodes: Sequence[Episode], vocabulary: Vocabulary) -> Draft:
        routine = draft.guarded.routine
        if routine.when is None or not routine.when.guarded:
            return draft
        essence = repr(replace(routine, name="", description=""))
        guards: dict[str, Guard] = {}
        if any(wanted.source == "user" for wanted in routine.inputs.values()):
            examples = self._examples(f"inputs {essence}", episodes, lambda one: _spans(routine, one))
            guards = {
                key: self._fitter.fit(found, vocabulary, _INPUT_THRESHOLD, None, _INPUT_LEANINGS)
                for key, found in examples.items()
            }
        choosing = Guarded(routine, dict(guards))
        examples = self._examples(f"{essence} {guards}", episodes, lambda one: _turns(choosing, one))
        for key, found in examples.items():
            guards[key] = self._fitter.fit(found, vocabulary, LOWEST_THRESHOLD, *_outlook(routine, key, vocabulary))
        return replace(draft, guarded=Guarded(routine, dict(sorted(guards.items()))))

    def _examples(
        self, essence: str, episodes: Sequence[Episode], gather: Callable[[Episode], _Labelled]
    ) -> dict[str, list[Example]]:
        gathered = self._gathered[essence]
        by_key: dict[str, list[Example]] = defaultdict(list)
        for episode in episodes:
            if episode not in gathered:
                gathered[episode] = [
                    (key, self._fitter.example(episode.group, features, agreed))
                    for key, features, agreed in gather(episode)
                ]
            for key, example in gathered[episode]:
                by_key[key].append(example)
        return by_key


def _outlook(routine: Routine, key: str, vocabulary: Vocabulary) -> tuple[Lexicon | None, Features]:
    """The words that a step's guard keeps count of, and what it assumes.

    Whatever answers the user's own words must know them. A lookup in a list asks what the user may still be after.
    """
    assert routine.when is not None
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
        if USER not in situation.follows or not is_moment(routine.when, situation):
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


def _turns(guarded: Guarded, episode: Episode) -> _Labelled:
    """Each call or reply that the routine would propose, and whether the agent did the same."""
    served = {exchange.identity for exchange in episode.whole.exchanges if exchange.served}
    for moment in episode.moments:
        proposal = propose(guarded, moment.situation)
        if proposal is None:
            continue
        for move in proposal.moves:
            identity = call_identity(move.tool, move.arguments)
            if identity not in served:
                features = moment.observer.call(move.tool, move.arguments, proposal.chance)
                yield call_key(move.tool), features, identity in moment.reads_ahead
        if not proposal.moves:
            same = not moment.turn.calls and difference(proposal.text, moment.turn.text, moment.situation) is None
            yield REPLY, moment.observer.reply, same
