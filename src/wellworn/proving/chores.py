"""Finding the chores in a history, and proving each on users that it was not learned from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, takewhile

from wellworn.deciding.situation import Exchange
from wellworn.language.consent import read_answer
from wellworn.learning.answers import collected
from wellworn.learning.chores.dialogues import DialogueChore, acts_of, chore_of, was_given
from wellworn.learning.details import holds_any
from wellworn.learning.drafts import can_be_written
from wellworn.learning.episodes import FEWEST_GROUPS, Episode, unproven_details, users
from wellworn.learning.jobs import MOST_SEGMENTS
from wellworn.learning.names import named_chore
from wellworn.learning.scopes import UnsettledError, calls_in
from wellworn.learning.segments import Segment, Speech, kind_of, whole_conversation
from wellworn.learning.vocabulary import Vocabulary, usage_of
from wellworn.learning.wording import asks_the_same, says_no_more
from wellworn.library.entry import Proof
from wellworn.messages.results import call_identity
from wellworn.proving.bounds import exact_bound
from wellworn.proving.folds import split
from wellworn.routines import moves
from wellworn.routines.interpreter import advance
from wellworn.routines.model import Collect, Routine, called_tools
from wellworn.routines.moves import ModelQuestion, Outcome, Question, ReadBack, Slot, Statement, ToolMove

_FEWEST_CALLS, _MOST_CALLS = 2, 60
_MOST_OUTLINES = 8
_MOST_SPLITS = 4


@dataclass(frozen=True, slots=True)
class Proved:
    routine: Routine
    proof: Proof


def proved_chores(episodes: Sequence[Episode], max_error: float, taken: Collection[str] = ()) -> list[Proved]:
    """A routine for each chore that replay bears out, under a name that is not `taken`."""
    wholes = filter(None, map(whole_conversation, episodes))
    segments = [one for one in wholes if len(one.calls) <= _MOST_CALLS and len(calls_in(one.acts)) >= _FEWEST_CALLS]
    found: list[Proved] = []
    for alike in _parted(segments, lambda one: calls_in(one.acts)[0].call.name):
        for members, proved in _chores_in(alike, max_error, _MOST_SPLITS):
            routine = named_chore(proved.routine, members, [*taken, *(one.routine.name for one in found)])
            personal = unproven_details(one.moment.episode for one in members).identifying
            if can_be_written(routine) and not holds_any(routine, personal):
                found.append(replace(proved, routine=routine))
    return found


def bare_calls(episodes: Sequence[Episode]) -> tuple[Routine, int] | None:
    """The usual calls of one job without its talk, and how many conversations they fit. It has no proof."""
    segments = [one for one in map(whole_conversation, episodes) if one and len(one.calls) <= _MOST_CALLS]
    try:
        chore = chore_of(segments, Vocabulary([]), bare=True)
    except UnsettledError:
        return None
    faults = [_faults(chore, one) for one in segments]
    if max(faults) > 1 or holds_any(chore.routine, unproven_details(episodes).identifying):
        return None
    return chore.routine, faults.count(0)


def _chores_in(segments: list[Segment], max_error: float, splits: int) -> Iterator[tuple[list[Segment], Proved]]:
    """They are parted only by what was asked for, never by how they went on, or any subset would prove itself."""
    if exact_bound(0, users(segments)) > max_error:
        return
    if proved := _proved(segments[-MOST_SEGMENTS:], max_error):
        yield segments, proved
    elif splits and (word := _telling_word(segments)):
        for part in _parted(segments, lambda one: word in one.request.content):
            yield from _chores_in(part, max_error, splits - 1)


def _proved(segments: list[Segment], max_error: float) -> Proved | None:
    """It must hold on all that it was learned from, and then on each fold when learned from the others."""
    outlines = _parted(segments, lambda one: tuple(sorted(kind for kind, _ in groupby(map(kind_of, one.acts)))))
    usual = sorted((len(alike) for alike in outlines if users(alike) >= FEWEST_GROUPS), reverse=True)
    if sum(usual[:_MOST_OUTLINES]) < (1 - max_error) * len(segments):  # where most histories end, at next to no cost
        return None
    usage, most = cache(usage_of), max_error * len(segments)

    def learned(seen: Sequence[Segment]) -> DialogueChore | None:
        try:
            return chore_of(seen, Vocabulary([(one.group, usage(one.moment.episode)) for one in seen]))
        except UnsettledError:
            return None

    chore, wrong = learned(segments), 0.0
    if chore is None or len(called_tools(chore.routine)) < 2 or sum(_faults(chore, one) for one in segments) > most:
        return None
    for unseen in split(segments):
        partial = learned([one for one in segments if one not in unseen])
        wrong += sum(_faults(partial, one) for one in unseen) if partial else len(unseen)
        if wrong > most:
            return None
    groups, count = users(segments), len(segments)
    # One user's conversations are alike, so each user is one trial.
    if (bound := exact_bound(wrong / count * groups, groups)) > max_error:
        return None
    reason = (
        f"It did the whole job as the agent did in {count - int(wrong)} of {count} conversations, "
        f"with {groups} users, that it was not learned from. It is run, and never served."
    )
    calls = sum(len(one.moment.episode.moments) for one in segments)
    return Proved(chore.routine, Proof(True, reason, count, int(wrong), groups, bound, 0, calls, (), max_error))


def _faults(chore: DialogueChore, segment: Segment) -> float:
    """0 if it does just what the agent did, infinite if it makes a write that the agent did not, and else 1."""
    inputs = {name: value for name, place in chore.inputs.items() for value in place.values_in(segment)}
    if not all(was_given(segment, one, bare=chore.bare) for one in inputs.values()):
        return 1
    # An input that only the other branch uses does not show in this segment.
    optional = {name: replace(one, required=False) for name, one in chore.routine.inputs.items()}
    ending = advance(replace(chore.routine, inputs=optional), inputs, past := _Recorded(segment, chore.bare))
    if isinstance(ending, moves.Calls):
        return float("inf") if any((chore.routine.tools or {})[one.tool] == "write" for one in ending.moves) else 1
    return 0 if isinstance(ending, moves.HandedOver) or (isinstance(ending, moves.Done) and not past.left) else 1


class _Recorded:
    """A `Past` that gives each act once, in its order. Reads in a row may come in any order."""

    def __init__(self, segment: Segment, bare: bool) -> None:
        self.left = acts_of(segment, bare=bare)
        self._bare = bare

    def result(self, move: ToolMove) -> Outcome | None:
        reads = list(takewhile(lambda one: isinstance(one, Exchange) and not one.write, self.left))
        for exchange in calls_in(reads or self.left[:1]):
            if exchange.identity == call_identity(move.tool, move.arguments):
                self.left.remove(exchange)
                return Outcome(exchange.value)
        return None

    def answer(self, move: Question | ModelQuestion) -> Outcome | None:
        asked = self._spoken(move.text, asks=True)
        return Outcome(asked.answer) if asked else None

    def fill(self, move: Slot) -> Outcome | None:
        asked = self._spoken(move.text, asks=True)
        value = collected(move.step.pattern, asked.answer) if asked and isinstance(move.step, Collect) else None
        return None if value is None else Outcome(value)

    def consent(self, move: ReadBack) -> bool | None:
        if self._bare:
            return True
        asked = self._spoken(move.text, asks=True)
        return read_answer(asked.answer, asked.text) == "yes" if asked else None

    def said(self, move: Statement) -> bool:
        return self._spoken(move.text, asks=False) is not None

    def _spoken(self, text: str, *, asks: bool) -> Speech | None:
        speech, agrees = self.left[0] if self.left else None, asks_the_same if asks else says_no_more
        if not isinstance(speech, Speech) or bool(speech.answer) != asks or not agrees(text, speech.text):
            return None
        del self.left[0]
        return speech


def _parted(segments: Sequence[Segment], key: Callable[[Segment], Hashable]) -> list[list[Segment]]:
    parts: dict[Hashable, list[Segment]] = defaultdict(list)
    for segment in segments:
        parts[key(segment)].append(segment)
    return list(parts.values())


def _telling_word(segments: Sequence[Segment]) -> str | None:
    """The word of the requests that best says which tools will be called, if any says much."""
    ways = [frozenset(one.call.name for one in calls_in(segment.acts)) for segment in segments]
    overall, with_word = Counter(ways), defaultdict[str, Counter[frozenset[str]]](Counter)
    for segment, way in zip(segments, ways, strict=True):
        for word in segment.request.content:
            with_word[word][way] += 1
    mixed = {
        word: _mixedness(counts) + _mixedness(overall - counts)
        for word, counts in with_word.items()
        if FEWEST_GROUPS <= counts.total() <= len(segments) - FEWEST_GROUPS
    }
    best = min(sorted(mixed), key=mixed.__getitem__, default=None)
    return best if best and mixed[best] < 0.8 * _mixedness(overall) else None


def _mixedness(counts: Counter[frozenset[str]]) -> float:
    """Gini's impurity, times the number of segments."""
    return counts.total() - sum(count * count for count in counts.values()) / counts.total()
