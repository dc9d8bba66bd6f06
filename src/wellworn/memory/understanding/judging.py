"""Linear classifiers over what the inference model reads: whether a statement ends another, whose it is, and its sort.

`scripts/train_memory_judges.py` fits them, and must be run again when what they are given changes.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellworn.language.inference import pair_reader
from wellworn.memory.understanding.classifier import LASTING, Shares, classify

Question: TypeAlias = Literal["ends", "foreign"]

WEIGHTS = Path(__file__).with_name("judges.npz")
JUDGED_SORTS = (*LASTING, "talk", "progress", "error", "reading", "moment")
_LONGEST = 400
_AT_A_TIME = 16
_REMEMBERED = 20_000

_read: dict[tuple[Question, tuple[str, str]], float] = {}


def log_odds(
    question: Question, pairs: Sequence[tuple[str, str]], signs: Sequence[Sequence[float]] = ()
) -> list[float] | None:
    """Of a yes for each pair, or None without the model. `signs` are what else is known of each."""
    if not pairs:
        return []
    if (reader := pair_reader(Path(), download="no")) is None:
        return None
    weights = _weights()
    if len(_read) > _REMEMBERED:
        _read.clear()
    known = {pair: found for pair in pairs if (found := _read.get((question, pair))) is not None}
    unread = [pair for pair in dict.fromkeys(pairs) if pair not in known]
    for start in range(0, len(unread), _AT_A_TIME):
        some = unread[start : start + _AT_A_TIME]
        for pair, found in zip(some, (reader.read(some) @ weights[question]).tolist(), strict=True):
            known[pair] = _read[question, pair] = found
    told = np.array(signs, float).reshape(len(pairs), -1) @ weights[f"{question}, signs"] + weights[f"{question}, bias"]
    return [known[pair] + float(more) for pair, more in zip(pairs, told, strict=True)]


def judged_sort(sentence: str) -> Shares | None:
    """As `classify` gives it, weighed with the far slower view of the inference model. None without that."""
    quick = classify("sort", sentence)
    if not quick or (reader := pair_reader(Path(), download="no")) is None:
        return None
    scores = reader.read([(sentence[:_LONGEST], "")])[0] @ _weights()["sort"] + _weights()["sort, bias"]
    odds = np.exp(scores - scores.max()) ** (2 / 3) * np.array([quick[sort] for sort in JUDGED_SORTS]) ** (1 / 3)
    return Shares(zip(JUDGED_SORTS, (odds / odds.sum()).tolist(), strict=True))


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with np.load(WEIGHTS) as file:
        return dict(file)
