"""LangGraph's checkpoints and writes, into a thread's rows."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol
from sqlalchemy import delete, insert, select, update

from wellworn.errors import ThreadError
from wellworn.integrations.langgraph.reading import HEADER, METADATA, find, refuse_pickle, revived
from wellworn.memory.threads.contents import CHANNEL, MESSAGES
from wellworn.memory.threads.pieces import PieceTree, cut
from wellworn.memory.threads.rows import AnyRow, CheckpointPart, Held, parts_of
from wellworn.store.tables import thread_checkpoints, thread_writes


class Encoded(NamedTuple):
    encoding: str
    tree: PieceTree

    def part(self, version: str | int | float | None = None) -> CheckpointPart:
        return CheckpointPart(self.encoding, self.tree.root.hex(), version)


def encoded(serde: SerializerProtocol, value: object) -> Encoded:
    encoding, data = serde.dumps_typed(value)
    refuse_pickle(encoding)
    return Encoded(encoding, cut(data))


def _is_transcript(value: object) -> bool:
    return type(value).__name__ in ("_TranscriptWrite", "_TranscriptRef")  # older releases have neither class


class Draft:
    """A checkpoint on its way in. What has changed is encoded at once, before the write lock is taken."""

    def __init__(
        self, serde: SerializerProtocol, checkpoint: Checkpoint, metadata: Mapping[str, Any], changed: ChannelVersions
    ) -> None:
        self._serde, self._checkpoint, self._metadata, self._changed = serde, checkpoint, metadata, changed
        self._values = dict(checkpoint["channel_values"])
        header = {key: value for key, value in checkpoint.items() if key != "channel_values"}
        self._encoded = {HEADER: encoded(serde, header), METADATA: encoded(serde, metadata)}
        for name, value in self._values.items():
            if name in changed and not _is_transcript(value):
                self._encoded[CHANNEL + name] = encoded(serde, value)

    def save(self, held: Held, namespace: str, parent_key: str | None, lifetime: float | None) -> None:
        parent = find(held, namespace, parent_key) if parent_key else None
        parts = self._parts(held, parent)
        held.pieces.put([one.tree for one in self._encoded.values()])
        messages, run = self._values.get(MESSAGES), self._metadata.get("run_id")
        columns = {
            "parent": parent.number if parent else None,
            "parent_key": parent_key,
            "label": f"{namespace} {self._metadata.get('source', '')} step {self._metadata.get('step', 0)}".strip(),
            "message_count": len(messages) if isinstance(messages, list) else getattr(messages, "head", 0),
            "run": None if run is None else str(run),
        }
        if again := find(held, namespace, self._checkpoint["id"]):
            itself = held.owns(thread_checkpoints) & (thread_checkpoints.c.number == again.number)
            held.connection.execute(update(thread_checkpoints).where(itself), {**columns, "parts": json.dumps(parts)})
        else:
            held.add(parts, lifetime, namespace=namespace, key=self._checkpoint["id"], **columns)

    def _parts(self, held: Held, parent: AnyRow | None) -> dict[str, CheckpointPart]:
        before, versions = parts_of(parent) if parent else {}, self._checkpoint["channel_versions"]
        deltas = self._metadata.get("counters_since_delta_snapshot") or {}
        parts = {name: self._encoded[name].part() for name in (HEADER, METADATA)}
        for channel in {**versions, **self._values}:
            name, version = CHANNEL + channel, versions.get(channel)
            old = before.get(name)
            if old and old.digest and version is not None and old.version == version and channel not in self._changed:
                parts[name] = old
            elif channel in self._values:
                if name not in self._encoded:
                    self._encoded[name] = encoded(self._serde, self._whole(held, self._values[channel], old))
                parts[name] = self._encoded[name].part(version)
            elif channel in deltas or (old and not old.digest):
                parts[name] = CheckpointPart("delta", None, version)
        return parts

    def _whole(self, held: Held, value: Any, old: CheckpointPart | None) -> object:
        """A `TranscriptChannel` hands over only its new messages. It takes a plain list back, which pieces share."""
        if not _is_transcript(value):
            return value
        base = getattr(value, "base", value.head)
        earlier = revived(self._serde, held, {"": old}).get("", []) if old and base else []
        if len(earlier) < base:
            raise ThreadError(f'The checkpoint that this one follows is gone from the thread "{held.row.name}".')
        return [*earlier[:base], *(entry.value for entry in getattr(value, "entries", ()))]


def save_writes(
    held: Held, namespace: str, key: str, task: str, path: str, writes: Sequence[tuple[str, Encoded]]
) -> None:
    """A task's first word on each of its writes stands. Errors, interrupts and resumes are replaced."""
    column, connection = thread_writes.c, held.connection
    its = held.owns(thread_writes) & (column.namespace == namespace) & (column.key == key) & (column.task == task)
    stored = set(connection.scalars(select(column.position).where(its)))
    placed = {WRITES_IDX_MAP.get(write[0], position): write for position, write in enumerate(writes)}
    new = {position: write for position, write in placed.items() if position < 0 or position not in stored}
    if replaced := stored & new.keys():
        connection.execute(delete(thread_writes).where(its, column.position.in_(replaced)))
    if new:
        held.pieces.put([value.tree for _, value in new.values()])
        same = {**held.key, "namespace": namespace, "key": key, "task": task, "path": path}
        rows = [
            {**same, "position": position, "channel": channel, "encoding": encoding, "digest": tree.root.hex()}
            for position, (channel, (encoding, tree)) in new.items()
        ]
        connection.execute(insert(thread_writes), rows)
