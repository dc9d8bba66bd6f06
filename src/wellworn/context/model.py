"""A context and its items."""

from dataclasses import dataclass
from typing import NamedTuple

from wellworn.memory.threads.records import JsonRecord
from wellworn.memory.threads.tokens import line

_NO_BRACKETS = str.maketrans("[]", "()")


class Found(NamedTuple):
    """What a layer has to offer."""

    origin: str
    text: str


def labelled(layer: str, found: Found) -> str:
    """Only a label starts at the margin, so no text can pass itself off as another layer's."""
    label = f"[{layer}: {line(found.origin, 200).translate(_NO_BRACKETS)}]"
    return f"{label} " + "\n  ".join(found.text.strip().splitlines())


@dataclass(frozen=True)
class Item(JsonRecord):
    layer: str
    origin: str
    """Where in its layer it comes from, such as a source's citation or a fact's id."""
    text: str
    tokens: int
    """With its label."""


@dataclass(frozen=True)
class Omitted(JsonRecord):
    """An item that the budget had no room for."""

    layer: str
    origin: str
    tokens: int


@dataclass(frozen=True)
class Context(JsonRecord):
    text: str
    """The items with their labels, for a prompt. `str()` gives the same."""
    items: tuple[Item, ...]
    omitted: tuple[Omitted, ...]
    tokens: int
    budget: int
    view: str
    problems: tuple[str, ...]
    """Why something could not be drawn on, such as a source that is down."""

    def __str__(self) -> str:
        return self.text
