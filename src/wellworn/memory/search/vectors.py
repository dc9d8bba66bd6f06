"""Finding the nearest vectors: by pgvector where the store has it, and else in NumPy."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, insert, select, text

from wellworn.language.embeddings import DIMENSIONS, Vector
from wellworn.memory.search.schema import PGVECTORS, among, blobs

_READ_WHOLE = 500
"""Up to this size a shelf is compared vector by vector. A larger one is first sifted by the signs of its vectors."""
_SCANNED_BY_POSTGRES = 10_000
_SHELVES_IN_MEMORY = 32
_BITS = np.unpackbits(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(axis=1, dtype=np.uint8)


@dataclass(frozen=True, slots=True)
class IndexPartition:
    name: str
    size: int
    born: str


class Vectors(Protocol):
    def add(self, shelf: str, vectors: Mapping[int, Vector]) -> None:
        """Store vectors by the ids of their entries."""

    def read(self, ids: Collection[int]) -> dict[int, Vector]:
        """Those of these entries that have one."""

    def similarities(self, ids: Collection[int], query: Vector) -> dict[int, float]: ...

    def nearest(self, shelf: IndexPartition, query: Vector, count: int) -> dict[int, float]:
        """At least the `count` nearest on the shelf, with their similarities."""


def vectors_of(connection: Connection, table: str) -> Vectors:
    return _PgVectors(connection) if table == PGVECTORS else _Blobs(connection)


@dataclass(frozen=True, slots=True)
class _Signs:
    """One bit for each dimension: 48 bytes an entry. Those of deleted entries linger, and then fail to be read."""

    through: int
    ids: NDArray[np.int64]
    bits: NDArray[np.uint64]
    """A row for each 64 dimensions."""


_signs: OrderedDict[str, _Signs] = OrderedDict()
_signs_lock = threading.Lock()
_NO_SIGNS = _Signs(0, np.zeros(0, np.int64), np.zeros((DIMENSIONS // 64, 0), np.uint64))


class _Blobs:
    """A byte for each dimension, scaled to the largest."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, shelf: str, vectors: Mapping[int, Vector]) -> None:
        rows = [
            {"entry": id, "shelf": shelf, "vector": np.round(one * 127 / np.abs(one).max()).astype(np.int8).tobytes()}
            for id, one in vectors.items()
        ]
        if rows:
            self._connection.execute(insert(blobs), rows)

    def read(self, ids: Collection[int]) -> dict[int, Vector]:
        wanted = among(self._connection, blobs.c.entry, ids)
        rows = self._connection.execute(select(blobs.c.entry, blobs.c.vector).where(wanted)).all()
        matrix = _matrix([row[1] for row in rows]).astype(np.float32)
        matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
        return dict(zip((row[0] for row in rows), matrix, strict=True))

    def similarities(self, ids: Collection[int], query: Vector) -> dict[int, float]:
        found = self.read(ids)
        return dict(zip(found, (np.stack(list(found.values())) @ query).tolist(), strict=True)) if found else {}

    def nearest(self, shelf: IndexPartition, query: Vector, count: int) -> dict[int, float]:
        if shelf.size <= _READ_WHOLE:
            ids = self._connection.scalars(select(blobs.c.entry).where(blobs.c.shelf == shelf.name)).all()
            return self.similarities(ids, query)
        signs, wanted = self._signs(shelf), max(_READ_WHOLE, 2 * count)
        if len(signs.ids) <= wanted:
            return self.similarities(signs.ids.tolist(), query)
        distances = np.zeros(len(signs.ids), np.uint16)
        for row, asked in zip(signs.bits, np.packbits(query > 0).view(np.uint64), strict=True):
            distances += _count_bits(row ^ asked)
        return self.similarities(signs.ids[np.argpartition(distances, wanted)[:wanted]].tolist(), query)

    def _signs(self, shelf: IndexPartition) -> _Signs:
        with _signs_lock:
            known = _signs.get(shelf.born, _NO_SIGNS)
        if len(known.ids) > 1.25 * shelf.size:
            known = _NO_SIGNS
        newer = select(blobs.c.id, blobs.c.entry, blobs.c.vector).where(
            blobs.c.shelf == shelf.name, blobs.c.id > known.through
        )
        for rows in self._connection.execute(newer.order_by(blobs.c.id)).partitions(10_000):
            bits = np.packbits(_matrix([row[2] for row in rows]) > 0, axis=1).view(np.uint64).T
            ids = np.concatenate([known.ids, [row[1] for row in rows]])
            known = _Signs(rows[-1][0], ids, np.ascontiguousarray(np.concatenate([known.bits, bits], axis=1)))
        with _signs_lock:
            _signs[shelf.born] = known
            _signs.move_to_end(shelf.born)
            if len(_signs) > _SHELVES_IN_MEMORY:
                _signs.popitem(last=False)
        return known


def _matrix(stored: list[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(stored), np.int8).reshape(-1, DIMENSIONS)


def _count_bits(row: NDArray[np.uint64]) -> NDArray[np.uint8]:
    count = getattr(np, "bitwise_count", None)  # since NumPy 2
    bits: NDArray[np.uint8] = count(row) if count else _BITS[row.view(np.uint16)].reshape(-1, 4).sum(1, dtype=np.uint8)
    return bits


class _PgVectors:
    _SIMILARITY = f"SELECT entry, -(vector <#> CAST(:query AS vector)) FROM {PGVECTORS}"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, shelf: str, vectors: Mapping[int, Vector]) -> None:
        statement = text(f"INSERT INTO {PGVECTORS} (entry, shelf, vector) VALUES (:id, :shelf, CAST(:it AS vector))")
        if rows := [{"id": id, "shelf": shelf, "it": _literal(one)} for id, one in vectors.items()]:
            self._connection.execute(statement, rows)

    def read(self, ids: Collection[int]) -> dict[int, Vector]:
        query = text(f"SELECT entry, vector_send(vector) FROM {PGVECTORS} WHERE entry IN :ids")
        rows = self._connection.execute(query.bindparams(bindparam("ids", list(ids) or [0], expanding=True)))
        return {id: np.frombuffer(sent, ">f4", offset=4).astype(np.float32) for id, sent in rows}

    def similarities(self, ids: Collection[int], query: Vector) -> dict[int, float]:
        return self._scored("WHERE entry = ANY(CAST(:ids AS bigint[]))", query, ids=list(ids))

    def nearest(self, shelf: IndexPartition, query: Vector, count: int) -> dict[int, float]:
        # The graph holds all shelves, and may lead past a small one. Ordering by the negation keeps the planner off it.
        exact = "WHERE shelf = :shelf ORDER BY 2 DESC LIMIT :count"
        if shelf.size <= _SCANNED_BY_POSTGRES:
            return self._scored(exact, query, shelf=shelf.name, count=count)
        self._connection.execute(
            text("SELECT set_config('hnsw.ef_search', :n, true)"), {"n": str(min(1000, 4 * count))}
        )
        by_graph = "WHERE shelf || '' = :shelf ORDER BY vector <#> CAST(:query AS vector) LIMIT :count"
        found = self._scored(by_graph, query, shelf=shelf.name, count=count)
        return found if len(found) == count else self._scored(exact, query, shelf=shelf.name, count=count)

    def _scored(self, rest: str, query: Vector, **values: object) -> dict[int, float]:
        rows = self._connection.execute(text(f"{self._SIMILARITY} {rest}"), {"query": _literal(query), **values})
        return {row[0]: row[1] for row in rows}


def _literal(vector: Vector) -> str:
    return f"[{','.join(f'{number:.5f}' for number in vector.tolist())}]"
