"""Cross-validation: routines learned from some users, tried on the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.drafts import Draft
from wellworn.learning.episodes import Episode
from wellworn.learning.segments import Segment
from wellworn.routines.guards import Guarded

FOLDS = 5
_SAME_REPLY = 0.25
_Past = TypeVar("_Past", Episode, Segment, Occasion)


@dataclass(frozen=True)
class Fold:
    routines: Sequence[Guarded]
    unseen: Sequence[Episode]
    unmatched: Sequence[Guarded] = ()
    """Jobs on one request that the whole history does not give, perhaps because the unseen users speak against them."""


def split(episodes: Sequence[_Past]) -> list[list[_Past]]:
    """Parts of about equal size, with each group wholly in one of them."""
    groups: dict[str, list[_Past]] = defaultdict(list)
    for episode in episodes:
        groups[episode.group].append(episode)
    parts: list[list[_Past]] = [[] for _ in range(min(FOLDS, len(groups)))]
    for members in sorted(groups.values(), key=len, reverse=True):
        min(parts, key=len).extend(members)
    return parts


def fold_of(partial: Sequence[Draft], whole: Sequence[Draft], unseen: Sequence[Episode]) -> Fold:
    """The routines learned from a part of the history, under the names that they have when learned from all of it."""
    pairs = [(_likeness(one, other), one, other) for one in partial for other in whole if one.job == other.job]
    named: dict[str, Guarded] = {}
    used: set[str] = set()
    for likeness, one, other in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= _SAME_REPLY and other.name not in named and one.name not in used:
            named[other.name] = replace(one.guarded, routine=replace(one.guarded.routine, name=other.name))
            used.add(one.name)
    # A read that both offer counts towards the routine that only reads, which may be all that goes live.
    whole_jobs = {one.name for one in whole if _writes_on_request(one)}
    routines = [named[name] for name in sorted(named, key=lambda name: (name in whole_jobs, name))]
    return Fold(routines, unseen, [one.guarded for one in partial if one.name not in used and _writes_on_request(one)])


def _writes_on_request(draft: Draft) -> bool:
    when = draft.guarded.routine.when
    return draft.kind == "write" and when is not None and bool(when.requests)


def _likeness(one: Draft, other: Draft) -> float:
    either = one.wording | other.wording
    return len(one.wording & other.wording) / len(either) if either else 1.0
