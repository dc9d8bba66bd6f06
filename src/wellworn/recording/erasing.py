"""Taking conversations out of the store and the spool, with all that quotes them or points to them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import blake2b

from sqlalchemy import ColumnElement, Connection, delete, select

from wellworn.errors import HistoryError
from wellworn.helper import stored_calls
from wellworn.history.scrub_key import spellings
from wellworn.history.writing import prune, prune_tools
from wellworn.recording.entries import Ending, SpoolEntry, is_of
from wellworn.recording.spool import Spool
from wellworn.settings import local_user
from wellworn.store import audit, notes
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import conversations, kept_turns, trail
from wellworn.store.tables import notes as note_rows

_AT_A_TIME = 100  # Other writers get their turn in between.
_MARK = "erased "
_MARKED_FOR = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Erased:
    conversations: int
    wiped: bool
    """False if copies may linger for now: a reader kept the write-ahead log full, or the spool could not be written."""


def forget(store: Store, user: str, *, by: str | None = None) -> Erased:
    """Erase a user's history with every agent. The audit log says that someone was erased, and not who."""
    if not user:
        raise HistoryError("Name the user whose history is to be erased.")
    names = spellings(store, user)
    blanked = _stop_waiting_calls(store, names)
    count = _erase(store, conversations.c.user_group.in_(names))
    with store.write() as connection:
        for table in (trail, kept_turns):
            connection.execute(delete(table).where(table.c.workspace == store.workspace, table.c.user_group.in_(names)))
        stored_calls.erase_texts(connection, store.workspace)
        event = audit.Event(by or local_user(), "history.forget", "a user", detail={"conversations": count})
        audit.record(connection, store.workspace, event)
    return Erased(count, store.wipe_deleted() and blanked)


def not_erased(connection: Connection, workspace: str, entries: Sequence[SpoolEntry]) -> list[SpoolEntry]:
    """Without what began before its user was erased, and was in flight then or waiting on another machine."""
    began = [
        (one.user, one.at) if isinstance(one, Ending) else (one.line.user_group, one.line.at.timestamp())
        for one in entries
    ]
    marks = {user: _mark(user) for user, _ in began if user}
    erased = notes.read_all(connection, workspace, marks.values())
    until = {user: datetime.fromisoformat(erased[mark]).timestamp() for user, mark in marks.items() if mark in erased}
    return [one for one, (user, at) in zip(entries, began, strict=True) if user not in until or at > until[user]]


def drop_old_marks(connection: Connection, workspace: str) -> None:
    column, oldest = note_rows.c, (now() - _MARKED_FOR).isoformat()
    connection.execute(
        delete(note_rows).where(column.workspace == workspace, column.name.startswith(_MARK), column.value < oldest)
    )


def expire(store: Store) -> int:
    """Erase what has not been added to for `retention_days`, and return the number of conversations."""
    if store.settings.retention_days is None:
        return 0
    oldest = now() - timedelta(days=store.settings.retention_days)
    count = _erase(store, conversations.c.updated < oldest)
    with store.write() as connection:
        for table in (trail, kept_turns):
            connection.execute(delete(table).where(table.c.workspace == store.workspace, table.c.at < oldest))
        stored_calls.drop_before(connection, store.workspace, oldest)
    if count:
        store.wipe_deleted()
    return count


def _stop_waiting_calls(store: Store, names: Collection[str]) -> bool:
    """Keep them out of the store. Returns whether they are also gone from the spool, as far as this home has it."""
    with store.write() as connection:
        for name in names:
            notes.write(connection, store.workspace, _mark(name), now().isoformat())
    try:
        Spool(store.settings).blank(lambda line: any(is_of(name, line) for name in names))
    except OSError:
        return False
    return True


def _mark(user: str) -> str:
    """Short enough that countless ids share it, so that it names nobody."""
    return _MARK + blake2b(user.encode(errors="surrogatepass"), digest_size=4).hexdigest()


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
