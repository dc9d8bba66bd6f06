"""Reading and changing files."""

from collections.abc import Callable
from dataclasses import dataclass

from wellworn.catalog import changes, constraints
from wellworn.catalog.guide import Guide, offset
from wellworn.catalog.menus import Option
from wellworn.catalog.offers import EDIT, WRITE
from wellworn.catalog.tree import LARGEST_FILE, Node, version_of
from wellworn.messages.model import JsonObject
from wellworn.store import audit
from wellworn.store.database import Store

PAGE = 8_000
_RECORDED = 2_000
"""The longest text of an edit that history keeps."""
_AROUND = 200


@dataclass(frozen=True, slots=True)
class Passage:
    id: str
    version: str
    text: str
    next_cursor: str | None = None


@dataclass(frozen=True, slots=True)
class Written:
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
        self._guide = Guide(store, agent)

    def read(self, id: str, cursor: str | None, after: str, before: str) -> Passage:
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
        return Passage(id, version_of(data), text[start : start + PAGE], more)

    def edit(self, id: str, version: str, old: str, new: str) -> Written:
        node = self._guide.file(id)

        def replaced(data: bytes) -> tuple[bytes, JsonObject]:
            text = self._text(node, data)
            start = self._only_place(node, text, old, "old")
            head, tail = text[:start], text[start + len(old) :]
            # The rest of its lines, by which the same place can be found when other words stand in it.
            lead, trail = head[-_AROUND:].rpartition("\n")[2], "".join(tail[:_AROUND].partition("\n")[:2])
            call: JsonObject = {"tool": EDIT, "arguments": {"old": old, "new": new}, "seen": lead + old + trail}
            kept = call if len(old) + len(new) <= _RECORDED else {"tool": EDIT, "arguments": {}}
            return self._encoded(node, head + new + tail), kept

        return self._change(node, version, replaced)

    def write(self, id: str, content: bytes | str | None, version: str | None, copy_of: str, name: str) -> Written:
        place = self._guide.find(id)
        if not isinstance(place, Node) or place.is_folder != bool(name):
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
        node: Node,
        version: str | None,
        make: Callable[[bytes], tuple[bytes, JsonObject]],
        into: Node | None = None,
    ) -> Written:
        """`into` is the folder, if the file is new."""
        place = into or node
        if node.read_only:
            raise self._guide.refusal(f"{node.id} is read-only.", "invalid", place)
        before = b"" if into else self._as_read(node, version)
        data, call = make(before)
        too_large = f"must be at most {LARGEST_FILE:,} bytes" if len(data) > LARGEST_FILE else None
        if breach := too_large or constraints.breach(data, node.rules):
            raise self._guide.refusal(f"{node.id} {breach}. Nothing was written.", "invalid", place)
        old, new = None if into else version, version_of(data)
        if old != new and not self._commit(node, old, data, call):
            raise self._guide.stale(node)
        return Written(node.id, new, self._guide.releases(node))

    def _commit(self, node: Node, old: str | None, data: bytes, call: JsonObject) -> bool:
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

    def _as_read(self, node: Node, version: str | None) -> bytes:
        if not version:
            raise self._guide.refusal(f"Give the version of {node.id} that is to be replaced.", "invalid", node)
        data = node.read()
        if version_of(data) != version:
            raise self._guide.stale(node)
        return data

    def _text(self, node: Node, data: bytes) -> str:
        if (text := constraints.as_text(data)) is None:
            raise self._guide.refusal(f"{node.id} is not UTF-8 text. It can only be written whole.", "invalid", node)
        return text

    def _encoded(self, node: Node, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise self._guide.refusal("The text holds half of a character.", "invalid", node) from None

    def _only_place(self, node: Node, text: str, part: str, argument: str) -> int:
        start = text.find(part)
        if start < 0:
            ends = " Its lines end in \\r\\n." if "\r\n" in text and "\n" in part and "\r" not in part else ""
            message = f'The text of "{argument}" is not in {node.id}. It must match exactly.{ends}'
            raise self._guide.refusal(message, "invalid", node)
        if text.find(part, start + 1) >= 0:
            message = f'The text of "{argument}" stands in several places in {node.id}. Give more of what is around it.'
            raise self._guide.refusal(message, "ambiguous", node)
        return start
