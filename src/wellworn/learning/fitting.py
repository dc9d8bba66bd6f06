"""From labelled examples to a guard."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, hstack
from scipy.special import expit

from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.vocabulary import Vocabulary
from wellworn.routines.guards import UNKNOWN_SHARE, Features, Guard, Lexicon, tally

_PENALTY = 1.3
_WORD_PENALTY = 2
"""Times as much for a word, which may be one user's way of talking."""
_BIAS_PENALTY = 0.1
_SMALLEST_WEIGHT = 0.02
_LEEWAY = 0.2
_USUAL, _NEARLY_ALWAYS, _MANY_USERS = 0.2, 0.9, 6
_VETO = -12.0
"""A weight that no other signs make up for."""
_CELL = np.dtype([("column", np.int32), ("value", np.float32)])


@dataclass(frozen=True, slots=True)
class Example:
    group: str
    cells: bytes
    """Its features, packed as `_CELL`."""
    agreed: bool


class Fitter:
    """Numbers the features, so that an example is encoded once and used in every fold."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = {}

    def example(self, group: str, features: Features, agreed: bool) -> Example:
        known = self._columns
        cells = np.array([(known.setdefault(name, len(known)), value) for name, value in features.items()], _CELL)
        return Example(group, cells.tobytes(), agreed)

    def fit(
        self,
        examples: Sequence[Example],
        vocabulary: Vocabulary,
        threshold: float,
        lexicon: Lexicon | None,
        leanings: Features,
        *,
        stiffness: float = 1.0,
        only: Callable[[str], bool] = bool,
        warnings: Collection[str] = (),
    ) -> Guard:
        """A lexicon without words is filled with those of the examples in which the agent agreed.

        `leanings` are the weights to assume until the examples show otherwise, and `stiffness` says how much that
        takes. `only` tells the features that may have a weight. Each of the `warnings` withholds the step until it is
        shown to be harmless: a few examples cannot outweigh all that speaks for a step that is mostly right.
        """
        agreed = np.array([example.agreed for example in examples], bool)
        _, groups = np.unique([example.group for example in examples], return_inverse=True)
        matrix = self._matrix(examples)
        names = list(self._columns)
        shared = [
            at
            for at in _shared(matrix, groups)
            if only(names[at]) and vocabulary.may_weigh(names[at].partition(": ")[2])
        ]
        shared.sort(key=names.__getitem__)
        table, columns = matrix[:, shared], [names[at] for at in shared]
        if lexicon is not None and agreed.any():
            own = not lexicon.words
            if own:
                usual = {names[at] for at in _shared(matrix[agreed], groups[agreed], 2)}.intersection(columns)
                words = (name.removeprefix(lexicon.prefix) for name in usual if name.startswith(lexicon.prefix))
                lexicon = replace(lexicon, words=frozenset(words))
            tallies = _tallies(matrix, names, lexicon)
            if own:
                worded = [one for one in compress(tallies, agreed) if any(one.values())]
                usual_share = np.quantile([one[UNKNOWN_SHARE] for one in worded] or [0], 0.95)
                lexicon = replace(lexicon, most_unknown=round(min(float(usual_share) + _LEEWAY, 0.7), 2))
            table = hstack([table, csr_matrix([list(one.values()) for one in tallies])], "csr")
            columns += tallies[0]
        # One user with many conversations must not pass for a rule.
        say = (np.bincount(groups)[groups] ** -0.5).astype(np.float64)
        # The fewer users have a feature, the more it takes to move its weight.
        rarity = (groups.max() + 1) / np.maximum(_users(table, groups), 1)
        wordy = [": " in name and not name.startswith("deed") for name in columns]
        stiff = stiffness * _PENALTY * np.where(wordy, _WORD_PENALTY, 1) * rarity**0.5
        start = np.array([leanings.get(name, 0.0) for name in columns])
        bias, found = _regress(table, agreed, say, start, stiff)
        weights = dict(leanings) | dict(zip(columns, found.tolist(), strict=True))
        weights |= {name: _VETO for name in warnings if not self._is_harmless(name, matrix, agreed, groups)}
        kept = {name: round(weight, 3) for name, weight in sorted(weights.items()) if abs(weight) >= _SMALLEST_WEIGHT}
        return Guard(round(bias, 3), kept, threshold, lexicon)

    def _is_harmless(self, name: str, matrix: csr_matrix, agreed: NDArray[np.bool_], groups: NDArray[np.intp]) -> bool:
        """Whether a feature is usual where the agent agreed, or many users had it and it nearly always agreed then."""
        if name not in self._columns:
            return False
        rows = matrix[:, self._columns[name]].nonzero()[0]
        is_usual = agreed[rows].sum() >= _USUAL * agreed.sum()
        return bool(is_usual or (len(set(groups[rows])) >= _MANY_USERS and agreed[rows].mean() >= _NEARLY_ALWAYS))

    def _matrix(self, examples: Sequence[Example]) -> csr_matrix:
        starts = np.cumsum([0, *(len(example.cells) // _CELL.itemsize for example in examples)])
        cells = np.frombuffer(b"".join(example.cells for example in examples), _CELL)
        values, columns = cells["value"].copy(), cells["column"].copy()
        return csr_matrix((values, columns, starts), shape=(len(examples), len(self._columns)), dtype=np.float64)


def _regress(
    table: csr_matrix,
    agreed: NDArray[np.bool_],
    say: NDArray[np.float64],
    start: NDArray[np.float64],
    stiff: NDArray[np.float64],
) -> tuple[float, NDArray[np.float64]]:
    """Logistic regression whose penalty pulls the weights towards `start`, and not towards zero."""
    across = table.T.tocsr()

    def loss(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        bias, moved = point[0], point[1:] - start
        scores = bias + table @ point[1:]
        misses = say * (expit(scores) - agreed)
        value = (say * (np.logaddexp(0, scores) - agreed * scores)).sum()
        penalty = ((stiff * moved * moved).sum() + _BIAS_PENALTY * bias * bias) / 2
        return value + penalty, np.append(misses.sum() + _BIAS_PENALTY * bias, across @ misses + stiff * moved)

    def curvature(point: NDArray[np.float64], direction: NDArray[np.float64]) -> NDArray[np.float64]:
        bent = spread(point.tobytes()) * (direction[0] + table @ direction[1:])
        return np.append(bent.sum() + _BIAS_PENALTY * direction[0], across @ bent + stiff * direction[1:])

    @lru_cache(maxsize=1)
    def spread(packed: bytes) -> NDArray[np.float64]:
        point = np.frombuffer(packed)
        chances: NDArray[np.float64] = expit(point[0] + table @ point[1:])
        return say * chances * (1 - chances)

    best = minimize(
        loss, np.append(0.0, start), jac=True, hessp=curvature, method="trust-ncg", options={"gtol": 0.01}
    ).x
    return float(best[0]), best[1:]


def _shared(matrix: csr_matrix, groups: NDArray[np.intp], fewest: int = FEWEST_GROUPS) -> list[int]:
    """The columns that several users' examples have."""
    return [int(at) for at in np.flatnonzero(_users(matrix, groups) >= fewest)]


def _users(matrix: csr_matrix, groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many users' examples have each column."""
    members = csr_matrix((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    counts: NDArray[np.intp] = (members @ abs(matrix)).getnnz(axis=0)
    return counts


def _tallies(matrix: csr_matrix, names: Sequence[str], lexicon: Lexicon) -> list[dict[str, float]]:
    """What `Lexicon.count` would give for each row."""
    of_kind = [at for at, name in enumerate(names) if name.startswith(lexicon.prefix)]
    known = [at for at in of_kind if names[at].removeprefix(lexicon.prefix) in lexicon.words]
    return list(map(tally, matrix[:, known].getnnz(axis=1).tolist(), matrix[:, of_kind].getnnz(axis=1).tolist()))
