"""Moving and deleting files, and making folders."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from wellworn.catalog import changes
from wellworn.catalog.changes import GONE
from wellworn.catalog.guide import Guide
from wellworn.catalog.menus import Option
from wellworn.catalog.model import project_of
from wellworn.catalog.tree import Node
from wellworn.store import audit
from wellworn.store.database import Store


@dataclass(frozen=True, slots=True)
class Arranged:
    id: str
    """Of what was moved, in its new place; of what was deleted; or of the new folder."""
    targets: tuple[Option, ...]
    """Those that can release the change now. Until one has, it is not live."""


class Arranger:
    def __init__(self, store: Store, agent: str, actor: str) -> None:
        self._store = store
        self._agent = agent
        self._actor = actor
        self._guide = Guide(store, agent)

    def make_folder(self, id: str, name: str) -> Arranged:
        folder = self._free_place(self._folder(id), name, is_folder=True)
        self._commit("catalog.make_folder", folder, None, [], folder.make)
        return Arranged(folder.id, ())

    def delete(self, id: str, version: str | None) -> Arranged:
        node = self._movable(id, version)
        if node.is_folder and node.children():
            raise self._guide.refusal(f"{node.id} is not empty. Delete or move what it holds first.", "invalid", node)
        gone = [] if node.is_folder else [(node.id, version, GONE)]
        self._commit("catalog.delete", node, version, gone, node.remove)
        return Arranged(node.id, self._guide.releases(node))

    def move(self, id: str, version: str | None, to: str, name: str) -> Arranged:
        node = self._movable(id, version)
        folder = self._folder(to or id.rpartition("/")[0])
        if f"{folder.id}/".startswith(f"{node.id}/"):
            raise self._guide.refusal(f"{node.id} cannot be moved into itself.", "invalid", node)
        there = self._free_place(folder, name or node.parts[-1], is_folder=node.is_folder)
        inside = list(node.beneath())
        if len(inside) != sum(len(folders) + len(files) for _, folders, files in os.walk(node.path)):
            raise self._guide.refusal(f"{node.id} holds something hidden, so it cannot be moved.", "invalid", node)
        moves: list[tuple[str, str | None, str]] = []
        for one in (node, *inside):
            moved = Node(there.root, there.home, there.parts + one.parts[len(node.parts) :], one.is_folder)
            fault = "is read-only" if moved.read_only else "would be hidden" if moved.hidden else moved.breach_by(one)
            if one.read_only or fault:
                cause = f"{one.id} is read-only" if one.read_only else f"{moved.id} {fault}"
                raise self._guide.refusal(f"{cause}. Nothing was moved.", "invalid", node)
            if not one.is_folder:
                moves += [(one.id, content := one.version(), GONE), (moved.id, None, content)]
        self._guide.notice(there.id)
        self._commit("catalog.move", node, version, moves, lambda: node.move(there), to=there.id)
        return Arranged(there.id, tuple(dict.fromkeys(self._guide.releases(there) + self._guide.releases(node))))

    def _movable(self, id: str, version: str | None) -> Node:
        node = self._guide.find(id)
        if not isinstance(node, Node) or not node.parts:
            raise self._guide.refusal("Give the id of a file or folder inside a root.", "invalid", node)
        if node.read_only:
            raise self._guide.refusal(f"{node.id} is read-only.", "invalid", node)
        for target in self._guide.projects[project_of(id)].targets.values():
            if any(f"{cover}/".startswith(f"{node.id}/") for cover in target.covers):
                raise self._guide.refusal(f"{target.id} needs {node.id} where it is.", "invalid", node)
        if not node.is_folder and not version:
            raise self._guide.refusal(f"Give the version of {node.id} that you last saw.", "invalid", node)
        return node

    def _folder(self, id: str) -> Node:
        folder = self._guide.find(id)
        if not isinstance(folder, Node) or not folder.is_folder:
            raise self._guide.refusal("Give the id of a folder.", "invalid", folder)
        return folder

    def _free_place(self, folder: Node, name: str, *, is_folder: bool) -> Node:
        if taken := folder.child(name):
            raise self._guide.refusal(f"{taken.id} exists.", "invalid", taken)
        node = folder.newcomer(name, is_folder=is_folder)
        if node.read_only:
            raise self._guide.refusal(f"{node.id} is read-only.", "invalid", folder)
        return node

    def _commit(
        self,
        action: str,
        node: Node,
        version: str | None,
        files: list[tuple[str, str | None, str]],
        do: Callable[[], None],
        **detail: str,
    ) -> None:
        """`files` are the ids that change, each with its version before and after."""
        self._guide.notice(node.id)
        with self._store.write() as connection:
            if node.is_folder or node.version() == version:
                for id, old, new in files:
                    changes.record(connection, self._store.workspace, id, old, new)
                event = audit.Event(self._actor, action, node.id, self._agent, detail)
                audit.record(connection, self._store.workspace, event)
                return do()
        raise self._guide.stale(node)
