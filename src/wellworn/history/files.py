"""From the paths that a user names, or a project's coding agents keep their logs in, to the text in them."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from wellworn.errors import HistoryError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv")

# Packings that cannot be read are among these, so that such a file is reported and not passed over.
_HISTORY = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})" + r"(\.\d+)?(\.(gz|zstd?|bz2|xz|lz4|br|zip|7z))?$")
_CHUNK = 1 << 18
_PACKINGS: dict[bytes, Callable[[BinaryIO], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda raw: gzip.GzipFile(fileobj=raw),
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}

_FOLDER = re.compile(r'(?<!\\)"cwd": ?("(?:[^"\\]|\\.)*")')
_LOOKED_AT = 2_000_000
"""Characters of a log within which it must name its folder."""
_LONGEST_NAME = 200
"""Claude Code cuts the name of a project's folder of logs here, and adds a hash."""


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files named, whatever their suffix, and those with a history's suffix beneath the folders named."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str) else paths):
        try:
            path.stat()
        except OSError as error:
            raise _unreadable(error) from error
        found = sorted(_beneath(path)) if path.is_dir() else [path]
        if not found:
            raise HistoryError(f"{path}: holds no file that ends in {', '.join(SUFFIXES)}, compressed or not.")
        files += found
    return list(dict.fromkeys(files))


def _beneath(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise _unreadable(error) from error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if not name.startswith(".") and _HISTORY.search(name.lower()):
                yield Path(parent, name)


def _unreadable(error: OSError) -> HistoryError:
    return HistoryError(f"{error.filename}: cannot be read: {error.strerror}.")


def read_text(path: Path) -> Iterator[str]:
    """The file's text in pieces, with every line ending as a newline. Its content tells its compression and encoding.

    A byte that is not UTF-8 becomes a lone surrogate, so that one bad line need not cost the others. Where the file
    cannot be read to its end, a `HistoryError` follows the last piece that could.
    """
    try:
        with path.open("rb") as raw:
            stream = next((unpack(raw) for mark, unpack in _PACKINGS.items() if raw.peek(8).startswith(mark)), raw)
            start = stream.read(4)
            encoding = json.detect_encoding(start)
            errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
            yield decoder.decode(start)
            while chunk := stream.read1(_CHUNK):
                yield decoder.decode(chunk)
            yield decoder.decode(b"", final=True)
    except EOFError as error:
        raise HistoryError("the compressed file is cut short here. Copy it again to get the rest") from error
    except (gzip.BadGzipFile, zlib.error, zstd.ZstdError, lzma.LZMAError) as error:
        raise HistoryError(f"the compressed file is damaged ({error}). Copy it again to get the rest") from error
    except UnicodeError as error:
        raise HistoryError("the rest is not valid text. Save the file as UTF-8") from error
    except OSError as error:
        raise HistoryError(f"cannot be read: {error.strerror or error}") from error


def logs_of(project: Path) -> list[Path]:
    """Those of the sessions that were started in this folder."""
    project = project.resolve()
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser() / "projects"
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()
    name = re.sub(r"[^A-Za-z0-9]", "-", str(project))[:_LONGEST_NAME]
    folders = [*sorted(claude.glob(f"{name}*")), codex / "sessions", codex / "archived_sessions"]
    if found := [file for file in _files_in(folders) if _started_in(file) == project]:
        return found
    raise HistoryError(
        f"No session in {claude} or {codex} was started in {project}. "
        "Run this in the project's folder, or name the folder that holds the logs."
    )


def _files_in(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(HistoryError):  # it is missing or empty
            yield from (file for file in find_files([folder]) if ".jsonl" in file.suffixes)


def _started_in(file: Path) -> Path | None:
    head = ""
    with suppress(HistoryError, ValueError):
        for piece in read_text(file):
            if found := _FOLDER.search(head := head + piece):
                return Path(json.loads(found[1])).resolve()
            if len(head) > _LOOKED_AT:
                break
    return None
