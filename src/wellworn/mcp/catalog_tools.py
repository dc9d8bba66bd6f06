"""The catalog over MCP."""

from dataclasses import replace

from wellworn.catalog.catalog import Catalog, content_of
from wellworn.catalog.editing import Arranged, EditResult, Excerpt
from wellworn.catalog.menus import PAGE, Menu
from wellworn.catalog.releases import Release
from wellworn.mcp.toolset import Cursor, MaybeBlank, McpCaller, single
from wellworn.messages.model import JsonObject


def catalog_of(caller: McpCaller) -> Catalog:
    return Catalog(caller.store, caller.agent, by=caller.actor)


def catalog_browse(caller: McpCaller, id: str = "", find: str = "", cursor: Cursor = None) -> Menu:
    """Start here for work on a project's files. Without an id, lists the projects. With the id of a project, folder,
    file or release target, gives the menu of what can be chosen next, and a file's current version. Use only ids that
    a menu gave. `find` searches the names and descriptions beneath the id."""
    return catalog_of(caller).browse(id, find=find, cursor=cursor)


def catalog_read(caller: McpCaller, id: str, after: str = "", before: str = "", cursor: Cursor = None) -> Excerpt:
    """Read a text file, with its version. `after` and `before` narrow it to what lies between those exact texts."""
    return catalog_of(caller).read(id, after=after, before=before, cursor=cursor)


def catalog_edit(caller: McpCaller, id: str, version: str, old: str, new: str) -> EditResult:
    """Replace the exact text `old`, which must stand once in the file, at the version that you last saw.
    The change is not live until it is released."""
    return catalog_of(caller).edit(id, version, old, new)


def catalog_write(
    caller: McpCaller,
    id: str,
    version: str | None = None,
    base64: str | None = None,
    text: MaybeBlank = None,
    copy_of: str = "",
    name: str = "",
) -> EditResult:
    """Replace a whole file (its `id` and `version`), or add one (a folder's `id` and a `name`). Give the content as
    one of `base64`, `text` or `copy_of`, the id of another file. The change is not live until it is released."""
    text = None if not text and (base64 or copy_of) else text
    return catalog_of(caller).write(id, content_of(base64, text), version=version, copy_of=copy_of, name=name)


def catalog_move(caller: McpCaller, id: str, version: str | None = None, to: str = "", name: str = "") -> Arranged:
    """Move a folder, or a file at its `version`, into the folder `to`, or give it another `name`."""
    return catalog_of(caller).move(id, version, to=to, name=name)


def catalog_delete(caller: McpCaller, id: str, version: str | None = None) -> Arranged:
    """Delete a file at its `version`, or an empty folder."""
    return catalog_of(caller).delete(id, version)


def catalog_make_folder(caller: McpCaller, id: str, name: str) -> Arranged:
    """Add the folder `name` to the folder `id`."""
    return catalog_of(caller).make_folder(id, name)


def catalog_release(caller: McpCaller, id: str) -> Release:
    """Release the changed files, whichever tool changed them, to the target with this id, and check that they are
    live. If it is not clear which target the user means, ask. Only the status "verified" means done: report any other
    as it is."""
    release = catalog_of(caller).release(id)
    return replace(release, files=tuple(sorted(release.files, key=lambda file: file.live)[:PAGE]))


def catalog_gap(caller: McpCaller, need: str, id: str = "") -> JsonObject:
    """When nothing in the menus fits, say in one sentence what was needed, and at which id you looked, so that a
    person can add it. Leave out personal details. Then tell the user; do not work around it."""
    gap = catalog_of(caller).file_gap(need, id)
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
