"""What became of each release, and a person's word on one that no check could bear out."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy import Connection, select, update

from wellworn.errors import CatalogError
from wellworn.store import audit
from wellworn.store.catalog_tables import catalog_releases
from wellworn.store.database import Store

Status = Literal["verified", "unverified", "failed"]

_column = catalog_releases.c


@dataclass(frozen=True, slots=True)
class Carried:
    id: str
    version: str
    """It is "gone" for a file that was deleted."""
    checked_at: str | None = None
    """The URL or command by which it was looked for."""
    live: bool = False


@dataclass(frozen=True, slots=True)
class Release:
    """A receipt. It is stored as JSON under these names, so add fields with defaults and rename none."""

    number: int
    target: str
    status: Status
    reason: str
    files: tuple[Carried, ...]
    stamp: str
    output: str
    """The end of what the command printed, with secrets masked."""
    started: str
    seconds: float
    proposed: str | None = None
    """A routine that does this whole sequence, and now waits for a person to promote it."""
    accepted_by: str | None = None
    """Who has said that it is live. It stays `unverified`, but its changes wait no longer."""


def latest(store: Store, limit: int) -> list[Release]:
    query = select(_column.receipt).where(_column.workspace == store.workspace)
    with store.read() as connection:
        return [_loaded(text) for text in connection.scalars(query.order_by(_column.number.desc()).limit(limit))]


def keep(connection: Connection, workspace: str, release: Release) -> None:
    this = update(catalog_releases).where(_column.workspace == workspace, _column.number == release.number)
    live = release.status == "verified" or release.accepted_by is not None
    connection.execute(this.values(verified=live, receipt=json.dumps(asdict(release))))


def accept(store: Store, number: int, by: str) -> Release:
    query = select(_column.receipt).where(_column.workspace == store.workspace, _column.number == number)
    with store.write() as connection:
        if not 0 < number < 2**63 or (text := connection.scalar(query)) is None:
            raise CatalogError(f"No release {number} has a receipt. `wellworn catalog releases` shows them.")
        release = replace(_loaded(text), accepted_by=by)
        if release.status != "unverified":
            raise CatalogError(f'Release {number} is "{release.status}". Only an unverified one can be accepted.')
        keep(connection, store.workspace, release)
        event = audit.Event(by, "catalog.accept", release.target, detail={"release": number})
        audit.record(connection, store.workspace, event)
    return release


def _loaded(text: str) -> Release:
    stored = json.loads(text)
    return Release(**stored | {"files": tuple(Carried(**file) for file in stored["files"])})
