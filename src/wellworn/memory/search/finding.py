"""The candidates for a query, from the full-text index and from the vectors. Ranking them is the caller's."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, select, text

from wellworn.language.embeddings import Vector, embedder
from wellworn.language.model_files import Download
from wellworn.memory.search import index, schema
from wellworn.memory.search.schema import ENTRIES, WORDS, entries, shelves
from wellworn.memory.search.vectors import IndexPartition, vectors_of
from wellworn.store.database import Store

MOST_TERMS = 32
COMMON = 5000
"""Entries that are read for one term. One that is in more says little alone, and is looked up with its like."""
_EMBEDDED_ON_THE_WAY = 64

_IN_SQLITE = text(
    f"SELECT group_concat(rowid) FROM (SELECT rowid FROM {WORDS} WHERE {WORDS} MATCH :query "
    f"ORDER BY rowid DESC LIMIT :most)"
)
_IN_POSTGRES = text(
    f"SELECT string_agg(id::text, ',') FROM (SELECT id FROM {ENTRIES} WHERE words @@ CAST(:query AS tsquery) "
    f"LIMIT :most) AS found"
)


@dataclass(frozen=True, slots=True)
class SearchHit:
    item: int
    counts: dict[str, int]
    """How often it has each term of the query that it has."""
    length: int
    similarity: float | None
    """None if it or the query has no vector."""


@contextmanager
def finding(
    store: Store, on: Sequence[str], terms: Sequence[str], query: str, download: Download = "briefly"
) -> Iterator["Finder"]:
    """A finder on these shelves, which sees the store as it was at one moment."""
    index.bring_up_to_date(store)
    model = embedder(store.settings.home, download=download)
    if model is not None:
        index.embed_waiting(store, model, on=on, most=_EMBEDDED_ON_THE_WAY)
    vector = model.embed(query) if model else None
    with store.read() as connection:
        yield Finder(connection, on, terms, vector)


class Finder:
    def __init__(self, connection: Connection, on: Sequence[str], terms: Sequence[str], vector: Vector | None) -> None:
        self.connection = connection
        self.vector = vector
        self.vectors = vectors_of(connection, schema.vector_table(connection) or schema.BLOBS)
        stocked = select(shelves.c.shelf, shelves.c.size, shelves.c.born).where(shelves.c.shelf.in_(on))
        self._shelves = [IndexPartition(*row) for row in connection.execute(stocked)]
        self._similarities: dict[int, float] = {}
        self.size = sum(shelf.size for shelf in self._shelves)
        wanted = list(dict.fromkeys(terms))[-MOST_TERMS:] if self._shelves else []
        self._tokens = {term: [schema.token(shelf.name, term) for shelf in self._shelves] for term in wanted}
        self._holders = {term: self._holding([term]) for term in wanted}
        self.weights = {term: self._weight(len(ids)) for term, ids in self._holders.items()}
        """How rare each term of the query is on these shelves, as in BM25."""

    def has(self, term: str) -> bool:
        return len(self._holders[term]) > 0

    def best(self, count: int) -> dict[int, SearchHit]:
        """The first `count` by words and the first `count` by meaning, by their items."""
        ids = set(self._by_words(count))
        if self.vector is not None:
            for shelf in self._shelves:
                self._similarities |= self.vectors.nearest(shelf, self.vector, count)
            ids.update(sorted(self._similarities, key=lambda id: -self._similarities[id])[:count])
        return self._candidates(schema.among(self.connection, entries.c.id, ids))

    def these(self, workspace: str, kind: str, items: Collection[int]) -> dict[int, SearchHit]:
        return self._candidates(entries.c.workspace == workspace, entries.c.kind == kind, entries.c.item.in_(items))

    def _candidates(self, *conditions: ColumnElement[bool]) -> dict[int, SearchHit]:
        query = select(entries.c.id, entries.c.item, entries.c.shelf, entries.c.tokens).where(*conditions)
        mine = {shelf.name for shelf in self._shelves}
        rows = [row for row in self.connection.execute(query) if row[2] in mine]
        if self.vector is not None and (unknown := [row[0] for row in rows if row[0] not in self._similarities]):
            self._similarities |= self.vectors.similarities(unknown, self.vector)
        term_of = {token: term for term, tokens in self._tokens.items() for token in tokens}
        found = {}
        for id, item, _, joined in rows:
            tokens = joined.split()
            counts = {term_of[token]: tokens.count(token) for token in term_of.keys() & tokens}
            found[item] = SearchHit(item, counts, len(tokens), self._similarities.get(id))
        return found

    def _by_words(self, count: int) -> list[int]:
        lists = [(ids, self.weights[term]) for term, ids in self._holders.items() if len(ids)]
        if not lists:
            return []
        if len(common := [term for term, ids in self._holders.items() if len(ids) == COMMON]) > 1:
            lists.append((self._holding(common), sum(self.weights[term] for term in common)))
        ids, where = np.unique(np.concatenate([ids for ids, _ in lists]), return_inverse=True)
        scores = np.bincount(where, np.concatenate([np.full(len(ids), weight) for ids, weight in lists]))
        best: list[int] = ids[np.argsort(scores, kind="stable")[-count:]].tolist()  # among equals, the newest
        return best

    def _holding(self, terms: list[str]) -> NDArray[np.int64]:
        """The entries that have all of these terms."""
        statement, either, both = (
            (_IN_SQLITE, " OR ", " AND ") if schema.is_sqlite(self.connection) else (_IN_POSTGRES, " | ", " & ")
        )
        query = both.join(f"({either.join(self._tokens[term])})" for term in terms)
        return np.fromstring(
            self.connection.scalar(statement, {"query": query, "most": COMMON}) or "", np.int64, sep=","
        )

    def _weight(self, holders: int) -> float:
        if holders == COMMON:
            holders = round(math.sqrt(COMMON * self.size))  # somewhere between that many and all
        return math.log(1 + (max(self.size - holders, 0) + 0.5) / (holders + 0.5))
