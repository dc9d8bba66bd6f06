"""Finding what has changed by other means than the catalog, such as an agent's own tools, and logging it as changes."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select

from wellworn.catalog import changes
from wellworn.catalog.changes import GONE
from wellworn.catalog.model import Project, Target
from wellworn.catalog.tree import Node, node_at
from wellworn.errors import CatalogError
from wellworn.store.catalog_tables import catalog_changes, catalog_files
from wellworn.store.columns import now
from wellworn.store.database import Store

_EARLIER = "unknown"
"""The version that a file had before anything was known of it."""
_SETTLED = 2 * 10**9
"""Nanoseconds. A disk's clock is coarse, so a file that was written more lately can change and keep its times."""


@dataclass(frozen=True, slots=True)
class _File:
    node: Node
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
            changes.added_at(connection, store.workspace, project.id),
        )
        known = [cover.removesuffix("/") for cover in latest if cover.endswith("/")]
        logged = changes.last_versions(connection, store.workspace, project.id) if unseen else {}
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
                changes.log(
                    connection, store.workspace, id, before, version, outside=True, at=since if added else now()
                )
            kept[id] = version, stamps[id]
        changes.keep_seen(connection, store.workspace, project.id, kept)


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


def _files_in(top: Node) -> Iterator[_File]:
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
