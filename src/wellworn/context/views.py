"""A context and its items, and which layers each role sees, in what order and with what share of the budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from wellworn.errors import SettingsError, did_you_mean
from wellworn.memory.facts import JsonRecord
from wellworn.memory.threads.tokens import line
from wellworn.settings import read_toml

_NO_BRACKETS = str.maketrans("[]", "()")

View: TypeAlias = Mapping[str, float]

FILE = "views.toml"
LAYERS = (
    "plan",
    "steps",
    "evidence",
    "thread",
    "messages",
    "sources",
    "facts",
    "conversations",
    "skills",
    "instructions",
    "routines",
)
VIEWS: dict[str, View] = {
    "planner": {
        "plan": 3,
        "steps": 2,
        "thread": 2,
        "sources": 2,
        "facts": 2,
        "skills": 1,
        "routines": 1,
        "conversations": 1,
    },
    "worker": {
        "plan": 3,
        "thread": 3,
        "sources": 2,
        "facts": 2,
        "skills": 1,
        "instructions": 3,
        "routines": 1,
        "conversations": 1,
        "messages": 2,
    },
    # A reviewer judges by the evidence and the systems of record, so it is not given the messages.
    "reviewer": {"plan": 2, "evidence": 4, "steps": 1, "thread": 2, "sources": 2, "facts": 1},
}


class LayerContent(NamedTuple):
    """What a layer has to offer."""

    origin: str
    text: str


def labelled(layer: str, found: LayerContent) -> str:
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


def find_view(view: str | View, home: Path) -> View:
    if not isinstance(view, str):
        return _checked(view, "The view")
    views = all_views(home)
    if view not in views:
        raise SettingsError(f'There is no view "{view}". Use one of {", ".join(views)}, or define it in {home / FILE}.')
    return views[view]


def all_views(home: Path) -> dict[str, View]:
    """The built-in views, with those of the home's views.toml in their place or beside them."""
    file = home / FILE
    tables = read_toml(file)
    return VIEWS | {name: _checked(table, f'{file}: the view "{name}"') for name, table in tables.items()}


def _checked(view: object, which: str) -> View:
    if not isinstance(view, Mapping):
        raise SettingsError(f"{which} must be a table of layers and their shares, such as facts = 2.")
    for layer, share in view.items():
        if layer not in LAYERS:
            advice = did_you_mean(str(layer), LAYERS) or f" The layers are {', '.join(LAYERS)}."
            raise SettingsError(f'{which} names "{layer}", which is no layer.{advice}')
        if isinstance(share, bool) or not isinstance(share, int | float) or not 0 <= share <= 1_000_000:
            raise SettingsError(f'{which} gives "{layer}" the share {share!r:.40}. Give a number from 0 to a million.')
    if not any(view.values()):
        raise SettingsError(f"{which} must give at least one layer a share.")
    return {layer: share for layer, share in view.items() if share}
