"""What a reader makes of one value of a file, when that is not yet a whole conversation."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import groupby
from typing import Any, TypeAlias

from wellworn.errors import Problem
from wellworn.history.records import HistoryRecord
from wellworn.messages.model import Conversation, Json

MAX_TRACE = 128_000_000
"""Bytes in one trace, or in one session of a log, since that is held in memory whole."""

_SCHEMA = """
CREATE TABLE pieces (trace BLOB, body BLOB);
CREATE INDEX pieces_of_trace ON pieces (trace);
CREATE TABLE traces (trace BLOB PRIMARY KEY, fold INTEGER, session BLOB, start REAL, size INTEGER, number INTEGER)
WITHOUT ROWID;
CREATE TABLE follows (trace BLOB PRIMARY KEY, earlier BLOB) WITHOUT ROWID;
"""
_NOTE_TRACE = """
INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (trace) DO UPDATE SET
session = coalesce(min(session, excluded.session), session, excluded.session),
start = coalesce(min(start, excluded.start), start, excluded.start),
size = size + excluded.size
"""
_SESSIONS = """
SELECT fold, coalesce(substr(session, 2), trace) AS name, trace, size FROM traces
ORDER BY min(number) OVER (PARTITION BY name), start, number
"""
_EARLIER = "SELECT earlier, size FROM follows JOIN traces ON traces.trace = earlier WHERE follows.trace = ?"
_PIECES = "SELECT body FROM pieces WHERE trace = ? ORDER BY rowid"


@dataclass(slots=True)
class ValueOrigin:
    """Where a value stands, and what the values before it in the file have said."""

    file: str
    line: int = 0
    array: int = 0
    """The number of the array that holds the value, or 0."""
    count: int = 0
    """The number of the value."""
    session: str = ""
    headers: dict[str, float] = field(default_factory=dict)
    """The sessions whose headers may stand inside this one, each with the time from which they do."""
    reported: set[str] = field(default_factory=set)
    """The problems that are told once for the whole file."""
    copies: Counter[int] = field(default_factory=Counter)
    """How often each conversation without an id has stood in the file so far, by its hash."""

    @property
    def place(self) -> str:
        """A name for this value alone."""
        return f"{self.file}:{self.count}"


@dataclass(frozen=True, slots=True)
class Piece:
    """A part of a conversation, such as a span or a line of a log.

    Pieces with the same `fold` and `trace` belong together, and so do the traces in which any piece names the same
    `session`. Once all files are read, `fold` gets the traces of one session, the earliest first.
    """

    fold: "JoinPieces"
    trace: str
    data: Any
    file: str
    line: int
    session: str = ""
    rank: int = 0
    """Where the pieces of a trace name several sessions, the one of the lowest rank counts."""
    start: float = 0.0
    follows: str = ""
    """A trace whose pieces `fold` gets before those of this one."""

    def problem(self, cause: object) -> Problem:
        return Problem(self.file, self.line, str(cause))


@dataclass(frozen=True, slots=True)
class PartialConversation:
    """A conversation so far. A later request may hold all of it and more, and then takes its place."""

    record: HistoryRecord


@dataclass(frozen=True, slots=True)
class Link:
    """A request and its response, where the provider kept all that came before under the id `follows`."""

    conversation: Conversation
    follows: str
    success: Json
    file: str
    line: int


ImportedItem: TypeAlias = HistoryRecord | PartialConversation | Link | Piece | Problem
JoinPieces: TypeAlias = Callable[[Iterable[list[Piece]]], Iterator[Conversation | Problem]]


def key(*parts: object) -> bytes:
    return blake2b(ascii(parts).encode(), digest_size=16).digest()


class PieceSpool:
    def __init__(self, scratch: sqlite3.Connection, max_trace: int = MAX_TRACE) -> None:
        scratch.executescript(_SCHEMA)
        self._scratch = scratch
        self._max_trace = max_trace
        self._folds: list[JoinPieces] = []

    def add(self, piece: Piece) -> None:
        if piece.fold not in self._folds:
            self._folds.append(piece.fold)
        fold, body = self._folds.index(piece.fold), pickle.dumps(piece)
        trace = key("trace", fold, piece.trace)
        session = bytes([piece.rank]) + key(fold, piece.session) if piece.session else None
        number = self._scratch.execute("INSERT INTO pieces VALUES (?, ?)", (trace, body)).lastrowid
        self._scratch.execute(_NOTE_TRACE, (trace, fold, session, piece.start or None, len(body), number))
        if piece.follows:
            row = (trace, key("trace", fold, piece.follows))
            self._scratch.execute("INSERT OR IGNORE INTO follows VALUES (?, ?)", row)

    def sessions(self) -> Iterator["SpooledSession"]:
        """In the order in which they first appeared. Each must be read before the next is asked for."""
        rows = self._scratch.execute(_SESSIONS)
        for (fold, _), traces in groupby(rows, key=lambda row: row[:2]):
            yield SpooledSession(self._folds[fold], (self._load(trace, size) for _, _, trace, size in traces))

    def _load(self, trace: bytes, size: int) -> list[Piece] | Problem:
        run = self._scratch.execute
        chain = [trace]
        while (earlier := run(_EARLIER, (chain[-1],)).fetchone()) and earlier[0] not in chain:
            chain.append(earlier[0])
            size += earlier[1]
        if size > self._max_trace:
            piece: Piece = pickle.loads(run(_PIECES, (trace,)).fetchone()[0])
            return piece.problem(f"starts a trace or session of more than {self._max_trace:,} bytes, which is skipped")
        return [pickle.loads(body) for each in reversed(chain) for (body,) in run(_PIECES, (each,))]


class SpooledSession:
    def __init__(self, fold: JoinPieces, traces: Iterator[list[Piece] | Problem]) -> None:
        self._fold = fold
        self._traces = traces
        self.files: set[str] = set()
        """Those that the traces read so far came from."""
        self.time = 0.0
        """When the latest of their pieces began."""

    def read(self) -> Iterator[Conversation | Problem]:
        problems: list[Problem] = []

        def traces() -> Iterator[list[Piece]]:
            for found in self._traces:
                if isinstance(found, Problem):
                    problems.append(found)
                    self.files.add(found.file)
                else:
                    self.files.update(piece.file for piece in found)
                    self.time = max(self.time, *(piece.start for piece in found))
                    yield found

        yield from self._fold(traces())
        yield from problems
