"""What an agent is offered and how it is refused: from an id to the one thing that it names, and the next menu."""

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Literal, TypeAlias

from wellworn.catalog import changes, model, tree
from wellworn.catalog.model import Project, Target, project_of
from wellworn.catalog.registry import Registry
from wellworn.catalog.tree import LARGEST_FILE, TreeNode
from wellworn.errors import CatalogError
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.routines.model import CallTool, Routine, walk
from wellworn.store.database import Store

BROWSE, READ, EDIT, WRITE, RELEASE = (f"catalog_{verb}" for verb in ("browse", "read", "edit", "write", "release"))
"""The names of the tools. Stored routines call them."""
_TOOLS = (BROWSE, READ, EDIT, WRITE, RELEASE, "catalog_move", "catalog_delete", "catalog_make_folder")

OptionKind: TypeAlias = Literal["project", "folder", "file", "target", "routine"]
MenuAction: TypeAlias = Literal["browse", "read", "edit", "write", "make_folder", "move", "delete", "release", "run"]
RefusalReason: TypeAlias = Literal["unknown", "stale", "ambiguous", "invalid"]

_SNIFFED = 65_536

PAGE = 40
_SEARCHED = 20_000

MenuPlace: TypeAlias = Project | TreeNode | Target | None


def offered(store: Store, agent: str) -> list[Routine]:
    """The live routines, but for those that failed the last check."""
    faults, entries = Registry(store).faults(), Library(store, agent).list()
    return [
        one.routine for one in entries if one.routine and one.state == "live" and fault_key(agent, one) not in faults
    ]


def fixed_ids(routine: Routine) -> Iterator[str]:
    """The ids that the routine's steps spell out."""
    for step in walk(routine.steps):
        if isinstance(step, CallTool) and step.tool in _TOOLS:
            given = (step.arguments.get(key) for key in ("id", "copy_of", "to"))
            yield from (id for id in given if isinstance(id, str) and id and "${" not in id)


def projects_of(routine: Routine) -> set[str]:
    return set(map(project_of, fixed_ids(routine)))


def fault_key(agent: str, entry: Entry) -> str:
    """A routine's place among the faults. No project has such a name, and a new version starts with no fault."""
    return f"routine:{entry.name}:{entry.version}:{agent}"


def signature(routine: Routine) -> str:
    inputs = [
        f"{name} ({one.type}{'' if one.required else ', optional'}){f': {one.description}' if one.description else ''}"
        for name, one in routine.inputs.items()
    ]
    return f"Inputs: {'; '.join(inputs)}" if inputs else "It takes no inputs"


@dataclass(frozen=True, slots=True)
class Option:
    id: str
    kind: OptionKind
    description: str
    actions: tuple[MenuAction, ...]
    version: str | None = None


@dataclass(frozen=True, slots=True)
class Menu:
    options: tuple[Option, ...]
    here: Option | None = None
    next_cursor: str | None = None
    note: str | None = None


class RefusedError(CatalogError):
    """A choice is refused. `menu` holds what can be chosen now."""

    def __init__(self, message: str, reason: RefusalReason, menu: Menu) -> None:
        super().__init__(message, reason, menu)
        self.reason = reason
        self.menu = menu

    def __str__(self) -> str:
        return str(self.args[0])


def _node_option(node: TreeNode, targets: list[str]) -> Option:
    """`targets` are those that would release it."""
    told = [rule.description for rule in node.rules] if node.parts else [node.root.description]
    actions: list[MenuAction] = ["browse"]
    writable = not node.read_only
    if not node.is_folder:
        what, is_text, handled = _look_at(node)
        told.append(what)
        writable &= handled
        if is_text and handled:
            actions += ["read", "edit"] if writable else ["read"]
        if writable and (demands := model.demands(node.rules)):
            told.append(f"Must be {', '.join(demands)}")
    if writable:
        actions += ["write", "make_folder"] if node.is_folder else ["write"]
    if node.parts and not node.read_only:
        actions += ["move", "delete"]
    told.append(f"Released by {', '.join(targets)}" if targets else "")
    return Option(node.id, "folder" if node.is_folder else "file", sentences(*told), tuple(actions))


def sentences(*parts: str) -> str:
    return " ".join(part if part[-1] in ".!?" else f"{part}." for part in map(str.strip, parts) if part)


