"""The catalog of one workspace, as one agent works with it. docs/catalog.md gives the rules."""

import binascii
import logging
import os
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

from wellworn.catalog import changes, checking, releases
from wellworn.catalog.checking import CheckResult
from wellworn.catalog.editing import Arranged, Arranger, Editor, EditResult, Excerpt
from wellworn.catalog.gaps import Gap, Gaps
from wellworn.catalog.menus import Menu, Menus, fault_key
from wellworn.catalog.model import Project
from wellworn.catalog.registry import Registry
from wellworn.catalog.releases import Release, Releaser
from wellworn.errors import CatalogError, WellwornError
from wellworn.library.library import Library
from wellworn.runs.toolbox import Tools
from wellworn.runs.tools import tool
from wellworn.settings import local_user
from wellworn.store.database import Store

_log = logging.getLogger(__name__)


class Catalog:
    """What is refused raises a `CatalogError`. If it was a choice, the error has a `reason` and the current `menu`.

    `by` names who acts, for the audit log. Only `guided` work is recorded as history: no routine learns from itself.
    """

    def __init__(self, store: Store, agent: str = "default", *, by: str | None = None, guided: bool = True) -> None:
        self._store = store
        self._agent = agent
        self._by = by or local_user()
        self._guided = guided

    def add(self, file: str | os.PathLike[str]) -> Project:
        """Register a YAML file's project, in place of any with its name. What it newly covers counts as live."""
        project = Registry(self._store).add(Path(file), self._by)
        changes.notice(self._store, project, added=True)
        return project

    def remove(self, project: str) -> None:
        """Unregister a project, and forget its changes and releases. Its files stay as they are."""
        Registry(self._store).remove(project, self._by)

    def projects(self) -> list[Project]:
        return list(Registry(self._store).projects().values())

    def faults(self) -> dict[str, str]:
        """Why each root or target that has left the menus did so, by its id."""
        return self._guide().faults

    def check(self, *, tools: Tools = None, offline: bool = False) -> list[CheckResult]:
        """Examine every root, target and routine. What fails leaves the menus until it passes.

        `tools` are those that the routines call besides the catalog's. `offline` leaves the targets' checks untried.
        """
        return checking.check(self._store, self._agent, tools, CatalogTools(self), offline=offline)

    def require_sound(self, routine: str) -> None:
        """Refuse a routine that failed the last check."""
        entry = Library(self._store, self._agent).get(routine)
        if fault := Registry(self._store).faults().get(fault_key(self._agent, entry)):
            raise CatalogError(f"{routine} has left the menus until `wellworn catalog check` passes: {fault}")

    def browse(self, id: str = "", *, find: str = "", cursor: str | None = None) -> Menu:
        """What can be chosen next at an id, or else the projects. `find` searches names and descriptions beneath."""
        guide = self._guide()
        return guide.menu(guide.find(id), find=find, cursor=cursor)

    def read(self, id: str, *, after: str = "", before: str = "", cursor: str | None = None) -> Excerpt:
        """A page of a text file: of all of it, or of what lies between the one `after` and the next `before`."""
        return self._editor().read(id, cursor, after, before)

    def edit(self, id: str, version: str, old: str, new: str) -> EditResult:
        """Replace the one place where `old` stands, if the file is still at the version that was read."""
        return self._editor().edit(id, version, old, new)

    def write(
        self,
        id: str,
        content: bytes | str | None = None,
        *,
        version: str | None = None,
        copy_of: str = "",
        name: str = "",
    ) -> EditResult:
        """Replace the file `id` at its `version`, or add the file `name` to the folder `id`.

        It takes `content`, or the content of the file with the id `copy_of`.
        """
        return self._editor().write(id, content, version, copy_of, name)

    def move(self, id: str, version: str | None = None, *, to: str = "", name: str = "") -> Arranged:
        """Move a folder, or a file at its `version`, into the folder `to`, or give it another `name`, or both."""
        return self._arranger().move(id, version, to, name)

    def delete(self, id: str, version: str | None = None) -> Arranged:
        """Delete a file at its `version`, or a folder that is empty."""
        return self._arranger().delete(id, version)

    def make_folder(self, id: str, name: str) -> Arranged:
        """Add the folder `name` to the folder `id`."""
        return self._arranger().make_folder(id, name)

    def release(self, id: str) -> Release:
        """Run a target's command, and look for its changes live. Only the status `verified` means done."""
        release, pending = Releaser(self._store, self._agent, self._by).release(id)
        if not self._guided:
            return release
        from wellworn.catalog.guided_work import note_release

        try:
            return replace(release, proposed=note_release(self._store, self._agent, pending.made, release))
        except WellwornError as error:  # the release has happened, and its receipt must not be lost over this
            _log.warning("Nothing was learned from release %d: %s", release.number, error)
            return release

    def releases(self, limit: int = 20) -> list[Release]:
        """The latest receipts, newest first."""
        return releases.latest(self._store, limit)

    def accept(self, release: int) -> Release:
        """Take a person's word that an unverified release is live, so that its changes wait no longer."""
        return releases.accept(self._store, release, self._by)

    def file_gap(self, need: str, place: str = "") -> Gap:
        """Note that nothing in the menus does what was needed. `place` is the id at which the search ended."""
        self._guide().find(place)
        return Gaps(self._store).file(need, place)

    def gaps(self, *, closed: bool = False) -> list[Gap]:
        """The open gaps, or the closed ones, the most frequent first."""
        return Gaps(self._store).ranked(closed=closed)

    def close_gap(self, number: int, *, by: str | None = None, note: str = "") -> Gap:
        """Take a gap off the list. It comes back if an agent files it again."""
        return Gaps(self._store).close(number, by or self._by, note)

    def _guide(self) -> Menus:
        return Menus(self._store, self._agent)

    def _arranger(self) -> Arranger:
        return Arranger(self._store, self._agent, self._by)

    def _editor(self) -> Editor:
        return Editor(self._store, self._agent, self._by, self._guided)


