"""All that is particular to SQLite: its file, its connections and what its errors mean."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError

from wellworn.errors import LockedStoreError, StoreError, UnfitValueError
from wellworn.settings import DATABASE_FILE
from wellworn.store.backend import MissingStoreError

_CREATING = threading.Lock()  # closing the new file would drop any lock that another thread had taken on it
_ITSELF = "# Each new database writes this file, so it need not be committed.\n/.gitignore\n"
_IGNORE = f"/{DATABASE_FILE}*"
_PAGES_AT_A_TIME = 1000
_DAMAGED = "is damaged, or is not a database. Restore it from a backup, or move it away to start afresh"
_LOCKED = "is locked by another process. Try again when that has finished"
_READ_ONLY = "is read-only. Give this user write access to the file and its folder"
_CAUSES = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. It must be a file that this user may write, in a folder likewise",
    sqlite3.SQLITE_FULL: "cannot grow, because the disk is full. Free some space",
}


class Sqlite:
    def __init__(self, file: Path, home: Path, *, create: bool, timeout: float) -> None:
        if create:
            try:
                _create_files(home, file)
            except OSError as error:
                raise StoreError(f"The store at {file} cannot be created: {error.strerror}.") from error
        self.location = str(file)
        self._file = file
        self._timeout = timeout
        self._inode = self._find_file()
        self._engine = _engine(file, timeout)
        self._process = os.getpid()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        # An open connection would go on using a file that has been deleted, and its writes would vanish.
        if self._find_file() != self._inode:
            raise StoreError(f"The store at {self._file} was replaced while it was open. Open it again.")
        if self._process != os.getpid():  # a connection must not cross a fork
            self._process = os.getpid()
            self._engine.dispose(close=False)
        with self._explained(), self._engine.connect() as connection:
            # A transaction that turns from reading to writing fails at once if it meets a lock; this one waits.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            if write:
                connection.commit()

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self._explained():
            _set_modes(self._engine, self._timeout)
        with self.transaction(write=True) as connection:
            yield connection

    def wipe_deleted(self) -> bool:
        """Cut the free pages off the file, and move the write-ahead log, which still holds deleted rows, into it."""
        with self._explained(), closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()
            _shrink(cursor)
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchall()[0][0]

    @contextmanager
    def alone(self, job: str) -> Iterator[bool]:
        """By the lock of a file beside the store, which the system frees however the process ends."""
        file = self._file.with_name(f"{self._file.name}.{job}")
        with self._explained(), closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as connection:
            try:
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
            yield connection.in_transaction

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", None) or error
            if not isinstance(cause, sqlite3.Error):  # It is another store's, which was in use within this block.
                raise
            what = _CAUSES.get(_code(cause), f"failed: {cause}")
            unfit = isinstance(cause, sqlite3.IntegrityError | sqlite3.DataError)
            kind = LockedStoreError if what == _LOCKED else UnfitValueError if unfit else StoreError
            raise kind(f"The store at {self._file} {what}.") from error

    def _find_file(self) -> int:
        try:
            return self._file.stat().st_ino
        except FileNotFoundError:
            raise MissingStoreError(self._file) from None
        except OSError as error:
            raise StoreError(f"The store at {self._file} cannot be opened: {error.strerror}.") from error


def _create_files(home: Path, file: Path) -> None:
    """Make the home and an empty database for their owner alone, and keep the database out of git.

    A folder that is already there keeps its permissions, since it may be shared on purpose.
    """
    for folder in (home, file.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with _CREATING:
            file.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        return
    with (home / ".gitignore").open("a+", encoding="utf-8", errors="replace") as ignore:
        ignore.seek(0)
        there = ignore.read()
        if _IGNORE not in there.splitlines():
            ignore.write(("\n" if there else _ITSELF) + f"# The database holds your users' conversations.\n{_IGNORE}\n")


def _engine(file: Path, timeout: float) -> Engine:
    """An engine that never creates the file, and leaves BEGIN to its caller."""

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{file.as_uri()}?mode=rw", uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # what is erased must not linger in free pages
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, max_overflow=-1, hide_parameters=True)


def _shrink(cursor: DBAPICursor) -> None:
    """A little at a time, so that other writers get their turn. If one keeps the lock, the rest waits for next time."""
    cursor.execute("PRAGMA freelist_count")
    try:
        for _ in range(0, cursor.fetchall()[0][0], _PAGES_AT_A_TIME):
            cursor.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_A_TIME})")  # `execute` would free one page
    except sqlite3.OperationalError as error:
        if _code(error) != sqlite3.SQLITE_BUSY:
            raise


def _set_modes(engine: Engine, timeout: float) -> None:
    """Let a new file shrink, and let readers go on while one process writes. The file remembers both."""
    deadline = time.monotonic() + timeout
    connection = engine.raw_connection()
    try:
        while True:
            try:
                cursor = connection.cursor()
                cursor.execute("PRAGMA page_count")
                if not cursor.fetchall()[0][0]:  # It cannot be turned on once the first page is written.
                    cursor.execute("PRAGMA auto_vacuum = INCREMENTAL")
                cursor.execute("PRAGMA journal_mode = WAL")
                cursor.fetchall()
                return
            except sqlite3.OperationalError as error:
                # When two processes switch at once, SQLite fails one of them without waiting for the busy timeout.
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
    finally:
        connection.close()


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
