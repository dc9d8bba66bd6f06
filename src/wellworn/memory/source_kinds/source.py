"""A source as it is stored, and a question to it."""

from dataclasses import dataclass
from typing import Literal

from wellworn.memory.facts import Value

SECONDS = 10.0
"""How long a query or a function may take."""
MOST_PASSAGES = 50
LONGEST_PASSAGE = 2000


@dataclass(frozen=True, slots=True)
class Source(Value):
    name: str
    kind: Literal["folder", "sql", "function"]
    target: str | None
    """The folder, the database's URL, or where the function is. None for a function that was given as itself."""
    query: str | None
    owns: tuple[str, ...]
    description: str


@dataclass(frozen=True, slots=True)
class Question:
    query: str
    user: str | None = None
    key: str | None = None
