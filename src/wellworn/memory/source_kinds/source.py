"""A source as it is stored, and a question to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wellworn.memory.facts import JsonRecord, Passage
from wellworn.memory.search.terms import terms

SECONDS = 10.0
"""How long a query or a function may take."""
MOST_PASSAGES = 50
LONGEST_PASSAGE = 2000


_FAINT = 0.4
"""A passage with less than this share of the best one's score is left out."""


@dataclass(frozen=True, slots=True)
class Source(JsonRecord):
    name: str
    kind: Literal["folder", "sql", "function"]
    target: str | None
    """The folder, the database's URL, or where the function is. None for a function that was given as itself."""
    query: str | None
    owns: tuple[str, ...]
    description: str


@dataclass(frozen=True, slots=True)
class SourceQuestion:
    query: str
    user: str | None = None
    key: str | None = None


def ranked(query: str, passages: Sequence[tuple[Passage, frozenset[str]]]) -> list[Passage]:
    """Each passage comes with its terms. Those that share none with the query are left out."""
    wanted = set(terms(query, asking=True))
    sharing = [(passage, len(held), shared) for passage, held in passages if (shared := wanted & held)]
    holders = {term: sum(term in shared for _, _, shared in sharing) for term in wanted}
    weights = {term: math.log(1 + (len(passages) - count + 0.5) / (count + 0.5)) for term, count in holders.items()}
    whole = sum(weights.values())
    scored = [
        (sum(weights[term] for term in shared) / whole * (0.9 + 0.1 * len(shared) / size), passage)
        for passage, size, shared in sharing
    ]
    scored.sort(key=lambda pair: -pair[0])
    best = scored[:MOST_PASSAGES]
    return [replace(passage, score=round(score, 4)) for score, passage in best if score >= _FAINT * best[0][0]]
