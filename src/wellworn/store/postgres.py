"""All that is particular to PostgreSQL: its URL, connections, locks and transactions, and what its errors mean."""

import atexit
import math
import os
import re
import threading
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlalchemy import Column, Connection, String, create_engine, inspect
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler
from sqlalchemy.exc import DBAPIError

from wellworn.errors import LockedStoreError, StoreError, UnfitValueError, UnreachableStoreError
from wellworn.store.tables import VERSION_TABLE, is_search_index, metadata

_ANSWER_WAIT = 2.0
"""Seconds in which a server that is well begins a transaction, apart from any wait for the lock."""
_HURRIED = 5.0
"""Whoever will not wait this many seconds for a lock is serving, and does not wait long for a statement either."""
_HURRIED_STATEMENT = 20.0

# Locks go by the schema that holds the tables, or is to hold them, so that stores in one database keep apart.
_SCHEMA = (
    f"coalesce((SELECT relnamespace FROM pg_class WHERE oid = to_regclass('{VERSION_TABLE}')), "
    "(SELECT oid FROM pg_namespace WHERE nspname = current_schema()))::int"
)
# A lock must not outlast a holder whose machine has vanished. Like the locks, these settings end with the transaction.
_WATCHFUL = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL tcp_keepalives_idle = 5; SET LOCAL tcp_keepalives_interval = 5; "
    "SET LOCAL tcp_keepalives_count = 3; SET LOCAL tcp_user_timeout = 20000"
)
_OWN_PLACE = "Give Wellworn a database or a schema of its own"
_CAUSES: dict[type[BaseException], str] = {
    errors.DiskFull: "cannot grow, because the disk is full. Free some space",
    errors.DuplicateTable: f"holds another program's tables ({{}}). {_OWN_PLACE}",
    errors.InsufficientPrivilege: "may not be used by this role ({}). Make the role the database's owner",
    errors.InvalidSchemaName: "has no schema to put its tables in. Create the one that search_path names",
    errors.ReadOnlySqlTransaction: "is read-only. Name the primary server, and a role that may write",
    errors.UndefinedTable: "has lost a table ({}). Restore a backup into an empty database",
}

_Result = TypeVar("_Result")

