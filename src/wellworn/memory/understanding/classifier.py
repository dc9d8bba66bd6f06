"""Two linear classifiers over a sentence's embedding and its words: what sort it is, and which attribute it gives.

Each has a second set of weights for the words alone. `scripts/train_memory.py` fits them all to the examples beside it,
and must be run again when `features` or `claims.in_first_person` changes.
"""

import re
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellworn.language.embeddings import Vector, meaning
from wellworn.language.words import stem
from wellworn.memory.topics import plain

Head: TypeAlias = Literal["sort", "attribute"]

WEIGHTS = Path(__file__).with_name("weights.npz")
LASTING = ("fact", "preference", "convention", "lesson")
_LONGEST = 400
_TOKEN = re.compile(r"[^\W\d_]+|\d+|[?%@:/]|\.\.\.")


class Shares(dict[str, float]):
    """The probability of each label. There are none for a sentence that is not in English."""

    def of(self, *labels: str) -> float:
        return sum(self.get(label, 0.0) for label in labels)

    def best(self, *labels: str) -> str:
        return max(labels, key=self.of)


def features(sentence: str) -> list[str]:
    """Stems alone and in pairs, and pairs in which a name is only a name."""
    sentence = sentence[:_LONGEST]
    names = {word.casefold() for word in re.findall(r"(?<=\s)[A-Z]\w+", sentence)}
    tokens = _TOKEN.findall(plain(sentence))
    stems = ["^", *("0" if token.isdigit() else stem(token) for token in tokens), "$"]
    shapes = ["^", *("Name" if token in names else one for token, one in zip(tokens, stems[1:], strict=False)), "$"]
    endings = [f"^ -{token[-3:]}" if token.endswith("ing") else "^ -ed" for token in tokens[:1] if _inflected(token)]
    pairs = [" ".join(pair) for row in (stems, shapes) for pair in pairwise(row)]
    return list(dict.fromkeys([*stems[1:-1], *pairs, " ".join(shapes[:3]), " ".join(shapes[:4]), *endings]))


def _inflected(word: str) -> bool:
    return word.endswith(("ing", "ed"))


def classify(head: Head, sentence: str) -> Shares:
    return _classified(head, sentence[:_LONGEST], meaning(sentence) is not None)


@lru_cache(maxsize=8192)
def _classified(head: Head, sentence: str, embedded: bool) -> Shares:
    rows, arrays = _weights()
    found = features(sentence)
    words = [one for one in found if one.isalpha()]
    if not words or (len(words) > 2 and sum(word in rows for word in words) < len(words) / 4):
        return Shares()
    if not any(word.isascii() for word in words):
        return Shares()
    name = f"{head} by {'meaning' if embedded else 'words'}"
    scores = arrays[f"{name}, bias"] + arrays[name][[rows[one] for one in found if one in rows]].sum(0, np.float32)
    if embedded and (vector := meaning(sentence)) is not None:
        scores += vector @ arrays[f"{name}, vector"]
    odds = np.exp(scores - scores.max())
    return Shares(zip(arrays[head].tolist(), (odds / odds.sum()).tolist(), strict=True))


def likeness(one: str, other: str) -> float | None:
    """How near two texts are in meaning. None without the embedding model."""
    vectors: list[Vector] = [vector for vector in map(meaning, (one, other)) if vector is not None]
    return float(vectors[0] @ vectors[1]) if len(vectors) == 2 else None


@cache
def _weights() -> tuple[dict[str, int], dict[str, NDArray[np.float32]]]:
    with np.load(WEIGHTS) as file:
        arrays = dict(file)
    return {feature: row for row, feature in enumerate(arrays.pop("features").tobytes().decode().split("\n"))}, arrays
