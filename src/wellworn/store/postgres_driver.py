"""The way to a PostgreSQL server: its URL, and connections that give up and that hold values as SQLite does."""

import atexit
import os
import re
import threading
import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Column, String, create_engine
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler

from wellworn.errors import StoreError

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


_servers: dict[tuple[int, str], PostgresServer] = {}
"""By process as well. A forked child must neither use its parent's connections nor close them."""


def server_at(url: str) -> PostgresServer:
    key = (os.getpid(), url)
    return _servers.get(key) or _servers.setdefault(key, PostgresServer(url))


@atexit.register
def disconnect() -> None:
    """Close this process's idle connections. A store that is still open connects again when it is used."""
    for (process, _), server in list(_servers.items()):
        if process == os.getpid():
            server.engine.dispose()
