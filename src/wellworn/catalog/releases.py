"""Releasing to one target, finding out whether it worked, and keeping what became of it."""

import hashlib
import json
import secrets
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy import Connection, insert, select, update

from wellworn.catalog import changes, probes
from wellworn.catalog.changes import GONE, FileChange, Pending
from wellworn.catalog.menus import Menus
from wellworn.catalog.model import Target, project_of
from wellworn.catalog.probes import ProbeResult
from wellworn.catalog.tree import TreeNode, is_plain_name
from wellworn.errors import CatalogError
from wellworn.runs.tools import CallError
from wellworn.store import audit, counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import catalog_releases

ReleaseStatus = Literal["verified", "unverified", "failed"]

_column = catalog_releases.c

_OUTPUT = 2_000
_AT_ONCE = 8
_LONGEST_PAUSE = 5.0
_PATIENCE = 5.0
"""How long a check that gives no answer may hold up the command."""
_UNFINISHED = "It is still under way, or its process stopped. The command may have run."
_UNTELLING = (
    "The check was never seen to lack this content, so it cannot tell the release from an old copy: {}. "
    "The target may have been up to date, or a cache may stand in the way. "
    "A person who has made sure that it is live can say so: wellworn catalog releases --accept {}"
)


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
    status: ReleaseStatus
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


def keep_release(connection: Connection, workspace: str, release: Release) -> None:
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
        keep_release(connection, store.workspace, release)
        event = audit.Event(by, "catalog.accept", release.target, detail={"release": number})
        audit.record(connection, store.workspace, event)
    return release


def _loaded(text: str) -> Release:
    stored = json.loads(text)
    return Release(**stored | {"files": tuple(Carried(**file) for file in stored["files"])})


class Releaser:
    def __init__(self, store: Store, agent: str, actor: str) -> None:
        self._store = store
        self._agent = agent
        self._actor = actor
        self._guide = Menus(store, agent)

    def release(self, id: str) -> tuple[Release, Pending]:
        target = self._guide.target(id)
        job = hashlib.sha256(json.dumps([self._store.workspace, target.id]).encode()).hexdigest()[:16]
        with self._store.alone(f"release-{job}") as held:
            if not held:
                raise self._guide.refusal(f"Another release to {target.id} is under way.", "stale", target)
            pending = self._pending(target)
            return self._carry(target, pending), pending

    def _pending(self, target: Target) -> Pending:
        project = self._guide.projects[project_of(target.id)]
        pending = self._guide.pending(target)
        if not pending.latest:
            message = f"{target.id} has no change to release."
            if pending.put_back:
                message += f" Put back by other means, and so no longer part of a release: {_some(pending.put_back)}."
            raise self._guide.refusal(message, "stale", project)
        unchecked = {one.file for one in pending.changes if one.unchecked}
        added = {one.file for one in pending.changes if one.old_version is None and one.file in unchecked}
        faults = [
            f"{one.file} {fault}."
            for one in pending.latest
            if (fault := self._breach(one, target, unchecked=one.file in unchecked, new=one.file in added))
        ]
        if faults:
            raise self._guide.refusal(" ".join([*faults[:5], "Nothing was released."]), "invalid", target)
        return pending

    def _breach(self, change: FileChange, target: Target, *, unchecked: bool, new: bool) -> str | None:
        """What the catalog would have refused, had the change been made through it."""
        if not unchecked:
            return None
        node = self._node(change.file)
        if node.read_only:
            return "is read-only, but has changed. Put it back, or have a person run `wellworn catalog add` again"
        if change.version == GONE:
            return None
        if new and target.check.command and target.check.by_file and not all(map(is_plain_name, node.parts)):
            return "has a name that is not passed to a check's command. Use only letters, digits and _ . + @ -"
        return node.breach_by(node)

    def _node(self, file: str) -> TreeNode:
        project, root, *parts = file.split("/")
        roots = self._guide.projects[project].roots
        return TreeNode(roots[f"{project}/{root}"], self._store.settings.home, tuple(parts), is_folder=False)

    def _version_now(self, file: str) -> str:
        try:
            return self._node(file).version()
        except CatalogError:
            return GONE

    def _carry(self, target: Target, pending: Pending) -> Release:
        started, stamp, files = now(), secrets.token_hex(12), pending.latest
        absent, unseen = _lacking(target, pending), tuple(_carried(one, None) for one in files)
        begun = Release(0, target.id, "unverified", _UNFINISHED, unseen, stamp, "", started.isoformat(), 0.0)
        number = self._begin(begun, pending, absent)
        project = self._guide.projects[project_of(target.id)]
        last = pending.changes[-1].number
        began, output = time.monotonic(), ""
        seen: dict[str, ProbeResult] = {}
        status: ReleaseStatus
        try:
            env = {"WELLWORN_RELEASE": stamp, "WELLWORN_TARGET": target.id}
            try:
                output = probes.run_command(target.command, target.folder, target.timeout, env)
            finally:
                built = changes.pass_over(self._store, project, target, last)
        except CallError as error:
            status, reason = "failed", probes.masked(f"The command failed, perhaps half way: {error}")
        else:
            seen = _awaited(target, files, stamp, began, target.check.wait, lambda _, sight: sight.found == "live")
            # A cache can hold whatever was once live, so the check must have been seen to change each of its answers.
            untold = [one for one in files if one.number not in pending.absent and one.number not in absent]
            doubt = self._doubt(files, seen) or (
                untold and _UNTELLING.format(_some(one.file for one in untold), number)
            )
            status, reason = ("unverified", doubt) if doubt else ("verified", "A fresh check found the change live.")
        if built := [id for id in built if all(id != one.file for one in files)]:
            reason += f" Changed while the command ran, and taken for its own work: {_some(built)}."
        carried = tuple(_carried(one, seen.get(one.file)) for one in files)
        output, seconds = probes.masked(output)[-_OUTPUT:], round((now() - started).total_seconds(), 3)
        release = replace(
            begun, number=number, status=status, reason=reason, files=carried, output=output, seconds=seconds
        )
        with self._store.write() as connection:
            keep_release(connection, self._store.workspace, release)
        return release

    def _doubt(self, files: list[FileChange], seen: dict[str, ProbeResult]) -> str | None:
        if missing := [one for one in files if seen[one.file].found != "live"]:
            first = seen[missing[0].file]
            return probes.masked(
                f"Not seen live: {_some(one.file for one in missing)}. Checked {first.where}, and {first.remark}."
            )
        # A stamp says that the release arrived, and only the disk can say what was in it.
        if moved := [one for one in files if self._version_now(one.file) != one.version]:
            return f"Changed again while the release ran: {_some(one.file for one in moved)}."
        return None

    def _begin(self, release: Release, pending: Pending, absent: list[int]) -> int:
        """Noted before the command runs, so that a release which is killed still counts, and has a receipt."""
        workspace, target = self._store.workspace, release.target
        with self._store.write() as connection:
            number = counters.take(connection, workspace, "releases")[0]
            connection.execute(
                insert(catalog_releases).values(
                    workspace=workspace,
                    number=number,
                    project=project_of(target),
                    target=target,
                    agent=self._agent,
                    through=pending.changes[-1].number,
                    absent=json.dumps(absent),
                    verified=False,
                )
            )
            keep_release(connection, workspace, replace(release, number=number))
            event = audit.Event(self._actor, "catalog.release", target, self._agent, {"release": number})
            audit.record(connection, workspace, event)
        return number


