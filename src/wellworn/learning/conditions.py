"""The condition, over what is known so far, that says which way each segment went."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.facts import is_number
from wellworn.learning.scopes import Scope

_STRAYS = 0.05
"""The share of segments that may be on the wrong side. They count against the proof all the same."""
_MOST_VALUES = 8
_MOST_COMPARED = 16


@dataclass(frozen=True, slots=True)
class _Split:
    condition: str
    sides: Sequence[bool]
    plainness: float
    """Of two that fit equally well, the higher is the likelier to be the agent's own rule."""


def condition_for(scopes: Sequence[Scope], ways: Sequence[str]) -> str | None:
    """A condition that keeps the segments of each way together, and has several users on either side."""
    best: tuple[tuple[int, float], str] | None = None
    for split in _splits(scopes, ways):
        counts = Counter(zip(ways, split.sides, strict=True))
        strays = sum(min(counts[way, True], counts[way, False]) for way in set(ways))
        usual = {way: counts[way, True] > counts[way, False] for way in set(ways)}
        placed = [(one, side) for one, way, side in zip(scopes, ways, split.sides, strict=True) if usual[way] == side]
        fewest = min(users(one for one, found in placed if found == side) for side in (True, False))
        rank = (-strays, split.plainness)
        if strays <= _STRAYS * len(ways) and fewest >= max(FEWEST_GROUPS, 4 * strays) and (not best or rank >= best[0]):
            best = rank, split.condition
    return best[1] if best else None


def _splits(scopes: Sequence[Scope], ways: Sequence[str]) -> Iterator[_Split]:
    numbers: dict[str, list[float]] = {}
    for expression in scopes[0].known:
        if not all(expression in one.known for one in scopes):
            continue
        values = [one.known[expression] for one in scopes]
        if all(map(is_number, values)):
            if len(set(values)) > 1:
                numbers[expression] = values
                yield from _thresholds(expression, values, ways)
        elif all(isinstance(value, bool) for value in values):
            yield _Split(f"${{{expression}}}", values, 3)
        else:
            if None in values:
                yield _Split(f"${{{expression}}} != null", [value is not None for value in values], 2)
            if all(isinstance(value, str) for value in values):
                yield from _equalities(expression, values)
    for one, other in combinations(list(numbers)[-_MOST_COMPARED:], 2):
        pairs = list(zip(numbers[one], numbers[other], strict=True))
        yield _Split(f"${{{one}}} > ${{{other}}}", [left > right for left, right in pairs], -1)
        yield _Split(f"${{{one}}} < ${{{other}}}", [left < right for left, right in pairs], -1)


def _equalities(expression: str, values: Sequence[str]) -> Iterator[_Split]:
    for value, count in Counter(values).most_common(_MOST_VALUES):
        if count >= FEWEST_GROUPS and len(value) <= 40 and "$" not in value:
            yield _Split(f"${{{expression}}} == {json.dumps(value)}", [one == value for one in values], 2)


def _thresholds(expression: str, values: Sequence[float], ways: Sequence[str]) -> Iterator[_Split]:
    """The one cut with the fewest strays, at the roundest number that the history allows."""
    ordered = sorted(zip(values, ways, strict=True))
    above, below = Counter(ways), Counter[str]()
    cuts = []
    for at, ((low, way), (high, _)) in enumerate(pairwise(ordered), 1):
        above[way] -= 1
        below[way] += 1
        if low < high and FEWEST_GROUPS <= at <= len(ordered) - FEWEST_GROUPS:
            cuts.append((sum(min(above[one], below[one]) for one in below), low - high, low, high))
    if cuts:
        _, _, low, high = min(cuts)
        limit, roundness = _roundest(low, high, ordered[-1][0] - ordered[0][0])
        condition = f"${{{expression}}} {'>=' if limit == high else '>'} {limit:.12g}"
        yield _Split(condition, [value >= high for value in values], roundness)


def _roundest(low: float, high: float, spread: float) -> tuple[float, float]:
    """A number from `low` to `high`, and from 0 to 1 how round it is for values of this spread."""
    if low <= 0 <= high:
        return 0, 1
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))), -10, -1):
        for step in (10.0**power, 10.0**power / 2):
            nearest = round(round((low + high) / 2 / step) * step, 12)
            if low <= nearest <= high:
                return nearest, min(1.0, step / spread)
    return low, 0
