"""The log of changes to files, and which of them each target has yet to show."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select

from wellworn.catalog.model import Target, project_of
from wellworn.history.tree import in_parts
from wellworn.messages.model import JsonObject
from wellworn.store import counters
from wellworn.store.catalog_tables import catalog_changes, catalog_files, catalog_projects, catalog_releases
from wellworn.store.columns import now
from wellworn.store.database import Store

GONE = "gone"
"""The version of a file that was deleted or moved away."""


@dataclass(frozen=True, slots=True)
class Change:
    number: int
    file: str
    old_version: str | None
    version: str | None
    """None, which earlier releases of Wellworn logged for a change by other means, voids the changes before."""
    call: JsonObject | None
    """How an agent made it. None if a routine did, or if it was no edit or write through the catalog."""
    unchecked: bool = False
    """Whether it was made by other means since a person last registered the project."""


@dataclass(frozen=True, slots=True)
class Pending:
    changes: list[Change]
    """All since the target's last verified release, oldest first."""
    latest: list[Change]
    """For each file that has something to release, the change that gave it its content."""
    absent: frozenset[int]
    """The changes that the target's check has been seen to lack."""
    put_back: tuple[str, ...] = ()
    """The files whose change through the catalog was undone by other means."""

    @property
    def made(self) -> list[Change]:
        """The changes, but for those by other means that only gave a later one the file that it started from."""
        last = {one.file: one for one in self.changes}
        return [one for one in self.changes if not one.unchecked or last[one.file].unchecked]


def record(
    connection: Connection, workspace: str, file: str, old: str | None, new: str, call: JsonObject | None = None
) -> None:
    """Log a change that the catalog makes."""
    log(connection, workspace, file, old, new, call=call and json.dumps(call), at=now())
    keep_seen(connection, workspace, project_of(file), {file: (new, "")})


def log(connection: Connection, workspace: str, file: str, old: str | None, new: str, **columns: object) -> None:
    connection.execute(
        insert(catalog_changes).values(
            workspace=workspace,
            number=counters.take(connection, workspace, "catalog changes")[0],
            project=project_of(file),
            file=file,
            old_version=old,
            new_version=new,
            **columns,
        )
    )


def keep_seen(connection: Connection, workspace: str, project: str, seen: Mapping[str, tuple[str, str]]) -> None:
    """`seen` gives files their versions and stamps."""
    key = {"workspace": workspace, "project": project}
    for some in in_parts(seen):
        connection.execute(delete(catalog_files).filter_by(**key).where(catalog_files.c.file.in_(some)))
    rows = [key | {"file": id, "version": one[0], "stamp": one[1]} for id, one in seen.items() if one[0] != GONE]
    if rows:
        connection.execute(insert(catalog_files), rows)


def last_versions(connection: Connection, workspace: str, project: str) -> dict[str, str | None]:
    query = select(catalog_changes).filter_by(workspace=workspace, project=project).order_by(catalog_changes.c.number)
    return {row.file: row.new_version for row in connection.execute(query)}


def added_at(connection: Connection, workspace: str, project: str) -> datetime:
    """When a person last registered the project."""
    query = select(catalog_projects.c.added).filter_by(workspace=workspace, name=project)
    return connection.scalar(query) or now()


def pending(store: Store, target: Target) -> Pending:
    project, change, release = project_of(target.id), catalog_changes.c, catalog_releases.c
    its = (release.workspace == store.workspace) & (release.project == project) & (release.target == target.id)
    with store.read() as connection:
        shown = connection.scalar(select(func.max(release.through)).where(its, release.verified)) or 0
        attempts = connection.execute(select(release.through, release.absent).where(its, release.through > shown)).all()
        since = select(catalog_changes).where(change.workspace == store.workspace, change.project == project)
        rows = connection.execute(since.where(change.number > shown).order_by(change.number)).all()
        seen = select(catalog_files.c.file, catalog_files.c.version).filter_by(
            workspace=store.workspace, project=project
        )
        logged = since.where(change.number > shown).with_only_columns(change.file)
        versions = {row.file: row.version for row in connection.execute(seen.where(catalog_files.c.file.in_(logged)))}
        added = added_at(connection, store.workspace, project)
    changes = [
        Change(
            row.number,
            row.file,
            row.old_version,
            row.new_version,
            row.call and json.loads(row.call),
            bool(row.outside) and row.at > added,
        )
        for row in rows
        if target.published(row.file) is not None
    ]
    first, last = {one.file: one for one in reversed(changes)}, {one.file: one for one in changes}
    # What a release's command changes is not logged, so the log can be behind what was last seen.
    last = {id: replace(one, version=one.version and versions.get(id, one.version)) for id, one in last.items()}
    tried = max((attempt.through for attempt in attempts), default=0)

    def undone(one: Change) -> bool:
        """Whether the file was put back as it was before any release could carry it off."""
        return one.version == (first[one.file].old_version or GONE) and first[one.file].number > tried

    latest = [one for one in last.values() if one.version is not None and not undone(one)]
    absent = frozenset(number for one in attempts for number in json.loads(one.absent))
    put_back = tuple(id for id, one in last.items() if one.unchecked and not first[id].unchecked and undone(one))
    return Pending(changes, latest, absent, put_back)