def _look(target: Target, files: list[FileChange], stamp: str, since: float) -> dict[str, ProbeResult]:
    if not target.check.by_file:
        return dict.fromkeys((one.file for one in files), probes.look(target, "", stamp, since))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        found = pool.map(
            lambda one: probes.look(target, target.published(one.file) or "", one.version or "", since), files
        )
        return dict(zip((one.file for one in files), found, strict=True))


def _lacking(target: Target, pending: Pending) -> list[int]:
    """The changes that the target is seen to lack, before its command runs. No target can have a new stamp."""
    if not target.check.by_file:
        return [one.number for one in pending.latest]
    added = {one.file for one in pending.changes if one.old_version is None}

    def lacks(change: FileChange, sight: ProbeResult) -> bool:
        """A check that fails says nothing, except of a new file: `cat` and some hosts fail for what they lack."""
        return sight.found == "other" or (sight.found == "nothing" and change.file in added and change.version != GONE)

    def told(change: FileChange, sight: ProbeResult) -> bool:
        return sight.found != "nothing" or lacks(change, sight) or change.number in pending.absent

    seen = _awaited(target, pending.latest, "", time.monotonic(), min(target.check.wait, _PATIENCE), told)
    return [one.number for one in pending.latest if lacks(one, seen[one.file])]


def _awaited(
    target: Target,
    files: list[FileChange],
    stamp: str,
    since: float,
    wait: float,
    enough: Callable[[FileChange, ProbeResult], bool],
) -> dict[str, ProbeResult]:
    """Looks until enough has been seen of every file, or the wait is over."""
    deadline, pause = time.monotonic() + wait, 0.1
    seen = _look(target, files, stamp, since)
    while (missing := [one for one in files if not enough(one, seen[one.file])]) and time.monotonic() < deadline:
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
        pause = min(2 * pause, _LONGEST_PAUSE)
        seen |= _look(target, missing, stamp, since)
    return seen


def _carried(change: FileChange, seen: ProbeResult | None) -> Carried:
    where = probes.masked(seen.where) if seen else None
    return Carried(change.file, change.version or "", where, seen is not None and seen.found == "live")


def _some(files: Iterable[str]) -> str:
    ids = list(files)
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")
