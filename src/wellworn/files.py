"""Reading a text file, and replacing a file whole."""

import json
import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from wellworn.errors import WellwornError

UNFINISHED = ".wellworn-"
"""How the name of a file starts while it is being written."""


def decode(data: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows tools save. Raises UnicodeDecodeError."""
    return data.decode(json.detect_encoding(data))


def decode_prose(data: bytes) -> str:
    """A document in Unicode, or in the Western code page in which Excel and older Windows tools save. Never fails."""
    from bs4 import UnicodeDammit  # slow to import

    return (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "") if data else ""


def read_bytes(file: Path, limit: int, error: type[WellwornError]) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(limit + 1)
    except OSError as cause:
        raise error(f"{file}: cannot be read: {cause.strerror}.") from cause
    if len(data) > limit:
        raise error(f"{file}: is larger than {limit:,} bytes.")
    return data


def read_text(file: Path, limit: int, error: type[WellwornError]) -> str:
    try:
        return decode(read_bytes(file, limit, error)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise error(f"{file}: is not UTF-8. Save it as UTF-8.") from None


def write_whole(path: Path, data: bytes) -> None:
    """Whoever reads the file sees all of the old content or all of the new, even after a crash. It keeps its mode."""
    unfinished = path.with_name(UNFINISHED + secrets.token_hex(8))
    try:
        with unfinished.open("xb") as file:
            with suppress(FileNotFoundError):
                _inherit(unfinished, path.stat())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _inherit(path: Path, before: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away
            os.chown(path, before.st_uid, before.st_gid)
    path.chmod(stat.S_IMODE(before.st_mode) & 0o777)
