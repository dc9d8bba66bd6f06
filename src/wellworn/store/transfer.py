"""Copying a whole store, with all its workspaces, into another.

A backup is a SQLite store, whatever it was made from, so the migrations that open an old store open an old backup too.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from sqlalchemy import Connection, MetaData, Table, delete, insert, inspect, select

from wellworn.errors import StoreError
from wellworn.settings import SQLITE, Settings, local_user
from wellworn.store import audit, bulk, counters
from wellworn.store.database import MissingStoreError, Store, stored_revision
from wellworn.store.migrate import migrate
from wellworn.store.sqlite import Sqlite
from wellworn.store.tables import REVISION, VERSION_TABLE, is_search_index, metadata
from wellworn.store.tables import counters as counter_rows

Rows: TypeAlias = dict[str, int]
"""How many were copied, by table."""

_AT_A_TIME = 500


def copy(source: Settings, target: Settings, *, replacing: bool = False, by: str | None = None) -> Rows:
    """Copy the source as it is at one moment. The target, empty unless `replacing`, gets all or nothing."""
    with Store.open(source, create=False) as store:
        return _fill(target, store, replacing, audit.Event(by or local_user(), "store.copy", store.location))


def back_up(settings: Settings, file: Path) -> Rows:
    """Write the store, as it is at one moment, to a new file. An older store is backed up in its own format."""
    if os.path.lexists(file):
        raise StoreError(f"{file} is there already, and a backup overwrites nothing. Name a new file.")
    try:
        with (
            Store.open(settings, create=False, upgrade=False) as store,
            TemporaryDirectory(prefix=f".{file.name}.", dir=file.parent) as folder,
        ):
            draft = Path(folder).absolute() / "backup"
            with (
                closing(Sqlite(draft, draft.parent, create=True, timeout=0)) as backup,
                backup.transaction(write=True) as writer,  # Not `migrating`, whose log would be a second file.
                store.read() as reader,
            ):
                migrate(writer, revision := stored_revision(reader) or REVISION)
                rows = _pour(reader, writer, metadata.sorted_tables if revision == REVISION else _found_in(writer))
            draft.rename(file)
    except OSError as error:
        raise StoreError(f"The backup {file} cannot be written: {error.strerror}.") from error
    return rows


def restore(file: Path, target: Settings, *, replacing: bool = False, by: str | None = None) -> Rows:
    """The target, which must be empty unless `replacing`, gets all or nothing. The file is not changed."""
    with _opened_backup(file, target) as backup:
        return _fill(target, backup, replacing, audit.Event(by or local_user(), "store.restore", file.name))


@contextmanager
def _opened_backup(file: Path, settings: Settings) -> Iterator[Store]:
    """A copy of it, which can be upgraded."""
    if file.with_name(f"{file.name}-wal").exists():
        raise StoreError(f"{file} is a store in use, of which that file is only part. Use `wellworn store copy`.")
    with TemporaryDirectory(prefix="wellworn-restore-") as folder:
        spare = Path(folder) / "backup"
        try:
            shutil.copyfile(file, spare)
            with closing(sqlite3.connect(spare)) as connection:
                whole = connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
        except OSError as error:
            raise StoreError(f"The backup {file} cannot be read: {error.strerror or error}.") from error
        except sqlite3.DatabaseError:
            whole = False
        refusal = f"{file} is damaged, or is not a backup of Wellworn's. Nothing was changed."
        if not whole:
            raise StoreError(refusal)
        try:
            store = Store.open(replace(settings, database_url=f"{SQLITE}{spare}"), create=False)
        except MissingStoreError:
            raise StoreError(refusal) from None
        except StoreError as error:
            raise StoreError(str(error).replace(str(spare), str(file))) from error
        with store:
            yield store


def _fill(settings: Settings, source: Store, replacing: bool, event: audit.Event) -> Rows:
    with Store.open(settings) as target:
        if replacing and _are_one(source, target):
            raise StoreError("The store cannot be copied into itself. Name another database.")
        with target.write() as writer, source.read() as reader:
            occupied = any(writer.execute(select(table).limit(1)).first() for table in metadata.sorted_tables)
            if occupied and not replacing:
                raise StoreError(
                    f"The store at {target.location} is not empty. Name an empty one, or add --replace to erase "
                    "all that it holds."
                )
            before = writer.execute(select(counter_rows).where(counter_rows.c.name == counters.ROUTINES)).all()
            _empty(writer)
            rows = _pour(reader, writer, metadata.sorted_tables)
            for workspace, name, value in before:  # Running servers load routines when they see a new number here.
                counters.take(writer, workspace, name, value + 1)
            audit.record(writer, target.workspace, event)
            bulk.analyse(writer, metadata.sorted_tables)
        if occupied:
            target.wipe_deleted()
    return rows


def _are_one(source: Store, target: Store) -> bool:
    """Two URLs may name one store, and only its locks can tell."""
    with target.alone("copying") as first, source.alone("copying") as second:
        return first and not second


def _empty(connection: Connection) -> None:
    """The search index goes too, and is built again from the new rows when it is next used."""
    quote = connection.dialect.identifier_preparer.quote
    cascade = " CASCADE" if connection.dialect.name == "postgresql" else ""
    # By name, a full-text table comes before the tables that SQLite keeps for it.
    for name in sorted(filter(is_search_index, inspect(connection).get_table_names())):
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {quote(name)}{cascade}")
    for table in reversed(metadata.sorted_tables):
        connection.execute(delete(table))


def _found_in(connection: Connection) -> list[Table]:
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name != VERSION_TABLE)
    return found.sorted_tables


def _pour(reader: Connection, writer: Connection, tables: Sequence[Table]) -> Rows:
    rows = dict.fromkeys((table.name for table in tables), 0)
    for table in tables:
        with reader.execute(select(table).execution_options(yield_per=_AT_A_TIME)) as result:
            for some in result.mappings().partitions():
                writer.execute(insert(table), [dict(row) for row in some])
                rows[table.name] += len(some)
    return rows
