"""Reading, changing, moving and deleting files, and making folders."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from wellworn.catalog import changes, model
from wellworn.catalog.changes import GONE
from wellworn.catalog.menus import EDIT, WRITE, Menus, Option, offset
from wellworn.catalog.model import project_of
from wellworn.catalog.tree import LARGEST_FILE, TreeNode, version_of
from wellworn.messages.model import JsonObject
from wellworn.store import audit
from wellworn.store.database import Store

PAGE = 8_000
_RECORDED = 2_000
"""The longest text of an edit that history keeps."""
_AROUND = 200


@dataclass(frozen=True, slots=True)
class Excerpt:
    id: str
    version: str
    text: str
    next_cursor: str | None = None


@dataclass(frozen=True, slots=True)
class EditResult:
    id: str
    version: str
    targets: tuple[Option, ...]
    """Those that can release the file now. Until one has, the change is not live."""


class Editor:
    def __init__(self, store: Store, agent: str, actor: str, guided: bool) -> None:
        self._store = store
        self._agent = agent
        self._actor = actor
        self._guided = guided
        self._guide = Menus(store, agent)

    def read(self, id: str, cursor: str | None, after: str, before: str) -> Excerpt:
        node = self._guide.file(id)
        data = node.read()
        text = self._text(node, data)
        if after:
            text = text[self._only_place(node, text, after, "after") + len(after) :]
        if before:
            if before not in text:
                raise self._guide.refusal(f'The text of "before" does not follow in {id}.', "invalid", node)
            text = text[: text.index(before)]
        start = offset(cursor)
        more = str(start + PAGE) if len(text) > start + PAGE else None
        return Excerpt(id, version_of(data), text[start : start + PAGE], more)

    def edit(self, id: str, version: str, old: str, new: str) -> EditResult:
        node = self._guide.file(id)

        def replaced(data: bytes) -> tuple[bytes, JsonObject]:
            text = self._text(node, data)
            start = self._only_place(node, text, old, "old")
            head, tail = text[:start], text[start + len(old) :]
            # The rest of its lines, by which the same place can be found when other words stand in it.
            lead, trail = head[-_AROUND:].rpartition("\n")[2], "".join(tail[:_AROUND].partition("\n")[:2])
            seen, extent = (lead + old + trail, "lines") if len(lead) < _AROUND > len(trail) else (old, "scrap")
            if start <= _RECORDED:  # where a new line goes may depend on all that is above it
                seen = (
                    head + old + (tail if len(tail) <= _AROUND else tail[: tail.rfind("\n", 0, _AROUND) + 1] or trail)
                )
                extent = "whole" if seen == text else "top"
            call: JsonObject = {"tool": EDIT, "arguments": {"old": old, "new": new}, "seen": seen, "extent": extent}
            kept = call if len(old) + len(new) <= _RECORDED else {"tool": EDIT, "arguments": {}}
            return self._encoded(node, head + new + tail), kept

        return self._change(node, version, replaced)

    def write(self, id: str, content: bytes | str | None, version: str | None, copy_of: str, name: str) -> EditResult:
        place = self._guide.find(id)
        if not isinstance(place, TreeNode) or place.is_folder != bool(name):
            advice = "To replace a file, give its id and version. To add one, give a folder's id and a name."
            raise self._guide.refusal(advice, "invalid", place)
        if (content is None) == (not copy_of):
            raise self._guide.refusal("Give the content, or a file to copy, and only one of them.", "invalid", place)
        if name and (taken := place.child(name)):
            raise self._guide.refusal(f"{taken.id} exists. To replace it, give its id and version.", "invalid", taken)
        node = place.newcomer(name) if name else place
        arguments = {"name": name} if name else {}
        if content is None:
            data, arguments["copy_of"] = self._guide.file(copy_of).read(), copy_of
        else:
            data = content if isinstance(content, bytes) else self._encoded(place, content)
            # History says which content it was, and holds no copy.
            arguments["base64" if isinstance(content, bytes) else "text"] = f"(the content of {version_of(data)})"
        return self._change(
            node, version, lambda _: (data, {"tool": WRITE, "arguments": arguments}), place if name else None
        )

    def _change(
        self,
        node: TreeNode,
        version: str | None,
        make: Callable[[bytes], tuple[bytes, JsonObject]],
        into: TreeNode | None = None,
    ) -> EditResult:
        """`into` is the folder, if the file is new."""
        place = into or node
        if node.read_only:
            raise self._guide.refusal(f"{node.id} is read-only.", "invalid", place)
        before = b"" if into else self._as_read(node, version)
        data, call = make(before)
        too_large = f"must be at most {LARGEST_FILE:,} bytes" if len(data) > LARGEST_FILE else None
        if breach := too_large or model.breach(data, node.rules):
            raise self._guide.refusal(f"{node.id} {breach}. Nothing was written.", "invalid", place)
        old, new = None if into else version, version_of(data)
        if old != new and not self._commit(node, old, data, call):
            raise self._guide.stale(node)
        return EditResult(node.id, new, self._guide.releases(node))

    def _commit(self, node: TreeNode, old: str | None, data: bytes, call: JsonObject) -> bool:
        """The store's one writer at a time is what lets only one of two changes to the same version through."""
        workspace, new = self._store.workspace, version_of(data)
        self._guide.notice(node.id)
        with self._store.write() as connection:
            if old is not None and version_of(node.read()) != old:
                return False
            changes.record(connection, workspace, node.id, old, new, call if self._guided else None)
            event = audit.Event(self._actor, "catalog.change", node.id, self._agent, {"from": old, "to": new})
            audit.record(connection, workspace, event)
            node.write(data, new=old is None)
        return True

    def _as_read(self, node: TreeNode, version: str | None) -> bytes:
        if not version:
            raise self._guide.refusal(f"Give the version of {node.id} that is to be replaced.", "invalid", node)
        data = node.read()
        if version_of(data) != version:
            raise self._guide.stale(node)
        return data

    def _text(self, node: TreeNode, data: bytes) -> str:
        if (text := model.as_text(data)) is None:
            raise self._guide.refusal(f"{node.id} is not UTF-8 text. It can only be written whole.", "invalid", node)
        return text

    def _encoded(self, node: TreeNode, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise self._guide.refusal("The text holds half of a character.", "invalid", node) from None

    def _only_place(self, node: TreeNode, text: str, part: str, argument: str) -> int:
        start = text.find(part)
        if start < 0:
            ends = " Its lines end in \\r\\n." if "\r\n" in text and "\n" in part and "\r" not in part else ""
            message = f'The text of "{argument}" is not in {node.id}. It must match exactly.{ends}'
            raise self._guide.refusal(message, "invalid", node)
        if text.find(part, start + 1) >= 0:
            message = f'The text of "{argument}" stands in several places in {node.id}. Give more of what is around it.'
            raise self._guide.refusal(message, "ambiguous", node)
        return start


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
        self._guide = Menus(store, agent)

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
            moved = TreeNode(there.root, there.home, there.parts + one.parts[len(node.parts) :], one.is_folder)
            fault = "is read-only" if moved.read_only else "would be hidden" if moved.hidden else moved.breach_by(one)
            if one.read_only or fault:
                cause = f"{one.id} is read-only" if one.read_only else f"{moved.id} {fault}"
                raise self._guide.refusal(f"{cause}. Nothing was moved.", "invalid", node)
            if not one.is_folder:
                moves += [(one.id, content := one.version(), GONE), (moved.id, None, content)]
        self._guide.notice(there.id)
        self._commit("catalog.move", node, version, moves, lambda: node.move(there), to=there.id)
        return Arranged(there.id, tuple(dict.fromkeys(self._guide.releases(there) + self._guide.releases(node))))

    def _movable(self, id: str, version: str | None) -> TreeNode:
        node = self._guide.find(id)
        if not isinstance(node, TreeNode) or not node.parts:
            raise self._guide.refusal("Give the id of a file or folder inside a root.", "invalid", node)
        if node.read_only:
            raise self._guide.refusal(f"{node.id} is read-only.", "invalid", node)
        for target in self._guide.projects[project_of(id)].targets.values():
            if any(f"{cover}/".startswith(f"{node.id}/") for cover in target.covers):
                raise self._guide.refusal(f"{target.id} needs {node.id} where it is.", "invalid", node)
        if not node.is_folder and not version:
            raise self._guide.refusal(f"Give the version of {node.id} that you last saw.", "invalid", node)
        return node

    def _folder(self, id: str) -> TreeNode:
        folder = self._guide.find(id)
        if not isinstance(folder, TreeNode) or not folder.is_folder:
            raise self._guide.refusal("Give the id of a folder.", "invalid", folder)
        return folder

    def _free_place(self, folder: TreeNode, name: str, *, is_folder: bool) -> TreeNode:
        if taken := folder.child(name):
            raise self._guide.refusal(f"{taken.id} exists.", "invalid", taken)
        node = folder.newcomer(name, is_folder=is_folder)
        if node.read_only:
            raise self._guide.refusal(f"{node.id} is read-only.", "invalid", folder)
        return node

    def _commit(
        self,
        action: str,
        node: TreeNode,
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
