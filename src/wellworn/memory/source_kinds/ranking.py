"""Passages in the order of how much of a query they hold."""

import math
from collections.abc import Sequence
from dataclasses import replace

from wellworn.memory.facts import Passage
from wellworn.memory.search.terms import terms
from wellworn.memory.source_kinds.source import MOST_PASSAGES

_FAINT = 0.4
"""A passage with less than this share of the best one's score is left out."""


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
