"""The projects that people have registered, and what the last check found broken."""

from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from wellworn.catalog.model import Project, project_of
from wellworn.catalog.reader import read_project, read_text
from wellworn.errors import CatalogError
from wellworn.routines.suggestions import did_you_mean
from wellworn.store import audit
from wellworn.store.catalog_tables import (
    catalog_changes,
    catalog_faults,
    catalog_files,
    catalog_projects,
    catalog_releases,
)
from wellworn.store.columns import now
from wellworn.store.database import Store


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._workspace = store.workspace

    def projects(self) -> dict[str, Project]:
        query = select(catalog_projects).where(catalog_projects.c.workspace == self._workspace)
        with self._store.read() as connection:
            rows = sorted(connection.execute(query), key=lambda row: row.name)
        return {row.name: read_project(row.text, Path(row.file)) for row in rows}

    def add(self, file: Path, by: str) -> Project:
        """The text is kept as it is now, so that nobody who can write to the file can change what a release runs."""
        file = file.expanduser().resolve()
        text = read_text(file)
        project = read_project(text, file)
        with self._store.write() as connection:
            self._drop(connection, project.id)
            row = {"workspace": self._workspace, "name": project.id, "file": str(file), "text": text, "added": now()}
            connection.execute(insert(catalog_projects).values(row))
            audit.record(
                connection, self._workspace, audit.Event(by, "catalog.add", project.id, detail={"file": str(file)})
            )
        return project

    def remove(self, name: str, by: str) -> None:
        if name not in (known := self.projects()):
            hint = did_you_mean(name, known) or " `wellworn catalog list` shows those that there are."
            raise CatalogError(f'There is no project "{name}".{hint}')
        with self._store.write() as connection:
            self._drop(connection, name)
            for table in (catalog_changes, catalog_files, catalog_releases):
                connection.execute(delete(table).where(table.c.workspace == self._workspace, table.c.project == name))
            audit.record(connection, self._workspace, audit.Event(by, "catalog.remove", name))

    def faults(self) -> dict[str, str]:
        with self._store.read() as connection:
            return self._faults(connection)

    def set_faults(self, checked: Mapping[str, str | None]) -> None:
        """For each id that was checked, what is wrong with it or None."""
        with self._store.write() as connection:
            self._clear(connection, [id for id in self._faults(connection) if id in checked])
            if rows := [{"workspace": self._workspace, "id": id, "reason": why} for id, why in checked.items() if why]:
                connection.execute(insert(catalog_faults), rows)

    def _drop(self, connection: Connection, name: str) -> None:
        column = catalog_projects.c
        connection.execute(delete(catalog_projects).where(column.workspace == self._workspace, column.name == name))
        self._clear(connection, [id for id in self._faults(connection) if project_of(id) == name])

    def _faults(self, connection: Connection) -> dict[str, str]:
        rows = connection.execute(select(catalog_faults).where(catalog_faults.c.workspace == self._workspace))
        return {row.id: row.reason for row in rows}

    def _clear(self, connection: Connection, ids: list[str]) -> None:
        column = catalog_faults.c
        connection.execute(delete(catalog_faults).where(column.workspace == self._workspace, column.id.in_(ids)))
