"""The catalog's tools, for whatever runs routines: `Runs(store, agent, catalog_tools)`."""

from wellworn.store.database import Store


def catalog_tools(store: Store, agent: str, by: str | None = None) -> object:
    """`by` names who acts, for the audit log. The catalog is imported only now, since most runs never ask for it."""
    from wellworn.catalog.catalog import Catalog, CatalogTools

    return CatalogTools(Catalog(store, agent, by=by, guided=False))
