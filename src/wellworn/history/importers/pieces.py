"""What a reader makes of one value of a file, when that is not yet a whole conversation."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from wellworn.errors import Problem
from wellworn.history.records import Record
from wellworn.messages.model import Conversation, Json


@dataclass(slots=True)
class Source:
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

    fold: "Fold"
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
class Draft:
    """A conversation so far. A later request may hold all of it and more, and then takes its place."""

    record: Record


@dataclass(frozen=True, slots=True)
class Link:
    """A request and its response, where the provider kept all that came before under the id `follows`."""

    conversation: Conversation
    follows: str
    success: Json
    file: str
    line: int


Found: TypeAlias = Record | Draft | Link | Piece | Problem
Fold: TypeAlias = Callable[[Iterable[list[Piece]]], Iterator[Conversation | Problem]]
