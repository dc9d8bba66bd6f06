"""Which items of the LangGraph store a search finds, and in what order."""

import json
import operator
from collections.abc import Sequence

import numpy as np
from langgraph.store.base import MatchCondition

from wellworn.errors import ThreadError
from wellworn.language import english
from wellworn.language.words import stem, words
from wellworn.memory.threads.rows import AnyRow
from wellworn.messages.model import Json

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: Json, wanted: Json) -> bool:
    """Whether a value meets a filter. An object in a filter asks only about the keys that it names."""
    if isinstance(wanted, dict):
        if any(str(key).startswith("$") for key in wanted):
            return all(_compares(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and all(passes(value.get(key), inner) for key, inner in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(passes, value, wanted))
    return bool(value == wanted)


def _compares(value: Json, name: str, operand: Json) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ThreadError(f'A filter has no operator "{name}". Use $eq, $ne, {", ".join(_ORDERINGS)}.')
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError, OverflowError):  # dates in ISO form compare as text; a missing value meets nothing
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)


def fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    path = condition.path
    labels = namespace[: len(path)] if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(namespace) >= len(path) and all(want in ("*", label) for want, label in zip(path, labels, strict=True))


def packed(vectors: Sequence[Sequence[float]]) -> bytes:
    """Scaled to length 1, so that a product is a cosine."""
    matrix = np.asarray(vectors, dtype="<f4")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return bytes((matrix / np.where(lengths > 0, lengths, 1)).astype("<f4").tobytes())


def by_meaning(rows: Sequence[AnyRow], query: Sequence[float]) -> list[float | None]:
    """Each item's best cosine. None for an item with no vectors, or with those of a model of another size."""
    asked = np.frombuffer(packed([query]), "<f4")
    scores: list[float | None] = []
    for row in rows:
        stored = np.frombuffer(row.vectors or b"", "<f4")
        usable = stored.size and stored.size == asked.size * len(json.loads(row.texts))
        scores.append(float((stored.reshape(-1, asked.size) @ asked).max()) if usable else None)
    return scores


def by_words(rows: Sequence[AnyRow], query: str) -> list[float | None]:
    """The share of the query's words that each item holds."""
    asked = {stem(word) for word in words(query) if word not in english.FUNCTION_WORDS}

    def share(text: str) -> float:
        held = set(map(stem, words(text)))
        # Some scripts put no spaces between words.
        return sum(word in held or (not word.isascii() and word in text) for word in asked) / len(asked)

    return [share(" ".join(json.loads(row.texts))) if asked else None for row in rows]
