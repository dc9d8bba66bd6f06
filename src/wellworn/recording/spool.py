"""The spool: files in which finished calls wait for the store. It knows lines, and nothing of what they say.

Each process appends to a file of its own, and never waits for a lock. Whoever stores the lines first seals the file by
renaming it, so that its writer starts another.
"""

import os
import re
import secrets
import shutil
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from errno import ENOSPC
from hashlib import blake2b
from pathlib import Path
from stat import S_ISGID

from wellworn.settings import DATABASE_FILE, SQLITE, Settings

MOST_BYTES = 2**30
"""Of all files together. Nor do they grow once they are larger than the disk's free space, which the store needs."""

_FILE_BYTES = 4 * 2**20
_REFUSED_FOR = 1.0
_OPEN, _SEALED = ".open", ".sealed"
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_PASSWORD = re.compile(r":[^:/]*@|password=[^&]*")


class Spool:
    """Of one workspace of one database. Threads may share it, and a forked child must make its own."""

    def __init__(self, settings: Settings, most_bytes: int = MOST_BYTES) -> None:
        url = settings.database_url
        self._database = Path(url.removeprefix(SQLITE)).absolute() if url.startswith(SQLITE) else None
        # One home may be used with several databases, and no call may end up in another than its own.
        name = blake2b(os.fsencode(_PASSWORD.sub("", url)), digest_size=4).hexdigest()
        beside = self._database or settings.home / f"{DATABASE_FILE}.{name}"
        self.folder = Path(f"{beside}.spool-{settings.workspace}")
        self._home = settings.home
        self._most_bytes = most_bytes
        self._appending = threading.RLock()  # The collector may close a stream, and so record it, at any moment.
        self._file: str | None = None
        self._size = 0
        self._refusal: tuple[float, OSError] | None = None

    def append(self, line: bytes) -> None:
        """Once this returns, the line outlasts the process. Raises `OSError` if there is no room or no way to write."""
        with self._appending:
            if self._refusal and time.monotonic() < self._refusal[0]:
                raise self._refusal[1].with_traceback(None)
            try:
                while not self._appended(line):
                    self._start_file()
            except OSError as error:
                self._file, self._refusal = None, (time.monotonic() + _REFUSED_FOR, error)  # It may end in half a line.
                raise

    def names(self) -> list[str]:
        """Of the files that wait, oldest first."""
        with suppress(OSError):
            return sorted({file.stem for file in self._files()})
        return []

    def size(self) -> int:
        """The bytes that wait."""
        total = 0
        with suppress(OSError):
            for file in self._files():
                with suppress(FileNotFoundError):
                    total += file.stat().st_size
        return total

    def seal(self, name: str) -> bool:
        """Whether the file will grow no more. False while its writer is at it, and if it is another user's."""
        with suppress(FileNotFoundError, PermissionError):  # Windows renames no file that is open.
            (self.folder / f"{name}{_OPEN}").rename(self._sealed(name))
        with (
            suppress(FileNotFoundError, PermissionError),
            self._sealed(name).open("rb+") as file,
            _locked(file.fileno()) as idle,
        ):
            return idle
        return False

    def holds(self, name: str) -> bool:
        return self._sealed(name).exists()

    def lines(self, name: str, start: int = 0) -> Generator[bytes]:
        """Of a sealed file, from a byte on. Half a line is of a call that never returned, or that waits in memory."""
        with suppress(FileNotFoundError), self._sealed(name).open("rb") as file:
            file.seek(start)
            yield from (line for line in file if line.endswith(b"\n"))

    def remove(self, name: str) -> None:
        self._sealed(name).unlink(missing_ok=True)

    def blank(self, unwanted: Callable[[bytes], bool]) -> None:
        """Overwrite lines with spaces, so that the others keep their places. After an `OSError`, some may be left."""
        for name in {file.stem for file in self._files()}:
            self.seal(name)
            with suppress(FileNotFoundError), self._sealed(name).open("rb+") as file:
                for line in iter(file.readline, b""):
                    if unwanted(line):
                        file.seek(-len(line), os.SEEK_CUR)
                        file.write(b"\n".rjust(len(line)))

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Whether no other process is storing these files now. It only spares work: the store decides what counts."""
        try:
            folder = os.open(self.folder, os.O_RDONLY)
        except OSError:
            folder = None
        if folder is None:
            yield True
            return
        try:
            with _locked(folder) as free:
                yield free
        finally:
            os.close(folder)

    def _files(self) -> list[Path]:
        with suppress(FileNotFoundError):
            return [file for file in self.folder.iterdir() if file.suffix in (_OPEN, _SEALED)]
        return []

    def _sealed(self, name: str) -> Path:
        return self.folder / f"{name}{_SEALED}"

    def _appended(self, line: bytes) -> bool:
        if self._file is None or self._size >= _FILE_BYTES:
            return False
        try:
            file = os.open(self._file, _APPEND)
        except FileNotFoundError:
            return False
        try:
            with _locked(file, shared=True) as free:
                if not free or not os.access(self._file, os.F_OK):  # It was sealed just after it was opened.
                    return False
                if os.write(file, line) < len(line):
                    raise OSError(ENOSPC, os.strerror(ENOSPC))
        finally:
            os.close(file)
        self._size += len(line)
        return True

    def _start_file(self) -> None:
        mode = 0o600
        with suppress(OSError):  # Users who share a database share its spool.
            mode = self._database.stat().st_mode & 0o666 if self._database else mode
        if not self.folder.is_dir():
            for folder in (self._home, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _permit(self.folder, mode | (mode & 0o444) >> 2 | self.folder.stat().st_mode & S_ISGID)
            (self.folder / ".gitignore").write_text("*\n")
        if (size := self.size()) >= min(self._most_bytes, shutil.disk_usage(self.folder).free):
            raise OSError(ENOSPC, f"{size / 2**20:,.0f} MB are waiting there, and it has no room for more")
        file = self.folder / f"{time.time_ns():020}-{secrets.token_hex(4)}{_OPEN}"
        file.touch(mode=0o600, exist_ok=False)
        _permit(file, mode)
        self._file, self._size = str(file), 0


def _permit(path: Path, mode: int) -> None:
    with suppress(OSError):  # Some disks have no modes.
        path.chmod(mode)


@contextmanager
def _locked(file: int, *, shared: bool = False) -> Iterator[bool]:
    """False if another holds the lock. Where the system has no such locks, nobody does."""
    if sys.platform == "win32":
        yield True
        return
    import fcntl

    free = True
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        free = not isinstance(error, BlockingIOError)
    try:
        yield free
    finally:
        with suppress(OSError):  # Closing would not free it if a child was forked meanwhile.
            fcntl.flock(file, fcntl.LOCK_UN)
