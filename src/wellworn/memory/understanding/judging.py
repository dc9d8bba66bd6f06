"""What the tuned inference model is asked: whether a statement ends another, whose a message is, and a sentence's sort.

`scripts/train_memory_judges.py` tunes it, and must be run again when what it is given changes.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellworn.language.inference import Tuning, pair_reader
from wellworn.memory.understanding.classifier import LASTING, Shares, classify

Question: TypeAlias = Literal["ends", "foreign"]

WEIGHTS = Path(__file__).with_name("judges.npz")
JUDGED_SORTS = ("fact", "talk", "progress", "error", "reading", "moment")
"""All that lasts is a fact here."""
ANSWERS = ("ends", "foreign", *JUDGED_SORTS)
_LONGEST = 400
_AT_A_TIME = 32
_REMEMBERED = 20_000

_read: dict[tuple[str, str], NDArray[np.float32]] = {}


def log_odds(question: Question, pairs: Sequence[tuple[str, str]]) -> list[float] | None:
    """Of a yes for each pair, or None without the model. It is far quicker to ask about many at once."""
    answers = _answers(pairs)
    return None if answers is None else [float(one[ANSWERS.index(question)]) for one in answers]


def judged_sorts(sentences: Sequence[str]) -> dict[str, Shares]:
    """As `classify` gives them, weighed with the far slower view of the inference model. Empty without that."""
    quick = {sentence: shares for sentence in sentences if (shares := classify("sort", sentence))}
    answers = _answers([(sentence[:_LONGEST], "") for sentence in quick]) or []
    judged = {}
    for (sentence, shares), answer in zip(quick.items(), answers, strict=False):
        scores = answer[-len(JUDGED_SORTS) :]
        before = np.array([shares.of(*LASTING), *map(shares.of, JUDGED_SORTS[1:])])
        odds = np.exp(scores - scores.max()) ** (2 / 3) * before ** (1 / 3)
        judged[sentence] = Shares(zip(JUDGED_SORTS, (odds / odds.sum()).tolist(), strict=True))
    return judged


def _answers(pairs: Sequence[tuple[str, str]]) -> list[NDArray[np.float32]] | None:
    if not pairs:
        return []
    if (reader := pair_reader(Path(), download="no")) is None:
        return None
    tuning = _tuning()
    if len(_read) > _REMEMBERED:
        _read.clear()
    known = {pair: found for pair in pairs if (found := _read.get(pair)) is not None}
    unread = [pair for pair in dict.fromkeys(pairs) if pair not in known]
    for start in range(0, len(unread), _AT_A_TIME):
        some = unread[start : start + _AT_A_TIME]
        for pair, found in zip(some, reader.read(some, tuning) @ tuning["answers"] + tuning["bias"], strict=True):
            known[pair] = _read[pair] = found
    return [known[pair] for pair in pairs]


@cache
def _tuning() -> Tuning:
    with np.load(WEIGHTS) as file:
        return {name: values.astype(np.float32) for name, values in file.items()}
