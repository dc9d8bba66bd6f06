"""The search index within one transaction. It notes how far it has come, and catches up from there."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from wellworn.language.embeddings import Embedder, Vector
from wellworn.memory.scopes import digest
from wellworn.memory.search import schema
from wellworn.memory.search.schema import WAITING, entries, progress, shelves
from wellworn.memory.search.terms import terms
from wellworn.memory.search.vectors import vectors_of
from wellworn.store.columns import AnyText
from wellworn.store.database import Store
from wellworn.store.tables import facts, indexed_turns

Rack: TypeAlias = Literal["live", "past", "turns"]
"""Each place has a shelf for its live facts, one for all other versions, and one for its turns."""

_AT_A_TIME = 500
SERIALS = {"fact": facts.c.serial, "turn": indexed_turns.c.number}

# Those of every write and every search are built once.
_SPACE = bindparam("space", type_=AnyText)
_CHANGED = {
    kind: select(serial.table)
    .where(serial.table.c.workspace == _SPACE, serial > bindparam("through"))
    .order_by(serial)
    .limit(_AT_A_TIME)
    for kind, serial in SERIALS.items()
}
_LATEST = select(
    *(select(func.max(one)).where(one.table.c.workspace == _SPACE).scalar_subquery() for one in SERIALS.values())
)
_PROGRESS = select(progress.c.kind, progress.c.through).where(progress.c.workspace == _SPACE)
_ADVANCE = update(progress).where(progress.c.workspace == _SPACE, progress.c.kind == bindparam("of"))
_THESE = (
    (entries.c.workspace == _SPACE)
    & (entries.c.kind == bindparam("of"))
    & entries.c.item.in_(bindparam("items", expanding=True))
)
_FIND = select(entries.c.item, entries.c.id, entries.c.shelf).where(_THESE)
_GROW = update(shelves).where(shelves.c.shelf == bindparam("name")).values(size=shelves.c.size + bindparam("more"))
_ADD = insert(entries)


def shelf_of(workspace: str, rack: Rack, place: str) -> str:
    return digest(workspace, rack, place)


def is_current(connection: Connection, workspace: str) -> bool:
    if schema.vector_table(connection) is None:
        return False
    done = _progress(connection, workspace)
    row = connection.execute(_LATEST, {"space": workspace}).one()
    return all((last or 0) <= done.get(kind, 0) for kind, last in zip(SERIALS, row, strict=True))


class Index:
    """The index within one writing transaction."""

    def __init__(self, connection: Connection, workspace: str) -> None:
        self._connection = connection
        self._workspace = workspace
        self._vectors = vectors_of(connection, schema.create(connection))

    def catch_up(self) -> None:
        """Take in the next batch of what has changed. Whoever searches takes in any rest."""
        done = _progress(self._connection, self._workspace)
        for kind, serial in SERIALS.items():
            since = {"space": self._workspace, "through": done.get(kind, 0)}
            if not (rows := self._connection.execute(_CHANGED[kind], since).all()):
                continue
            if kind == "fact":
                racks: dict[bool, Rack] = {True: "live", False: "past"}
                found = [(row, racks[row.status == "live"], f"{row.key or ''} {row.text}") for row in rows]
            else:
                found = [(row, "turns", row.text) for row in rows]
            self._put(
                kind, {row.number: (shelf_of(self._workspace, rack, row.place), text) for row, rack, text in found}
            )
            through = {"through": getattr(rows[-1], serial.name)}
            if kind in done:
                self._connection.execute(_ADVANCE, {"space": self._workspace, "of": kind, **through})
            else:
                self._connection.execute(insert(progress), {"workspace": self._workspace, "kind": kind, **through})

    def remove(self, kind: str, items: Collection[int]) -> None:
        """Rows that are deleted leave nothing to catch up by, so whoever deletes them calls this."""
        if shelved := [row.shelf for row in self._connection.execute(_FIND, self._these(kind, items))]:
            self._connection.execute(delete(entries).where(_THESE), self._these(kind, items))
            self._resize({shelf: -count for shelf, count in Counter(shelved).items()})

    def set_vectors(self, vectors: dict[int, Vector | None]) -> None:
        still_waiting = entries.c.id.in_(vectors) & ~entries.c.embedded
        by_shelf: defaultdict[str, dict[int, Vector]] = defaultdict(dict)
        for id, shelf in self._connection.execute(select(entries.c.id, entries.c.shelf).where(still_waiting)).all():
            if (vector := vectors[id]) is not None:
                by_shelf[shelf][id] = vector
        self._connection.execute(update(entries).where(still_waiting).values(embedded=True))
        for shelf, found in by_shelf.items():
            self._vectors.add(shelf, found)

    def compact(self) -> None:
        """FTS5 only notes a deletion, and keeps the tokens until its segments are merged."""
        if schema.is_sqlite(self._connection):
            self._connection.exec_driver_sql(f"INSERT INTO {schema.WORDS} ({schema.WORDS}) VALUES ('optimize')")

    def _put(self, kind: str, items: dict[int, tuple[str, str]]) -> None:
        """A fact that only moves to another shelf takes its vector along."""
        before = self._ids(kind, items)
        vectors = self._vectors.read(list(before.values())) if before else {}
        if before:
            self.remove(kind, before)
        rows = [
            {"item": item, "shelf": shelf, "tokens": " ".join(schema.token(shelf, term) for term in terms(text))}
            | {"workspace": self._workspace, "kind": kind, "embedded": False}
            for item, (shelf, text) in items.items()
        ]
        self._connection.execute(_ADD, rows)
        self._resize(Counter(shelf for shelf, _ in items.values()))
        if kept := [item for item, id in before.items() if id in vectors]:
            self.set_vectors({id: vectors[before[item]] for item, id in self._ids(kind, kept).items()})

    def _ids(self, kind: str, items: Collection[int]) -> dict[int, int]:
        return {row.item: row.id for row in self._connection.execute(_FIND, self._these(kind, items))}

    def _these(self, kind: str, items: Collection[int]) -> dict[str, object]:
        return {"space": self._workspace, "of": kind, "items": list(items)}

    def _resize(self, growth: dict[str, int]) -> None:
        for shelf, more in growth.items():
            if not self._connection.execute(_GROW, {"name": shelf, "more": more}).rowcount:
                new = {"shelf": shelf, "workspace": self._workspace, "size": more, "born": secrets.token_hex(8)}
                self._connection.execute(insert(shelves), new)
            elif more < 0:
                self._connection.execute(delete(shelves).where(shelves.c.shelf == shelf, shelves.c.size <= 0))


def _progress(connection: Connection, workspace: str) -> dict[str, int]:
    return {row.kind: row.through for row in connection.execute(_PROGRESS, {"space": workspace})}


# Keeping the search index in step with the rows: with each write, before each search, and on demand.


@contextmanager
def writing(store: Store, *, erases: bool = False) -> Iterator[Connection]:
    """A transaction whose changes to facts and turns reach the full-text index with it.

    With `erases`, nothing of what it takes out is left behind in the index, or on disk.
    """
    with store.write() as connection:
        index = Index(connection, store.workspace)
        yield connection
        index.catch_up()
        if erases:
            index.compact()
    if erases:
        store.wipe_deleted()


def bring_up_to_date(store: Store) -> None:
    """Build whatever is missing from the full-text index. Other writers get their turn in between."""
    while True:
        with store.read() as connection:
            if is_current(connection, store.workspace):
                return
        with store.write() as connection:
            Index(connection, store.workspace).catch_up()


def count_waiting(store: Store) -> int:
    """The entries that the model has not seen."""
    with store.read() as connection:
        query = select(func.count()).where(entries.c.workspace == store.workspace, WAITING)
        return connection.scalar(query) or 0


def embed_waiting(store: Store, model: Embedder, *, on: Collection[str] | None = None, most: int | None = None) -> int:
    """Give vectors to the entries that have none, newest first, and return how many. The model holds no lock."""
    waiting = select(entries.c.id, entries.c.kind, entries.c.item).where(WAITING)
    waiting = waiting.where(entries.c.workspace == store.workspace if on is None else entries.c.shelf.in_(on))
    count = 0
    while most is None or count < most:
        with store.read() as connection:
            batch = _AT_A_TIME if most is None else min(_AT_A_TIME, most - count)
            rows = connection.execute(waiting.order_by(entries.c.shelf.desc(), entries.c.id.desc()).limit(batch)).all()
            if not rows:
                break
            texts = {kind: _texts(connection, store.workspace, kind, [row.item for row in rows]) for kind in SERIALS}
        vectors = {row.id: model.embed(texts[row.kind].get(row.item, "")) for row in rows}
        with store.write() as connection:
            Index(connection, store.workspace).set_vectors(vectors)
        count += len(rows)
        if len(rows) < batch:
            break
    return count


def rebuild(store: Store, model: Embedder | None) -> int:
    """Index the workspace afresh, and return the number of entries."""
    with store.write() as connection:
        index = Index(connection, store.workspace)
        for table in (entries, shelves, progress):
            connection.execute(delete(table).where(table.c.workspace == store.workspace))
        index.compact()
    bring_up_to_date(store)
    if model is not None:
        embed_waiting(store, model)
    with store.read() as connection:
        return int(
            connection.scalar(select(func.sum(shelves.c.size)).where(shelves.c.workspace == store.workspace)) or 0
        )


def _texts(connection: Connection, workspace: str, kind: str, items: list[int]) -> dict[int, str]:
    """What the model reads: a fact after its key, a turn after its speaker."""
    table, label = (facts, facts.c.key) if kind == "fact" else (indexed_turns, indexed_turns.c.speaker)
    query = select(table.c.number, label, table.c.text).where(table.c.workspace == workspace, table.c.number.in_(items))
    return {number: f"{head}: {text}" if head and text else text for number, head, text in connection.execute(query)}
