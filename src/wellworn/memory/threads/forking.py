"""Copying a thread as it was at one checkpoint."""

from sqlalchemy import select

from wellworn.errors import ThreadError
from wellworn.memory.threads import contents, pruning
from wellworn.memory.threads.rows import AnyRow, Held, Shelf
from wellworn.store.thread_tables import thread_writes


def fork(shelf: Shelf, source: Held, name: str, at: AnyRow) -> Held:
    if at.namespace:
        raise ThreadError(f"Checkpoint {at.number} is a subgraph's. Fork at one of the graph's own.")
    if at.number == contents.chosen(source, None).number:
        return shelf.copy(source, name, source.row.latest)
    copy = shelf.copy(source, name, at.number)
    # What tasks wrote from that checkpoint on belongs to the way that the fork does not take.
    written = select(thread_writes.c.namespace, thread_writes.c.key).where(copy.owns(thread_writes))
    earlier = {(row.namespace, row.key) for row in pruning.newest_first(copy) if row.number < at.number}
    pruning.remove_writes(copy, {(row.namespace, row.key) for row in copy.connection.execute(written)} - earlier)
    pruning.sweep(copy)
    return copy
