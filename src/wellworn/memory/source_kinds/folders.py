"""A folder of documents as a source. It is listed at each question, and a file is read again once it has changed."""

import html
import os
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from wellworn.errors import SourceError
from wellworn.files import decode_prose
from wellworn.memory.facts import Passage
from wellworn.memory.search.terms import terms
from wellworn.memory.source_kinds.source import LONGEST_PASSAGE, Source, SourceQuestion, ranked

MOST_FILES = 5000
LARGEST_FILE = 5_000_000
MOST_BYTES = 50_000_000
_PROSE = frozenset({".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".html", ".htm", ".yaml", ".yml", ".json"})
_TABLES = frozenset({".csv", ".tsv"})
_SETTLED = 2.0
"""Seconds after which a file's time shows any further change, on every file system."""
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_ITEM = re.compile(r"\s{0,3}(?:[-*+]|\d{1,3}[.)])\s|\s*\|")
_HEADING = re.compile(r"#{1,6}\s+(.*)")


def checked(folder: str | os.PathLike[str]) -> str:
    path = Path(folder).expanduser().resolve()
    if not path.is_dir():
        raise SourceError(f"{folder} is not a folder.")
    return str(path)


def ask(source: Source, question: SourceQuestion) -> list[Passage]:
    root = Path(source.target or "")
    if not root.is_dir():
        raise SourceError(f'The source "{source.name}" cannot be asked: {root} is not a folder.')
    passages: list[tuple[Passage, frozenset[str]]] = []
    size = 0
    try:
        for count, file in enumerate(_documents(root), 1):
            status = file.stat()
            size += status.st_size
            if count > MOST_FILES or size > MOST_BYTES or status.st_size > LARGEST_FILE:
                raise SourceError(
                    f'The source "{source.name}" is too large at {file}. A folder may have {MOST_FILES:,} documents of '
                    f"up to {LARGEST_FILE // 10**6} MB, and {MOST_BYTES // 10**6} MB in all. Name a smaller one."
                )
            read = _passages if time.time() - status.st_mtime > _SETTLED else _passages.__wrapped__
            version = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
            passages += read(file, f"{source.name}:{file.relative_to(root).as_posix()}", version)
    except OSError as error:
        raise SourceError(f'The source "{source.name}" cannot read {error.filename}: {error.strerror}.') from error
    return ranked(question.query, passages)


def _documents(root: Path) -> Iterator[Path]:
    """Hidden files, and links that lead out of the folder, are no part of it."""
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        for name in sorted(names):
            file = Path(folder, name)
            wanted = not name.startswith(".") and file.suffix.lower() in _PROSE | _TABLES and file.is_file()
            if wanted and (not file.is_symlink() or file.resolve().is_relative_to(root)):
                yield file


@lru_cache(maxsize=2 * MOST_FILES)
def _passages(file: Path, cited: str, version: object) -> tuple[tuple[Passage, frozenset[str]], ...]:
    """A passage is also found by its file's name, and by the heading or the table's header above it."""
    text, suffix = decode_prose(file.read_bytes()), file.suffix.lower()
    if suffix in (".html", ".htm"):
        text = html.unescape(_MARKUP.sub(lambda found: "\n" * found[0].count("\n") or " ", text))
    lines = re.split(r"\r\n|\r|\n", text)
    if suffix in _TABLES:
        blocks = [(number, lines[0], line) for number, line in enumerate(lines[1:], 2) if line.strip()]
    else:
        blocks = list(_blocks(lines))
    return tuple(
        (Passage(piece, f"{cited}:{number}"), frozenset(terms(f"{file.stem} {above} {piece}")))
        for number, above, block in blocks
        for piece in re.findall(rf"(?s)\S.{{0,{LONGEST_PASSAGE - 1}}}(?!\S)|\S{{1,{LONGEST_PASSAGE}}}", block.strip())
    )


def _blocks(lines: list[str]) -> Iterator[tuple[int, str, str]]:
    """Paragraphs, items and rows, each with its first line's number and its heading."""
    heading, start = "", 0
    block: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        titled = _HEADING.match(line)
        if block and (titled or not line.strip() or _ITEM.match(line)):
            yield start, heading, " ".join(block)
            block = []
        if titled:
            heading = titled[1]
        elif line.strip():
            start = start if block else number
            block.append(line.strip())
