"""The catalog over MCP."""

from dataclasses import replace

from wellworn.catalog.arranging import Arranged
from wellworn.catalog.catalog import Catalog
from wellworn.catalog.editing import Passage, Written
from wellworn.catalog.guide import PAGE
from wellworn.catalog.menus import Menu
from wellworn.catalog.receipts import Release
from wellworn.catalog.tools import content_of
from wellworn.mcp.caller import Seat
from wellworn.mcp.paging import Cursor
from wellworn.mcp.toolset import MaybeBlank, single
from wellworn.messages.model import JsonObject


def catalog_of(seat: Seat) -> Catalog:
    return Catalog(seat.store, seat.agent, by=seat.actor)


def catalog_browse(seat: Seat, id: str = "", find: str = "", cursor: Cursor = None) -> Menu:
    """Start here for work on a project's files. Without an id, lists the projects. With the id of a project, folder,
    file or release target, gives the menu of what can be chosen next, and a file's current version. Use only ids that
    a menu gave. `find` searches the names and descriptions beneath the id."""
    return catalog_of(seat).browse(id, find=find, cursor=cursor)


def catalog_read(seat: Seat, id: str, after: str = "", before: str = "", cursor: Cursor = None) -> Passage:
    """Read a text file, with its version. `after` and `before` narrow it to what lies between those exact texts."""
    return catalog_of(seat).read(id, after=after, before=before, cursor=cursor)


def catalog_edit(seat: Seat, id: str, version: str, old: str, new: str) -> Written:
    """Replace the exact text `old`, which must stand once in the file, at the version that you last saw.
    The change is not live until it is released."""
    return catalog_of(seat).edit(id, version, old, new)


def catalog_write(
    seat: Seat,
    id: str,
    version: str | None = None,
    base64: str | None = None,
    text: MaybeBlank = None,
    copy_of: str = "",
    name: str = "",
) -> Written:
    """Replace a whole file (its `id` and `version`), or add one (a folder's `id` and a `name`). Give the content as
    one of `base64`, `text` or `copy_of`, the id of another file. The change is not live until it is released."""
    text = None if not text and (base64 or copy_of) else text
    return catalog_of(seat).write(id, content_of(base64, text), version=version, copy_of=copy_of, name=name)


def catalog_move(seat: Seat, id: str, version: str | None = None, to: str = "", name: str = "") -> Arranged:
    """Move a folder, or a file at its `version`, into the folder `to`, or give it another `name`."""
    return catalog_of(seat).move(id, version, to=to, name=name)


def catalog_delete(seat: Seat, id: str, version: str | None = None) -> Arranged:
    """Delete a file at its `version`, or an empty folder."""
    return catalog_of(seat).delete(id, version)


def catalog_make_folder(seat: Seat, id: str, name: str) -> Arranged:
    """Add the folder `name` to the folder `id`."""
    return catalog_of(seat).make_folder(id, name)


def catalog_release(seat: Seat, id: str) -> Release:
    """Release the changed files, whichever tool changed them, to the target with this id, and check that they are
    live. If it is not clear which target the user means, ask. Only the status "verified" means done: report any other
    as it is."""
    release = catalog_of(seat).release(id)
    return replace(release, files=tuple(sorted(release.files, key=lambda file: file.live)[:PAGE]))


def catalog_gap(seat: Seat, need: str, id: str = "") -> JsonObject:
    """When nothing in the menus fits, say in one sentence what was needed, and at which id you looked, so that a
    person can add it. Leave out personal details. Then tell the user; do not work around it."""
    gap = catalog_of(seat).file_gap(need, id)
    return {"gap": gap.number, "times": gap.times} | ({"note": gap.note} if gap.note else {})


TOOLS = (
    single("Browse the catalog", "reads", catalog_browse),
    single("Read a file", "reads", catalog_read),
    single("Edit a file", "changes", catalog_edit),
    single("Write a whole file", "changes", catalog_write),
    single("Move or rename", "changes", catalog_move),
    single("Delete", "changes", catalog_delete),
    single("Make a folder", "adds", catalog_make_folder),
    single("Release and verify", "reaches_out", catalog_release),
    single("File a capability gap", "adds", catalog_gap),
)
