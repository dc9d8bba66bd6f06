"""What an agent is offered, and how it is refused."""

import codecs
import io
from dataclasses import dataclass
from typing import Literal, TypeAlias

from wellworn.catalog import constraints
from wellworn.catalog.tree import LARGEST_FILE, Node
from wellworn.errors import CatalogError

Kind: TypeAlias = Literal["project", "folder", "file", "target", "routine"]
Action: TypeAlias = Literal["browse", "read", "edit", "write", "make_folder", "move", "delete", "release", "run"]
Reason: TypeAlias = Literal["unknown", "stale", "ambiguous", "invalid"]

_SNIFFED = 65_536


@dataclass(frozen=True, slots=True)
class Option:
    id: str
    kind: Kind
    description: str
    actions: tuple[Action, ...]
    version: str | None = None


@dataclass(frozen=True, slots=True)
class Menu:
    options: tuple[Option, ...]
    here: Option | None = None
    next_cursor: str | None = None
    note: str | None = None


class RefusedError(CatalogError):
    """A choice is refused. `menu` holds what can be chosen now."""

    def __init__(self, message: str, reason: Reason, menu: Menu) -> None:
        super().__init__(message, reason, menu)
        self.reason = reason
        self.menu = menu

    def __str__(self) -> str:
        return str(self.args[0])


def node_option(node: Node, targets: list[str]) -> Option:
    """`targets` are those that would release it."""
    told = [rule.description for rule in node.rules] if node.parts else [node.root.description]
    actions: list[Action] = ["browse"]
    writable = not node.read_only
    if not node.is_folder:
        what, is_text, handled = _look_at(node)
        told.append(what)
        writable &= handled
        if is_text and handled:
            actions += ["read", "edit"] if writable else ["read"]
        if writable and (demands := constraints.demands(node.rules)):
            told.append(f"Must be {', '.join(demands)}")
    if writable:
        actions += ["write", "make_folder"] if node.is_folder else ["write"]
    if node.parts and not node.read_only:
        actions += ["move", "delete"]
    told.append(f"Released by {', '.join(targets)}" if targets else "")
    return Option(node.id, "folder" if node.is_folder else "file", sentences(*told), tuple(actions))


def sentences(*parts: str) -> str:
    return " ".join(part if part[-1] in ".!?" else f"{part}." for part in map(str.strip, parts) if part)


def _look_at(node: Node) -> tuple[str, bool, bool]:
    """A file in words, whether it is text, and whether it can be read at all."""
    try:
        size, start = node.size(), node.read(_SNIFFED)
    except CatalogError:
        return "Cannot be read", False, False
    try:
        is_text = "\0" not in codecs.getincrementaldecoder("utf-8")().decode(start, final=size <= _SNIFFED)
    except UnicodeDecodeError:
        is_text = False
    found = None if is_text else constraints.picture(io.BytesIO(start))
    what = "{} image of {}x{} pixels".format(found[0].upper(), *found[1]) if found else "Text" if is_text else "Binary"
    return f"{what}, {size:,} bytes", is_text, size <= LARGEST_FILE
