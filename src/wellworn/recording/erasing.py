"""Taking conversations out of the store, with all that quotes them or points to them."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select

from wellworn.errors import HistoryError
from wellworn.history.stand_ins import spellings
from wellworn.history.tree import prune, prune_tools
from wellworn.store import audit
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import conversations, kept_turns, trail

_AT_A_TIME = 100  # Other writers get their turn in between.


@dataclass(frozen=True, slots=True)
class Erased:
    conversations: int
    wiped: bool
    """False if a reader kept the write-ahead log from being emptied, so that the rows may linger in it for now."""


def forget(store: Store, user: str, *, by: str | None = None) -> Erased:
    """Erase a user's history with every agent. The audit log says that someone was erased, and not who."""
    if not user:
        raise HistoryError("Name the user whose history is to be erased.")
    names = spellings(store, user)
    count = _erase(store, conversations.c.user_group.in_(names))
    with store.write() as connection:
        for table in (trail, kept_turns):
            connection.execute(delete(table).where(table.c.workspace == store.workspace, table.c.user_group.in_(names)))
        event = audit.Event(by or audit.local_user(), "history.forget", "a user", detail={"conversations": count})
        audit.record(connection, store.workspace, event)
    return Erased(count, store.wipe_deleted())


def expire(store: Store) -> int:
    """Erase what has not been added to for `retention_days`, and return the number of conversations."""
    if store.settings.retention_days is None:
        return 0
    oldest = now() - timedelta(days=store.settings.retention_days)
    count = _erase(store, conversations.c.updated < oldest)
    with store.write() as connection:
        for table in (trail, kept_turns):
            connection.execute(delete(table).where(table.c.workspace == store.workspace, table.c.at < oldest))
    if count:
        store.wipe_deleted()
    return count


def _erase(store: Store, condition: ColumnElement[bool]) -> int:
    """The rows of other tables follow by their foreign keys."""
    column, count = conversations.c, 0
    mine = column.workspace == store.workspace
    while True:
        with store.write() as connection:
            rows = connection.execute(select(column.number, column.head).where(mine, condition).limit(_AT_A_TIME)).all()
            connection.execute(delete(conversations).where(mine, column.number.in_([row.number for row in rows])))
            prune(connection, store.workspace, {row.head for row in rows})
            count += len(rows)
            if len(rows) < _AT_A_TIME:
                prune_tools(connection, store.workspace)
                return count
