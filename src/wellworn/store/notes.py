"""Single values that all replicas share."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select

from wellworn.store.tables import notes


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
