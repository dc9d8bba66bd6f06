"""Notes that matter only for a while. Writing one clears away those of its kind whose time is over."""

import time

from sqlalchemy import ColumnElement, Connection, delete, select

from wellworn.store import notes
from wellworn.store.tables import notes as table

_DIGITS = 12


def write(connection: Connection, workspace: str, kind: str, name: str, value: str | None, until: float = 0) -> None:
    """`until` is by `time.time()`. None deletes the note."""
    over = table.c.value < _stamp(time.time())
    connection.execute(delete(table).where(table.c.workspace == workspace, _of_kind(kind), over))
    notes.write(connection, workspace, f"{kind}: {name}", None if value is None else _stamp(until) + value)


def read(connection: Connection, workspace: str, kind: str, name: str) -> str | None:
    found = notes.read(connection, workspace, f"{kind}: {name}")
    return found and found[_DIGITS:]


def names(connection: Connection, kind: str) -> list[str]:
    """In all workspaces."""
    query = select(table.c.name).where(_of_kind(kind)).order_by(table.c.name)
    return [name.removeprefix(f"{kind}: ") for name in connection.scalars(query)]


def _of_kind(kind: str) -> ColumnElement[bool]:
    return table.c.name.startswith(f"{kind}: ")


def _stamp(moment: float) -> str:
    return f"{int(moment):0{_DIGITS}}"
