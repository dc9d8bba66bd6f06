"""The catalog and its gaps."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Table

from wellworn.store.columns import AnyText, Moment
from wellworn.store.tables import metadata

catalog_projects = Table(
    "catalog_projects",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("file", AnyText, nullable=False),  # where it was added from, which its paths are relative to
    Column("text", AnyText, nullable=False),  # the YAML, as it was then
    Column("added", Moment, nullable=False),
)

# What the last `catalog check` found broken.
catalog_faults = Table(
    "catalog_faults",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("id", AnyText, primary_key=True),
    Column("reason", AnyText, nullable=False),
)

catalog_changes = Table(
    "catalog_changes",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("project", AnyText, nullable=False),
    Column("file", AnyText, nullable=False),  # its id
    Column("old_version", String(64)),  # null for a new file
    Column("new_version", String(64)),  # "gone" once deleted. Null, from earlier releases, voids those before
    Column("call", AnyText),  # JSON: how it was made
    Column("at", Moment, nullable=False),
    Column("outside", Boolean),  # whether it was made by other means than the catalog
    Index(None, "workspace", "project"),
)

# What was last seen of each file.
catalog_files = Table(
    "catalog_files",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("project", AnyText, primary_key=True),
    Column("file", AnyText, primary_key=True),  # its id; with a slash after it, a cover whose files are all here
    Column("version", String(64), nullable=False),
    Column("stamp", AnyText, nullable=False),  # its size and times
)

catalog_releases = Table(
    "catalog_releases",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("project", AnyText, nullable=False),
    Column("target", AnyText, nullable=False),  # its id
    Column("agent", AnyText, nullable=False),
    Column("through", BigInteger, nullable=False),  # the last change that it carried
    Column("absent", AnyText, nullable=False),  # JSON: the changes that the check did not find beforehand
    Column("verified", Boolean, nullable=False),
    Column("receipt", AnyText),  # JSON
    Index(None, "workspace", "project"),
)

catalog_gaps = Table(
    "catalog_gaps",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("need", AnyText, nullable=False),
    Column("place", AnyText, nullable=False),  # the id at which nothing fitted, or empty
    Column("wordings", AnyText, nullable=False),  # JSON: the latest other ways in which it was put
    Column("times", Integer, nullable=False),
    Column("first_at", Moment, nullable=False),
    Column("last_at", Moment, nullable=False),
    Column("closed_at", Moment),
    Column("note", AnyText, nullable=False),
)