def _look_at(node: TreeNode) -> tuple[str, bool, bool]:
    """A file in words, whether it is text, and whether it can be read at all."""
    try:
        size, start = node.size(), node.read(_SNIFFED)
    except CatalogError:
        return "Cannot be read", False, False
    try:
        is_text = "\0" not in codecs.getincrementaldecoder("utf-8")().decode(start, final=size <= _SNIFFED)
    except UnicodeDecodeError:
        is_text = False
    found = None if is_text else model.picture(io.BytesIO(start))
    what = "{} image of {}x{} pixels".format(found[0].upper(), *found[1]) if found else "Text" if is_text else "Binary"
    return f"{what}, {size:,} bytes", is_text, size <= LARGEST_FILE


_Entry: TypeAlias = Callable[[], Option]
"""Describing a file takes opening it, so that is left until it is known to be on the page."""


class Menus:
    """The catalog as it is at one moment. Make a new one for each request."""

    def __init__(self, store: Store, agent: str) -> None:
        self._store = store
        self._agent = agent
        self.projects = Registry(store).projects()
        self._noticed: set[str] = set()

    @cached_property
    def faults(self) -> dict[str, str]:
        """What the last check found, and what can be seen to be broken without asking anyone."""
        home = self._store.settings.home
        seen = {id: why for one in self.projects.values() for id, why in tree.examine(one, home).items() if why}
        return Registry(self._store).faults() | seen

    def find(self, id: str) -> MenuPlace:
        """Raises `RefusedError`, with the menu of the nearest place that does exist."""
        if not id:
            return None
        if (project := self.projects.get(project_of(id))) is None:
            raise self._stranger(id)
        name = "/".join(id.split("/")[:2])
        if why := self.faults.get(name):
            raise self.refusal(f"{name} has left the menus: {why}", "stale", project)
        if id == project.id or id in project.targets:
            return project.targets.get(id, project)
        if name not in project.roots:
            raise self._unknown(id, project)
        node = TreeNode(project.roots[name], self._store.settings.home)
        for part in id.split("/")[2:]:
            if (child := node.child(part)) is None:
                raise self._unknown(id, node)
            node = child
        return node

    def file(self, id: str) -> TreeNode:
        place = self.find(id)
        if not isinstance(place, TreeNode) or place.is_folder:
            raise self.refusal(f"{_quoted(id)} is not a file. Pick one from the menu.", "invalid", place)
        return place

    def target(self, id: str) -> Target:
        """A project stands for its target only if it has no other, working or not."""
        place = self.find(id)
        if isinstance(place, Project) and len(place.targets) == 1:
            place = self.find(*place.targets)
        if isinstance(place, Target):
            return place
        project = self.projects.get(project_of(id))
        if isinstance(place, Project) and place.targets:
            message = f"{id} has {len(place.targets)} release targets, and none is the default. Pick one from the menu."
            raise RefusedError(message, "ambiguous", _page(list(self._releases(place)), self._option(place)))
        raise self.refusal(f"{_quoted(id)} is not a release target.", "invalid", project)

    def menu(self, place: MenuPlace, *, find: str = "", cursor: str | None = None) -> Menu:
        here = None if place is None else self._option(place)
        if here and isinstance(place, TreeNode) and not place.is_folder:
            here = replace(here, version=place.version())
        if not find.strip():
            menu = _page(list(self._entries(place)), here, cursor)
            return menu if self.projects else replace(menu, note="A person adds projects with `wellworn catalog add`.")
        words, nodes = find.casefold().split(), list(islice(self._beneath(place), _SEARCHED))
        found = [node for node in nodes if all(word in _label(node) for word in words)]
        menu = _page([partial(self._option, node) for node in found], here, cursor)
        cut = f"Only the nearest {_SEARCHED:,} names were searched. Search again from a folder."
        return replace(menu, note=cut) if len(nodes) == _SEARCHED else menu

    def notice(self, id: str) -> None:
        """Log what was changed by other means in the project of an id."""
        if (project := project_of(id)) not in self._noticed:
            self._noticed.add(project)
            changes.notice(self._store, self.projects[project])

    def pending(self, target: Target) -> changes.Pending:
        self.notice(target.id)
        return changes.pending(self._store, target)

    def stale(self, node: TreeNode) -> RefusedError:
        message = f"{node.id} is not at that version, or no longer. Nothing was written. Look at it again."
        return self.refusal(message, "stale", node)

    def releases(self, node: TreeNode) -> tuple[Option, ...]:
        """The targets that would now release a change to this file."""
        return tuple(entry() for entry in self._releases(self.projects[project_of(node.id)], node))

    def refusal(self, message: str, reason: RefusalReason, place: MenuPlace) -> RefusedError:
        return RefusedError(message, reason, self.menu(place))

    def _entries(self, place: MenuPlace) -> Iterator[_Entry]:
        if place is None:
            yield from (partial(self._option, one) for one in self.projects.values() if self._roots(one))
        elif isinstance(place, Project):
            yield from self._routines(place)
            yield from (partial(self._option, root) for root in self._roots(place))
            yield from self._releases(place)
        elif isinstance(place, Target):
            for change in self.pending(place).latest:
                if change.version == changes.GONE:
                    yield partial(Option, change.file, "file", "Deleted, and not yet seen gone.", ())
                else:
                    yield partial(Option, change.file, "file", "Changed, and not yet seen live.", ("browse",))
        elif place.is_folder:
            yield from (partial(self._option, child) for child in place.children())
        else:
            yield from self._releases(self.projects[project_of(place.id)], place)

    def _option(self, place: Project | TreeNode | Target) -> Option:
        if isinstance(place, Project):
            targets = (f"{one.id}: {one.description}" for one in self._targets(place))
            return Option(place.id, "project", sentences(place.description, *targets), ("browse",))
        if isinstance(place, TreeNode):
            covering = self._targets(self.projects[project_of(place.id)], place)
            return _node_option(place, [target.id for target in covering])
        waiting = [change.file for change in self.pending(place).latest]
        more = f" and {len(waiting) - 5} more" if len(waiting) > 5 else ""
        state = f"To be released: {', '.join(waiting[:5])}{more}" if waiting else "It has nothing to release"
        told = sentences(place.description, f"Covers {', '.join(place.covers)}", state)
        return Option(place.id, "target", told, ("browse", "release") if waiting else ("browse",))

    def _roots(self, project: Project) -> list[TreeNode]:
        return [
            TreeNode(root, self._store.settings.home) for id, root in project.roots.items() if id not in self.faults
        ]

    def _targets(self, project: Project, node: TreeNode | None = None) -> list[Target]:
        sound = [target for id, target in project.targets.items() if id not in self.faults]
        return [target for target in sound if node is None or target.published(node.id) is not None]

    def _releases(self, project: Project, node: TreeNode | None = None) -> Iterator[_Entry]:
        for target in self._targets(project, node):
            if self.pending(target).latest:
                yield partial(self._option, target)

    def _routines(self, project: Project) -> Iterator[_Entry]:
        for routine in offered(self._store, self._agent):
            if routine.name in project.routines or project.id in projects_of(routine):
                yield partial(
                    Option, routine.name, "routine", sentences(routine.description, signature(routine)), ("run",)
                )

    def _beneath(self, place: MenuPlace) -> Iterator[TreeNode]:
        if isinstance(place, TreeNode):
            yield from place.beneath()
        elif not isinstance(place, Target):
            for project in self.projects.values() if place is None else [place]:
                for root in self._roots(project):
                    yield root
                    yield from root.beneath()

    def _unknown(self, id: str, nearest: MenuPlace) -> RefusedError:
        return self.refusal(f"{_quoted(id)} is not in the menu, or no longer. Pick an id from it.", "unknown", nearest)

    def _stranger(self, id: str) -> RefusedError:
        """A bare name is never taken for an id, even if only one thing has it today."""
        places: list[TreeNode | Target] = [target for one in self.projects.values() for target in self._targets(one)]
        places += islice(self._beneath(None), _SEARCHED)
        named = [partial(self._option, place) for place in places if place.id.endswith((f"/{id}", f"@{id}"))]
        if len(named) > 1:
            return RefusedError(f"{_quoted(id)} could mean {len(named)} things. Pick an id.", "ambiguous", _page(named))
        if named:
            return RefusedError(f"{_quoted(id)} is only part of an id. Give all of it.", "unknown", _page(named))
        return self._unknown(id, None)


def _page(entries: Sequence[_Entry], here: Option | None = None, cursor: str | None = None) -> Menu:
    start = offset(cursor)
    more = str(start + PAGE) if len(entries) > start + PAGE else None
    return Menu(tuple(entry() for entry in entries[start : start + PAGE]), here, more)


def offset(cursor: str | None) -> int:
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 10):
        raise CatalogError("That is not a cursor. Give the next_cursor of the page before, or none for the first page.")
    return int(cursor or 0)


def _label(node: TreeNode) -> str:
    return " ".join((*node.parts, *(rule.description for rule in node.rules))).casefold()


def _quoted(id: str) -> str:
    return f'"{id[:300]}"'
