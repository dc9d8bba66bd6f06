"""What `wellworn doctor` finds out about the database itself."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from sqlalchemy import Connection, false, inspect, update

from wellworn.errors import LockedStoreError
from wellworn.store.database import Store
from wellworn.store.tables import counters, metadata

Health: TypeAlias = Literal["ok", "warning", "failed"]

_LITTLE_SPACE = 500 * 2**20
_CLOCK_SKEW = 5.0


@dataclass(frozen=True, slots=True)
class HealthCheck:
    name: str
    status: Health
    detail: str


def examine(store: Store) -> Iterator[HealthCheck]:
    """Of a store in this release's format. Raises a `StoreError` if it cannot be read or written at all."""
    with store.read() as connection:
        yield from (
            _of_sqlite(connection, store) if connection.dialect.name == "sqlite" else _of_postgres(connection, store)
        )
        missing = sorted(metadata.tables.keys() - inspect(connection).get_table_names())
    if missing:
        yield HealthCheck(
            "tables", "failed", f"The store has lost {', '.join(missing)}. Restore a backup into an empty one."
        )
        return
    try:
        with store.write() as connection:
            connection.execute(update(counters).where(false()).values(value=0))
    except LockedStoreError as error:
        yield HealthCheck("writing", "warning", f"{error} Until then, recorded calls wait in memory.")


def _of_sqlite(connection: Connection, store: Store) -> Iterator[HealthCheck]:
    file = Path(store.location)
    if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
        yield HealthCheck("store", "failed", f"{file} is damaged. Move it away, and run `wellworn store restore FILE`.")
        return
    version = connection.exec_driver_sql("SELECT sqlite_version()").scalar()
    yield HealthCheck("store", "ok", f"SQLite {version}, {_megabytes(file.stat().st_size)}, at {file}.")
    if not connection.exec_driver_sql("SELECT sqlite_compileoption_used('ENABLE_FTS5')").scalar():
        yield HealthCheck("search", "failed", "This Python's SQLite lacks FTS5, which memory needs. Use another build.")
    if file.stat().st_mode & 0o007 and file.parent.stat().st_mode & 0o001:
        yield HealthCheck("privacy", "warning", f"Every user of this machine can read {file}. Run `chmod o=` on it.")
    if (free := shutil.disk_usage(file.parent).free) < _LITTLE_SPACE:
        yield HealthCheck("disk", "warning", f"Only {_megabytes(free)} are free. Free some, or set retention_days.")


def _of_postgres(connection: Connection, store: Store) -> Iterator[HealthCheck]:
    asked = time.time()
    clock = connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())::float8").scalar_one()
    answered = time.time()
    row = connection.exec_driver_sql(
        "SELECT split_part(current_setting('server_version'), ' ', 1) AS version,"
        " (SELECT extversion FROM pg_extension WHERE extname = 'vector') AS vector,"
        " EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector') AS available,"
        " (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()) AS encrypted,"
        " coalesce(inet_client_addr() << '127.0.0.0/8' OR inet_client_addr() = '::1', true) AS near,"
        " (SELECT sum(numbackends) FROM pg_stat_database) AS used,"
        " current_setting('max_connections')::int AS most"
    ).one()
    trip = f"a round trip takes {1000 * (answered - asked):.1f} ms"
    yield HealthCheck("store", "ok", f"PostgreSQL {row.version} at {store.location}; {trip}.")
    if row.vector:
        yield HealthCheck("pgvector", "ok", f"Version {row.vector}.")
    else:
        fix = "Run `CREATE EXTENSION vector` as a superuser" if row.available else "Install pgvector on the server"
        yield HealthCheck("pgvector", "warning", f"Without it, each process searches vectors in its own memory. {fix}.")
    if not row.encrypted and not row.near:
        yield HealthCheck("privacy", "warning", "The connection is not encrypted. Add ?sslmode=verify-full to the URL.")
    if row.used > 0.8 * row.most:
        yield HealthCheck("connections", "warning", f"{row.used} of {row.most} are in use. Raise max_connections.")
    if not asked - _CLOCK_SKEW < clock < answered + _CLOCK_SKEW:
        off = f"This machine's clock is {abs(clock - asked):,.0f} seconds from the database's"
        yield HealthCheck("clock", "warning", f"{off}. Replicas order turns by their clocks, so set them by NTP.")


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MB"
