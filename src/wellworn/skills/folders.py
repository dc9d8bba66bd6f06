"""A skill's folder, read from disk and written back."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from wellworn.errors import SkillError
from wellworn.skills.specification import SKILL_FILE

MOST_FILES = 1_000
MOST_BYTES = 20_000_000

_CACHES = frozenset({".DS_Store", "__pycache__"})
_LEFT_OUT = _CACHES | {".git", ".venv", ".env", "node_modules"}


@dataclass(frozen=True, slots=True)
class File:
    content: bytes
    executable: bool = False


def read_folder(folder: Path) -> dict[str, File]:
    """By their paths within it. A link is refused, since it could bring any file of this machine into the store."""
    files: dict[str, File] = {}
    room = MOST_BYTES
    with _explained(folder):
        if not folder.is_dir():
            raise SkillError(f"{folder} is not a folder. Give the folder that holds a {SKILL_FILE}.")
        if not (folder / SKILL_FILE).exists():
            raise SkillError(f"{folder} holds no {SKILL_FILE}. Give one skill's folder; the name is in capitals.")
        for path in _walk(folder):
            if path.is_symlink() or not path.is_file():
                raise SkillError(f"{path} is a link or a device. Put a copy of the file in its place.")
            with path.open("rb") as file:
                content = file.read(room + 1)
            room -= len(content)
            if room < 0 or len(files) == MOST_FILES:
                raise SkillError(f"{folder} is too large: a skill holds {MOST_FILES:,} files and {MOST_BYTES:,} bytes.")
            files[path.relative_to(folder).as_posix()] = File(content, bool(path.stat().st_mode & 0o100))
    if SKILL_FILE not in files:
        raise SkillError(f"{folder} holds no file named exactly {SKILL_FILE}.")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    waiting = [folder]
    while waiting:
        for path in sorted(path for path in waiting.pop().iterdir() if path.name not in _LEFT_OUT):
            if path.is_dir() and not path.is_symlink():
                waiting.append(path)
            else:
                yield path


def digest_of(files: Mapping[str, File]) -> str:
    digest = hashlib.sha256()
    for path, file in sorted(files.items()):
        digest.update(b"%s\0%d\0%d\0%s" % (os.fsencode(path), file.executable, len(file.content), file.content))
    return digest.hexdigest()[:32]


def write_folder(folder: Path, files: Mapping[str, File]) -> None:
    with _explained(folder):
        for name, file in files.items():
            path = folder / name
            if not path.resolve().is_relative_to(folder.resolve()):
                raise SkillError(f"The stored file {name!r} would lie outside its skill's folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.content)
            if file.executable:
                path.chmod(path.stat().st_mode | 0o111)


def is_copy(folder: Path, digests: Collection[str]) -> bool:
    """Whether a folder holds a stored version and nothing else that matters, so that nothing is lost with it."""
    try:
        kept = any(path.name in _LEFT_OUT - _CACHES for path in folder.rglob("*"))
        return not folder.is_symlink() and not kept and digest_of(read_folder(folder)) in digests
    except SkillError:
        return False


def replace_folder(folder: Path, files: Mapping[str, File] | None) -> None:
    """Whoever reads it meanwhile finds the old, the new or none, and never a mix."""
    with _explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".wellworn-", dir=folder.parent) as scratch:
            write_folder(Path(scratch, "new"), files or {})
            if folder.exists():
                shutil.move(folder, Path(scratch, "old"))
            if files:
                Path(scratch, "new").rename(folder)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkillError(f"{error.filename or folder}: {error.strerror}.") from error
