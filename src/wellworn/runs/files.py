"""Replacing a file's content."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

UNFINISHED = ".wellworn-"
"""How the name of a file starts while it is being written."""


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
