"""Keeping the search index in step with the rows: with each write, before each search, and on demand."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, func, select

from wellworn.language.embeddings import Embedder
from wellworn.memory.search.index import SERIALS, Index, is_current
from wellworn.memory.search.schema import WAITING, entries, progress, shelves
from wellworn.store.database import Store
from wellworn.store.tables import facts, indexed_turns

_AT_A_TIME = 500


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
