"""Deleting checkpoints, and giving back the space that only they used."""

from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, bindparam, delete, func, select

from wellworn.errors import ThreadError
from wellworn.memory.threads.records import Pruned, checked_number
from wellworn.memory.threads.rows import AnyRow, Held, parts_of
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import graph_items, thread_checkpoints, thread_pieces, thread_writes, threads


def prune(store: Store, which: ColumnElement[bool], keep: int | None, *, originals: bool, by: str | None) -> Pruned:
    """Delete what has expired, and with `keep`, the older checkpoints of the threads that `which` selects."""
    if keep is not None:
        checked_number(keep, "keep")
    expired = delete_expired(store)
    checkpoints, size = expired.checkpoints, expired.bytes
    if keep is not None:
        with store.read() as connection:
            numbers = connection.scalars(select(threads.c.number).where(which, threads.c.latest > keep)).all()
        for number in numbers:
            with store.write() as connection:
                if row := connection.execute(select(threads).where(which, threads.c.number == number)).first():
                    pruned = keep_newest(Held(connection, row), keep, originals=originals, by=by)
                    checkpoints, size = checkpoints + pruned.checkpoints, size + pruned.bytes
    store.wipe_deleted()  # also of the threads that were deleted since the last time
    return Pruned(expired.threads, checkpoints, size)


def newest_first(held: Held) -> Sequence[AnyRow]:
    query = select(thread_checkpoints).where(held.owns(thread_checkpoints))
    rows = held.connection.execute(query).all()
    return sorted(rows, key=lambda row: (row.key or "", row.number), reverse=True)


def needed(rows: Sequence[AnyRow], kept: Collection[int]) -> set[int]:
    """The kept checkpoints, with the ancestors that any of their values is rebuilt from."""
    by_number = {row.number: row for row in rows}
    rebuilt = {row.number: {name for name, part in parts_of(row).items() if not part.digest} for row in rows}
    waiting = [(number, name) for number in kept for name in rebuilt[number]]
    seen = set(waiting)
    found = set(kept)
    while waiting:
        number, name = waiting.pop()
        if (parent := by_number[number].parent) in by_number:
            found.add(parent)
            if name in rebuilt[parent] and (parent, name) not in seen:
                seen.add((parent, name))
                waiting.append((parent, name))
    return found


def keep_newest(held: Held, keep: int, *, originals: bool, by: str | None) -> Pruned:
    """Keep that many checkpoints of each namespace. With `originals`, those that were compacted are not spared."""
    rows = newest_first(held)
    seen: Counter[str] = Counter()
    kept = set()
    for row in rows:
        seen[row.namespace] += 1
        if seen[row.namespace] <= keep or (row.original and not originals):
            kept.add(row.number)
    kept = needed(rows, kept)
    gone = [row for row in rows if row.number not in kept]
    return Pruned(0, len(gone), remove(held, gone, by) if gone else 0)


def remove_runs(held: Held, runs: Collection[str]) -> None:
    """Delete the checkpoints of a framework's runs, unless that would change what a later one holds."""
    rows = newest_first(held)
    others = {row.number for row in rows if row.run not in runs}
    if needed(rows, others) != others:
        raise ThreadError(
            f'Later checkpoints of the thread "{held.row.name}" are rebuilt from what these runs wrote, '
            "so nothing was deleted. Delete the later runs too, or prune the thread."
        )
    remove(held, [row for row in rows if row.run in runs], None)


def remove(held: Held, rows: Sequence[AnyRow], by: str | None) -> int:
    """Delete checkpoints with their writes, and return the bytes that this frees."""
    numbered = thread_checkpoints.c.number == bindparam("gone")
    statement = delete(thread_checkpoints).where(held.owns(thread_checkpoints), numbered)
    held.connection.execute(statement, [{"gone": row.number} for row in rows])
    remove_writes(held, {(row.namespace, row.key) for row in rows if row.key})
    held.record("threads.prune", by, checkpoints=len(rows))
    return sweep(held)


def remove_writes(held: Held, checkpoints: Collection[tuple[str, str]]) -> None:
    """Delete the writes that follow the checkpoints with these namespaces and keys."""
    if checkpoints:
        column = thread_writes.c
        named = (column.namespace == bindparam("space")) & (column.key == bindparam("gone"))
        statement = delete(thread_writes).where(held.owns(thread_writes), named)
        held.connection.execute(statement, [{"space": space, "gone": key} for space, key in checkpoints])


def sweep(held: Held) -> int:
    """Delete the pieces that no checkpoint or write uses, and return their bytes."""
    used = {part.digest for row in newest_first(held) for part in parts_of(row).values() if part.digest}
    used.update(held.connection.scalars(select(thread_writes.c.digest).where(held.owns(thread_writes))))
    return held.pieces.keep_only(used)


def delete_expired(store: Store) -> Pruned:
    """Delete what has expired in the whole workspace. Other writers get their turn after each thread."""
    expired = select(threads).where(threads.c.workspace == store.workspace, threads.c.expires <= now()).limit(1)
    count = checkpoints = size = 0
    while True:
        with store.write() as connection:
            if (row := connection.execute(expired).first()) is None:
                item = graph_items.c
                connection.execute(delete(graph_items).where(item.workspace == store.workspace, item.expires <= now()))
                return Pruned(count, checkpoints, size)
            held = Held(connection, row)
            count += 1
            checkpoints += connection.scalar(select(func.count()).where(held.owns(thread_checkpoints))) or 0
            bodies = select(func.sum(func.length(thread_pieces.c.body))).where(held.owns(thread_pieces))
            size += connection.scalar(bodies) or 0
            held.delete()
