"""The log of changes to files, and which of them each target has yet to show."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select

from wellworn.catalog.model import Project, Target, project_of
from wellworn.catalog.tree import TreeNode, node_at
from wellworn.errors import CatalogError
from wellworn.messages.model import JsonObject
from wellworn.store import bulk, counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import catalog_changes, catalog_files, catalog_projects, catalog_releases

GONE = "gone"
"""The version of a file that was deleted or moved away."""

_EARLIER = "unknown"
"""The version that a file had before anything was known of it."""
_SETTLED = 2 * 10**9
"""Nanoseconds. A disk's clock is coarse, so a file that was written more lately can change and keep its times."""


@dataclass(frozen=True, slots=True)
class FileChange:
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
    changes: list[FileChange]
    """All since the target's last verified release, oldest first."""
    latest: list[FileChange]
    """For each file that has something to release, the change that gave it its content."""
    absent: frozenset[int]
    """The changes that the target's check has been seen to lack."""
    put_back: tuple[str, ...] = ()
    """The files whose change through the catalog was undone by other means."""

    @property
    def made(self) -> list[FileChange]:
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
    for some in bulk.in_parts(seen):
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
        FileChange(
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

    def undone(one: FileChange) -> bool:
        """Whether the file was put back as it was before any release could carry it off."""
        return one.version == (first[one.file].old_version or GONE) and first[one.file].number > tried

    latest = [one for one in last.values() if one.version is not None and not undone(one)]
    absent = frozenset(number for one in attempts for number in json.loads(one.absent))
    put_back = tuple(id for id, one in last.items() if one.unchecked and not first[id].unchecked and undone(one))
    return Pending(changes, latest, absent, put_back)


@dataclass(frozen=True, slots=True)
class _File:
    node: TreeNode
    stamp: str
    """Its size and times, which spare reading it again. Empty if they cannot be relied on."""
    modified: float


def notice(store: Store, project: Project, *, added: bool = False) -> None:
    """Log each file that a target covers and that is not as it was last seen.

    `added` says that a person has just registered the project. What it newly covers is then taken as it is.
    """
    covers = {cover for target in project.targets.values() for cover in target.covers}
    tops = {cover: top for cover in covers if (top := node_at(cover, project, store.settings.home))}
    files = {file.node.id: file for top in tops.values() for file in _files_in(top)}
    with store.read() as connection:
        seen = _seen(connection, store.workspace, project)
    unsure = {id for id, file in files.items() if not file.stamp or seen.get(id, ("", ""))[1] != file.stamp}
    unsure |= {id for id in seen if id not in files and not id.endswith("/") and any(_under(id, one) for one in tops)}
    unseen = [cover for cover in tops if f"{cover}/" not in seen]
    # Files are read before the store is locked, and only one that the catalog has changed since is read again.
    found = {id: _version(id, files.get(id), project) for id in sorted(unsure)}
    stamps = {id: files[id].stamp if id in files else "" for id in found}
    found = {id: version for id, version in found.items() if seen.get(id) != (version, stamps[id])}
    if not found and not unseen:
        return
    with store.write() as connection:
        latest, since = (
            _seen(connection, store.workspace, project),
            added_at(connection, store.workspace, project.id),
        )
        known = [cover.removesuffix("/") for cover in latest if cover.endswith("/")]
        logged = last_versions(connection, store.workspace, project.id) if unseen else {}
        kept = {f"{cover}/": ("", "") for cover in unseen}
        for id, version in found.items():
            if latest.get(id) != seen.get(id):
                version, stamps[id] = _version(id, files.get(id), project), ""
            if version is None:
                continue
            if id in latest or any(_under(id, cover) for cover in known):
                before = latest[id][0] if id in latest else None
            else:  # An earlier release of Wellworn kept only the changes that it made.
                untouched = added or files[id].modified <= since.timestamp()
                before = logged.get(id) or (version if untouched else _EARLIER)
            if version != (before or GONE):
                log(connection, store.workspace, id, before, version, outside=True, at=since if added else now())
            kept[id] = version, stamps[id]
        keep_seen(connection, store.workspace, project.id, kept)


def pass_over(store: Store, project: Project, target: Target, after: int) -> list[str]:
    """Take what has changed by other means since the change `after` for the work of the target's own command."""
    notice(store, project)
    change = catalog_changes.c
    later = (change.workspace == store.workspace) & (change.project == project.id) & (change.number > after)
    with store.write() as connection:
        rows = connection.execute(select(change.number, change.file).where(later, change.outside)).all()
        its = [row for row in rows if target.published(row.file) is not None]
        for row in its:
            connection.execute(delete(catalog_changes).where(later, change.number == row.number))
    return sorted({row.file for row in its})


def _files_in(top: TreeNode) -> Iterator[_File]:
    folder, settled = top.root.folder.resolve(), time.time_ns() - _SETTLED
    for node in top.beneath() if top.is_folder else [top]:
        try:
            if not node.is_folder:
                status = folder.joinpath(*node.parts).lstat()
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                yield _File(
                    node, stamp if max(status.st_mtime_ns, status.st_ctime_ns) < settled else "", status.st_mtime
                )
        except OSError:
            continue


def _version(id: str, file: _File | None, project: Project) -> str | None:
    """None where nothing can be said: the file cannot be read, or is there but hidden."""
    _, root, *parts = id.split("/")
    try:
        os.lstat(project.roots[f"{project.id}/{root}"].folder.joinpath(*parts))
        return file.node.version() if file else None
    except (FileNotFoundError, NotADirectoryError):
        return GONE
    except (OSError, CatalogError):
        return None


def _seen(connection: Connection, workspace: str, project: Project) -> dict[str, tuple[str, str]]:
    query = select(catalog_files).where(catalog_files.c.workspace == workspace, catalog_files.c.project == project.id)
    return {row.file: (row.version, row.stamp) for row in connection.execute(query)}


def _under(id: str, cover: str) -> bool:
    return f"{id}/".startswith(f"{cover}/")
