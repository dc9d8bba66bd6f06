"""The facts that bear on a query: found by words and by meaning, and held against their sources."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select, update

from wellworn.errors import StoreError
from wellworn.memory import fact_rows, topics
from wellworn.memory.facts import SCOPES, Fact, Passage, Recalled
from wellworn.memory.ledger import Ledger
from wellworn.memory.scopes import View
from wellworn.memory.search import index
from wellworn.memory.search.finding import SearchHit, finding
from wellworn.memory.search.index import Rack, shelf_of
from wellworn.memory.search.terms import terms
from wellworn.memory.source_kinds.ownership import SourceLookups
from wellworn.memory.sources import Sources
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import facts

_ALIKE = 0.3
"""The similarity from which a fact is recalled without sharing a word with the query."""
_AKIN = 0.2
"""That from which one shared word is enough."""
_MOST_OF_IT = 0.5
"""The share of the query's words that is enough whatever the model finds."""
_AS_GOOD = 0.75

_log = logging.getLogger(__name__)


def recall(
    store: Store, view: View, sources: Sources, user: str | None, query: str, limit: int, as_of: datetime | None
) -> list[Recalled]:
    if not query.strip():
        return []
    racks: tuple[Rack, ...] = ("live",) if as_of is None else ("live", "past")
    shelves = [shelf_of(view.workspace, rack, place.digest) for place in view.places or () for rack in racks]
    believed = (facts.c.status == "live") & fact_rows.holds_at(now()) if as_of is None else fact_rows.believed_at(as_of)
    with finding(store, shelves, terms(query, asking=True), query) as finder:
        candidates = finder.best(max(50, 2 * limit) if as_of is None else max(500, 2 * limit))
        scores = {id: score for id, one in candidates.items() if (score := _score(one, finder.weights))}
        ranked = _resolved(finder.connection, view, believed, scores, limit)
        found = fact_rows.facts_of(finder.connection, view, [row for row, _ in ranked])
    overruled = {} if as_of else _overruled(found, SourceLookups(sources, user))
    if not as_of:
        _note(store, [row for row, _ in ranked], overruled)
    recalled: dict[object, Recalled] = {}
    matched = {id: frozenset(one.counts) for id, one in candidates.items()}
    for fact, score in _newer_first(list(zip(found, (score for _, score in ranked), strict=True)), matched):
        if passage := overruled.get(fact.id):
            recalled.setdefault(passage, Recalled(passage.text, passage.source, (passage.source,), score, None))
        else:
            recalled[fact.id] = Recalled(fact.text, fact.source, fact.sources, score, fact)
    return list(recalled.values())


def _newer_first(ranked: list[tuple[Fact, float]], matched: dict[int, frozenset[str]]) -> list[tuple[Fact, float]]:
    """Two facts that begin alike and answer the query alike may be an old and a new value, which were both kept."""
    groups: dict[object, list[int]] = {}
    for at, (fact, _) in enumerate(ranked):
        opening = [word for word in topics.plain(fact.text).split() if word not in ("now", "also", "actually")][:2]
        groups.setdefault((*opening, matched.get(fact.id)), []).append(at)
    ordered = list(ranked)
    for places in groups.values():
        near = [at for at in places if ranked[at][1] >= _AS_GOOD * ranked[places[0]][1]]
        for at, source in zip(
            near, sorted(near, key=lambda at: (ranked[at][0].said, ranked[at][0].id), reverse=True), strict=True
        ):
            ordered[at] = ranked[source]
    return ordered


def _score(candidate: SearchHit, weights: dict[str, float]) -> float:
    """From 0, for a fact that does not bear on the query, to 1."""
    shared = len(candidate.counts)
    by_words = sum(weights[term] for term in candidate.counts) / sum(weights.values()) if shared else 0.0
    by_words *= 0.8 + 0.2 * shared / max(1, candidate.length)
    if candidate.similarity is None:
        return by_words
    if candidate.similarity >= (_AKIN if shared else _ALIKE) or (shared and shared >= _MOST_OF_IT * len(weights)):
        return (by_words + max(0.0, candidate.similarity)) / 2
    return 0.0


def _resolved(
    connection: Connection, view: View, believed: ColumnElement[bool], scores: dict[int, float], limit: int
) -> list[tuple[Row[Any], float]]:
    """The best rows. Where several speak on one matter, that of the narrowest scope stands for them all."""
    column = facts.c
    ids = sorted(scores, key=lambda id: (-scores[id], -id))
    ranked: dict[int, tuple[Row[Any], float]] = {}
    for start in range(0, len(ids), 2 * limit):
        batch = ids[start : start + 2 * limit]
        # The view is applied to the rows afterwards: in the query, it would draw SQLite to the index of places.
        query = select(facts, believed.label("believed")).where(
            column.workspace == view.workspace, column.number.in_(batch)
        )
        rows = {row.number: row for row in connection.execute(query) if row.believed and view.sees(row.place)}
        matters = {row.slot or row.topic for row in rows.values()}
        kin = select(facts, believed.label("believed")).where(view.condition)
        lookups = [kin.where(way.in_(matters)) for way in (column.slot, column.topic) if matters]
        believed_kin = [row for lookup in lookups for row in connection.execute(lookup) if row.believed]
        winners = {row.slot or row.topic: row for row in sorted(believed_kin, key=_precedence)}
        for id in batch:
            if id in rows and len(ranked) < limit:
                winner = winners[rows[id].slot or rows[id].topic]
                ranked.setdefault(winner.number, (winner, round(scores[id], 4)))
        if len(ranked) == limit:
            break
    return list(ranked.values())


def _precedence(row: Row[Any]) -> tuple[int, datetime, int]:
    return SCOPES.index(row.scope), max(row.created, row.valid_from or row.created), row.number


def _overruled(found: Sequence[Fact], sources: SourceLookups) -> dict[int, Passage]:
    return {fact.id: passage for fact in found if (passage := sources.contradiction(fact))}


def _note(store: Store, rows: Sequence[Row[Any]], overruled: dict[int, Passage]) -> None:
    """Mark what is stale, and what was used if it could otherwise expire. Most recalls therefore write nothing."""
    used = [row.number for row in rows if row.confidence < 1 and row.used < now() - timedelta(days=1)]
    if not used and not overruled:
        return
    try:
        with index.writing(store) as connection:
            these = (facts.c.workspace == store.workspace) & facts.c.number.in_(used)
            connection.execute(update(facts).where(these).values(used=now()))
            for id, passage in overruled.items():
                mark_stale(connection, store.workspace, id, passage)
    except StoreError as error:  # The answer is right even so, and the next recall tries again.
        _log.warning("A recall could not be noted: %s", error)


def mark_stale(connection: Connection, workspace: str, id: int, passage: Passage) -> bool:
    """The reason names the source and does not quote it, since its answer may have been for one user."""
    query = select(facts).where(facts.c.workspace == workspace, facts.c.number == id)
    if (row := connection.execute(query).first()) is None or row.status != "live":
        return False
    name = passage.source.partition(":")[0]
    Ledger(connection, workspace, f"source {name}").change(
        row, "stale", "stale", f'The source "{name}" says otherwise.'
    )
    return True
