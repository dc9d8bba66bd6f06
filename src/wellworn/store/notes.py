"""Single values that all replicas share."""

import time
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from wellworn.store.tables import notes
from wellworn.store.tables import notes as table

_DIGITS = 12


def read(connection: Connection, workspace: str, name: str) -> str | None:
    value: str | None = connection.scalar(
        select(notes.c.value).where(notes.c.workspace == workspace, notes.c.name == name)
    )
    return value


def read_all(connection: Connection, workspace: str, names: Collection[str]) -> dict[str, str]:
    """Those of the notes that exist."""
    query = select(notes.c.name, notes.c.value).where(notes.c.workspace == workspace, notes.c.name.in_(names))
    return {row.name: row.value for row in connection.execute(query)} if names else {}


def remove(connection: Connection, workspace: str, names: Collection[str]) -> None:
    connection.execute(delete(notes).where(notes.c.workspace == workspace, notes.c.name.in_(names)))


def write(connection: Connection, workspace: str, name: str, value: str | None) -> None:
    remove(connection, workspace, [name])
    if value is not None:
        connection.execute(insert(notes).values(workspace=workspace, name=name, value=value))


# Notes that matter only for a while. Writing one clears away those of its kind whose time is over.


def write_expiring(
    connection: Connection, workspace: str, kind: str, name: str, value: str | None, until: float = 0
) -> None:
    """`until` is by `time.time()`. None deletes the note."""
    over = table.c.value < _stamp(time.time())
    connection.execute(delete(table).where(table.c.workspace == workspace, _of_kind(kind), over))
    write(connection, workspace, f"{kind}: {name}", None if value is None else _stamp(until) + value)


def read_expiring(connection: Connection, workspace: str, kind: str, name: str) -> str | None:
    found = read(connection, workspace, f"{kind}: {name}")
    return found and found[_DIGITS:]


def expiring_names(connection: Connection, kind: str) -> list[str]:
    """In all workspaces."""
    query = select(table.c.name).where(_of_kind(kind)).order_by(table.c.name)
    return [name.removeprefix(f"{kind}: ") for name in connection.scalars(query)]


def _of_kind(kind: str) -> ColumnElement[bool]:
    return table.c.name.startswith(f"{kind}: ")


def _stamp(moment: float) -> str:
    return f"{int(moment):0{_DIGITS}}"