# The catalog as tools that routines call. They have the names and arguments of its MCP tools.


def content_of(base64: str | None, text: str | None) -> bytes | str | None:
    if base64 is None:
        return text
    if text is not None:
        raise CatalogError('Give the content as "base64" or as "text", not both.')
    try:
        return b64decode("".join(base64.split()), validate=True)
    except (binascii.Error, ValueError) as error:
        raise CatalogError(f'"base64" is not base64: {error}.') from None


class CatalogTools:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @tool(effect="read")
    def catalog_browse(self, id: str = "", find: str = "", cursor: str | None = None) -> Menu:
        return self._catalog.browse(id, find=find, cursor=cursor)

    @tool(effect="read")
    def catalog_read(self, id: str, after: str = "", before: str = "", cursor: str | None = None) -> Excerpt:
        return self._catalog.read(id, after=after, before=before, cursor=cursor)

    @tool(effect="write")
    def catalog_edit(self, id: str, version: str, old: str, new: str) -> EditResult:
        return self._catalog.edit(id, version, old, new)

    @tool(effect="write")
    def catalog_write(
        self,
        id: str,
        version: str | None = None,
        base64: str | None = None,
        text: str | None = None,
        copy_of: str = "",
        name: str = "",
    ) -> EditResult:
        return self._catalog.write(id, content_of(base64, text), version=version, copy_of=copy_of, name=name)

    @tool(effect="write")
    def catalog_move(self, id: str, version: str | None = None, to: str = "", name: str = "") -> Arranged:
        return self._catalog.move(id, version, to=to, name=name)

    @tool(effect="write")
    def catalog_delete(self, id: str, version: str | None = None) -> Arranged:
        return self._catalog.delete(id, version)

    @tool(effect="write")
    def catalog_make_folder(self, id: str, name: str) -> Arranged:
        return self._catalog.make_folder(id, name)

    @tool(effect="write")
    def catalog_release(self, id: str) -> Release:
        """Fails unless the release is verified, so that no routine can end as done without that."""
        release = self._catalog.release(id)
        if release.status != "verified":
            raise CatalogError(f"Release {release.number} to {release.target} is {release.status}. {release.reason}")
        return release