_IDLE_CONNECTIONS = 5
_CONNECT_WAIT = 3
_DEFAULTS = {  # The URL outranks them. The last four find a machine that has vanished within 20 seconds.
    "fallback_application_name": "wellworn",
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
_MALFORMED = (
    "The PostgreSQL URL is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of "
    "@ / ? # % and spaces in the password percent-encoded, and only libpq's parameters after a ?."
)


class SilenceError(psycopg.OperationalError):
    """The server took a statement and did not answer."""


class ServerConnection(psycopg.Connection[Any]):
    """No timeout of libpq's or the server's ends a wait for a server that hangs while its machine is well."""

    patience: float = _CONNECT_WAIT
    """Seconds for each statement."""

    def wait(self, gen: Generator[Any, Any, _Result], *arguments: Any, **options: Any) -> _Result:
        try:
            return super().wait(_within(self.patience, gen), *arguments, **options)
        except SilenceError:
            self.pgconn.finish()
            raise

    def __del__(self, *_: object) -> None:
        """No warning: one that was in use when its pool was closed is left to libpq, which closes it."""


def _within(seconds: float, steps: Generator[Any, Any, _Result]) -> Generator[Any, Any, _Result]:
    """psycopg resumes this ten times a second while it waits, with nothing ready."""
    deadline = time.monotonic() + seconds
    try:
        wanted = next(steps)
        while (ready := (yield wanted)) or time.monotonic() < deadline:
            wanted = steps.send(ready)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise SilenceError(f"no answer in {seconds:g} seconds")


class _PlainNumbers(Loader):
    """Sums and means would otherwise be `Decimal`s, which mix with neither floats nor JSON."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


class _ByteOrder(PGDDLCompiler):
    """Text sorts by its bytes whatever the database's locale, so no upgrade of the C library can spoil an index."""

    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        written: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        kind = getattr(column.type, "impl_instance", column.type)
        return f'{written} COLLATE "C"' if isinstance(kind, String) and "COLLATE" not in written else written


class PostgresServer:
    """One URL's connections. They outlive each `Store`, since serving opens one every second."""

    def __init__(self, url: str) -> None:
        given = _parsed(url)
        waits = {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": _CONNECT_WAIT}
        self._parameters: dict[str, Any] = _DEFAULTS | waits | given | {"client_encoding": "UTF8"}
        user, port = given.get("user"), given.get("port")
        place = f"{given.get('host') or given.get('hostaddr', '')}{f':{port}' if port else ''}"
        self.location = f"postgresql://{f'{user}@' if user else ''}{place}/{given.get('dbname', '')}"
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_size=_IDLE_CONNECTIONS,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        self.engine.dialect.ddl_compiler = _ByteOrder
        self.trouble: str | None = None
        """What the latest attempt to reach it ended in, unless that went well."""
        self.trying = threading.Lock()

    def _connect(self) -> ServerConnection:
        link = ServerConnection.connect(autocommit=True, **self._parameters)  # BEGIN is left to the caller.
        link.adapters.register_loader("numeric", _PlainNumbers)
        return link


def _parsed(url: str) -> dict[str, str]:
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        given = None  # libpq's message quotes the URL, so it must not even be the context of this one.
    # With a bare @ or / in it, the password's end is taken for the place, which messages name.
    if given is None or "@" in given.get("host", "") + given.get("dbname", ""):
        raise StoreError(_MALFORMED)
    if not re.fullmatch(r"[\d,]*", given.get("port", "")):
        raise StoreError(_MALFORMED)
    return given


def _server_at(url: str) -> PostgresServer:
    key = (os.getpid(), url)
    return _servers.get(key) or _servers.setdefault(key, PostgresServer(url))


@atexit.register
def disconnect() -> None:
    """Close this process's idle connections. A store that is still open connects again when it is used."""
    for (process, _), server in list(_servers.items()):
        if process == os.getpid():
            server.engine.dispose()


class Postgres:
    def __init__(self, url: str, timeout: float) -> None:
        self.location = _server_at(url).location
        self._url = url
        self._timeout = timeout
        self._claims: dict[tuple[int, int], list[Connection]] = {}
        """The connections that hold jobs, by process and thread."""
        wait = f"SET LOCAL lock_timeout = {max(1, round(min(timeout, 86_400) * 1000))}"
        self._reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {wait}"
        self._writing = (
            f"{_WATCHFUL}; {wait}; SET LOCAL idle_in_transaction_session_timeout = '60s'; "
            f"SELECT pg_advisory_xact_lock({_SCHEMA}, {_key('')})"
        )

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        with self._explained(), self._connection(self._writing if write else self._reading) as connection:
            if write:
                self._check_claims()
            yield connection
            if write and _link(connection).info.transaction_status != TransactionStatus.INTRANS:
                # COMMIT would roll it back, and say nothing.
                raise StoreError(f"The store at {self.location} failed: a statement spoiled its transaction.")
            connection.commit()  # Also for a reader, since psycopg forgets its prepared statements at a rollback.

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.transaction(write=True) as connection:
            link = _link(connection)
            link.patience = math.inf
            if (encoding := link.info.parameter_status("server_encoding")) != "UTF8":
                raise StoreError(
                    f"The database at {self.location} is in {encoding}, which cannot hold all text. "
                    "Create one with ENCODING 'UTF8'."
                )
            yield connection

    def wipe_deleted(self) -> bool:
        """Free the space of deleted rows now. PostgreSQL has no way to overwrite it, or its write-ahead log."""
        with self._explained(), self._connection("SELECT") as connection:
            _link(connection).patience = math.inf
            derived = filter(is_search_index, inspect(connection).get_table_names())
            names = map(connection.dialect.identifier_preparer.quote, (*metadata.tables, *derived))
            connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {', '.join(names)}")
        return True

    @contextmanager
    def alone(self, job: str) -> Iterator[bool]:
        """By a lock in a transaction that stays open, which also holds behind a pooler."""
        with ExitStack() as stack:
            with self._explained():
                opening = f"{_WATCHFUL}; SET LOCAL idle_in_transaction_session_timeout = 0"
                connection = self._connection(opening)
                stack.callback(_drop, connection, os.getpid())
                held = connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_SCHEMA}, {_key(job)})").scalar()
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")  # Ends that snapshot, which holds up VACUUM.
            if held:
                claims = self._claims.setdefault((os.getpid(), threading.get_ident()), [])
                claims.append(connection)
                stack.callback(claims.remove, connection)
            yield bool(held)

    def close(self) -> None:
        """Idle connections stay with the process, for the next store."""

    def _connection(self, opening: str) -> Connection:
        """One that has run `opening`. While the server is out of reach, those in a hurry let one find out for all."""
        server = _server_at(self._url)
        with ExitStack() as stack:
            if (trouble := server.trouble) and self._timeout < _HURRIED:
                if not server.trying.acquire(blocking=False):
                    raise UnreachableStoreError(trouble)
                stack.callback(server.trying.release)
            try:
                with self._explained():
                    connection = self._opened(opening, again=True)
            except StoreError as error:
                server.trouble = str(error) if isinstance(error, UnreachableStoreError) else None
                raise
        server.trouble = None
        return connection

    def _opened(self, opening: str, *, again: bool) -> Connection:
        connection = _server_at(self._url).engine.connect()
        link = _link(connection)
        try:
            link.patience = _ANSWER_WAIT + self._timeout
            connection.exec_driver_sql(opening)
        except BaseException as error:
            connection.close()
            # An idle connection does not know of a restart. By now the pool has let go of all that are as old.
            stale = isinstance(error, DBAPIError) and error.connection_invalidated
            if again and stale and not isinstance(getattr(error, "orig", None), SilenceError):
                return self._opened(opening, again=False)
            raise
        link.patience = _HURRIED_STATEMENT if self._timeout < _HURRIED else math.inf
        return connection

    def _check_claims(self) -> None:
        for connection in self._claims.get((os.getpid(), threading.get_ident()), ()):
            if not connection.invalidated:
                with suppress(DBAPIError):
                    connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                    continue
            raise StoreError(
                f"The connection to the store at {self.location} was lost during this job, and another process "
                "may have taken the job over. Start it again."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", None) or error
            if not isinstance(cause, psycopg.Error):  # It is another store's, which was in use within this block.
                raise
            kind, what = _meaning(cause)
            raise kind(f"The store at {self.location} {what}.") from None  # The server's details quote rows.


def _meaning(error: psycopg.Error) -> tuple[type[StoreError], str]:
    """The error's class, and the rest of a sentence that starts with the store's name."""
    said = error.diag.message_primary or str(error).strip().partition("\n")[0]
    said = " ".join(said.rpartition("failed: ")[2].removeprefix("FATAL:").split()).rstrip(".")
    if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected):
        return LockedStoreError, "is locked by another process. Try again when that has finished"
    if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
        return UnreachableStoreError, f"cannot be reached: {said}. Check the server, and the database URL"
    if isinstance(error, psycopg.DataError | errors.ProgramLimitExceeded):
        return UnfitValueError, f"cannot hold a value, such as a name or an id that is too long: {said}"
    kind = UnfitValueError if isinstance(error, psycopg.IntegrityError) else StoreError
    return kind, _CAUSES.get(type(error), "failed: {}").format(said)


def _key(job: str) -> int:
    return zlib.crc32(f"wellworn {job}".encode(errors="surrogatepass")) >> 1


def _link(connection: Connection) -> ServerConnection:
    return cast(ServerConnection, connection.connection.driver_connection)


def _drop(connection: Connection, owner: int) -> None:
    if owner == os.getpid():
        with suppress(DBAPIError):  # The server has gone, and the lock with it.
            connection.close()


_servers: dict[tuple[int, str], PostgresServer] = {}
"""By process as well. A forked child must neither use its parent's connections nor close them."""
