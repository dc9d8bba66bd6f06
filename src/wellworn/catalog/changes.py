"""The log of changes to files, and which of them each target has yet to show."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select

from wellworn.catalog.model import Target, project_of
from wellworn.messages.model import JsonObject
from wellworn.store import counters
from wellworn.store.catalog_tables import catalog_changes, catalog_releases
from wellworn.store.columns import now
from wellworn.store.database import Store


@dataclass(frozen=True, slots=True)
class Change:
    number: int
    file: str
    old_version: str | None
    version: str | None
    """None where the file was found to have been changed by other means, which voids the changes before."""
    call: JsonObject | None
    """How an agent made it. None if a routine did."""


@dataclass(frozen=True, slots=True)
class Pending:
    changes: list[Change]
    """All since the target's last verified release, oldest first."""
    latest: list[Change]
    """For each file that has something to release, the change that gave it its content."""
    absent: frozenset[int]
    """The changes that the target's check has been seen to lack."""


def record(
    connection: Connection, workspace: str, file: str, old: str | None, new: str | None, call: JsonObject | None = None
) -> None:
    connection.execute(
        insert(catalog_changes).values(
            workspace=workspace,
            number=counters.take(connection, workspace, "catalog changes")[0],
            project=project_of(file),
            file=file,
            old_version=old,
            new_version=new,
            call=call and json.dumps(call),
            at=now(),
        )
    )


def pending(store: Store, target: Target) -> Pending:
    project, change, release = project_of(target.id), catalog_changes.c, catalog_releases.c
    its = (release.workspace == store.workspace) & (release.project == project) & (release.target == target.id)
    with store.read() as connection:
        shown = connection.scalar(select(func.max(release.through)).where(its, release.verified)) or 0
        attempts = connection.execute(select(release.through, release.absent).where(its, release.through > shown)).all()
        since = select(catalog_changes).where(change.workspace == store.workspace, change.project == project)
        rows = connection.execute(since.where(change.number > shown).order_by(change.number)).all()
    changes = [
        Change(row.number, row.file, row.old_version, row.new_version, row.call and json.loads(row.call))
        for row in rows
        if target.published(row.file) is not None
    ]
    first, last = {one.file: one for one in reversed(changes)}, {one.file: one for one in changes}
    tried = max((attempt.through for attempt in attempts), default=0)

    def undone(one: Change) -> bool:
        """Whether the file was put back as it was before any release could carry it off."""
        return one.version == first[one.file].old_version and first[one.file].number > tried

    latest = [one for one in last.values() if one.version is not None and not undone(one)]
    absent = frozenset(number for one in attempts for number in json.loads(one.absent))
    return Pending(changes, latest, absent)
