"""The catalog as tools that routines call. They have the names and arguments of its MCP tools."""

import binascii
from base64 import b64decode

from wellworn.catalog.catalog import Catalog
from wellworn.catalog.editing import Arranged, EditResult, Excerpt
from wellworn.catalog.menus import Menu
from wellworn.catalog.releases import Release
from wellworn.errors import CatalogError
from wellworn.runs.tools import tool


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
