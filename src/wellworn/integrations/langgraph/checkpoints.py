"""LangGraph's checkpoints and writes, from a thread's rows and into them."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint, CheckpointTuple, PendingWrite
from langgraph.checkpoint.serde.base import SerializerProtocol
from sqlalchemy import delete, insert, select, update

from wellworn.errors import ThreadError
from wellworn.memory.threads.contents import CHANNEL, MESSAGES
from wellworn.memory.threads.pieces import PieceTree, cut
from wellworn.memory.threads.rows import AnyRow, CheckpointPart, Held, parts_of
from wellworn.store.tables import thread_checkpoints, thread_writes

HEADER, METADATA = "checkpoint", "metadata"


def refuse_pickle(encoding: str) -> None:
    if encoding.startswith("pickle"):
        raise ThreadError(
            "Wellworn neither stores nor loads pickles, since loading one can run any code. "
            "Turn pickle_fallback off, and keep to values that LangGraph can serialize."
        )


def config_of(thread: object, namespace: str, key: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": key}}


def find(held: Held, namespace: str, key: str | None) -> AnyRow | None:
    """The checkpoint with that id, or else the one whose id sorts last."""
    column = thread_checkpoints.c
    query = select(thread_checkpoints).where(held.owns(thread_checkpoints), column.namespace == namespace)
    query = query.where(column.key == key) if key else query.order_by(column.key.desc())
    return held.connection.execute(query.limit(1)).first()


def revived(serde: SerializerProtocol, held: Held, parts: Mapping[str, CheckpointPart]) -> dict[str, Any]:
    for part in parts.values():
        refuse_pickle(part.encoding)
    return {name: serde.loads_typed((parts[name].encoding, data)) for name, data in held.load(parts).items()}


def matches(serde: SerializerProtocol, held: Held, row: AnyRow, wanted: Mapping[str, Any]) -> bool:
    metadata = revived(serde, held, {METADATA: parts_of(row)[METADATA]})[METADATA]
    return all(metadata.get(key) == value for key, value in wanted.items())


def checkpoint_tuple(serde: SerializerProtocol, held: Held, row: AnyRow) -> CheckpointTuple:
    values = revived(serde, held, parts_of(row))
    channels = {name.removeprefix(CHANNEL): value for name, value in values.items() if name.startswith(CHANNEL)}
    return CheckpointTuple(
        config_of(held.row.name, row.namespace, row.key),
        cast(Checkpoint, {**values[HEADER], "channel_values": channels}),
        values[METADATA],
        config_of(held.row.name, row.namespace, row.parent_key) if row.parent_key else None,
        _writes(serde, held, row),
    )


def _writes(
    serde: SerializerProtocol, held: Held, row: AnyRow, channels: Collection[str] | None = None
) -> list[PendingWrite]:
    """In the order in which LangGraph applied them. It is made here, since databases collate text differently."""
    column = thread_writes.c
    its = held.owns(thread_writes) & (column.namespace == row.namespace) & (column.key == row.key)
    found = held.connection.execute(select(thread_writes).where(its))
    writes = [write for write in found if channels is None or write.channel in channels]
    writes.sort(key=lambda write: (write.path, write.task, write.position))
    values = revived(
        serde, held, {str(at): CheckpointPart(write.encoding, write.digest) for at, write in enumerate(writes)}
    )
    return [(write.task, write.channel, values[str(at)]) for at, write in enumerate(writes)]


def delta_history(serde: SerializerProtocol, held: Held, row: AnyRow, channels: Sequence[str]) -> dict[str, Any]:
    """For each channel, its value at the nearest ancestor that holds one, and the writes since then."""
    histories: dict[str, Any] = {channel: {"writes": []} for channel in channels}
    open_channels = set(channels)
    while open_channels and row.parent_key and (parent := find(held, row.namespace, row.parent_key)):
        row, parts = parent, parts_of(parent)
        for write in reversed(_writes(serde, held, row, open_channels)):
            histories[write[1]]["writes"].append(write)
        seeds = {channel: parts[CHANNEL + channel] for channel in open_channels if CHANNEL + channel in parts}
        for channel, seed in revived(serde, held, seeds).items():
            histories[channel]["seed"] = seed
            open_channels.remove(channel)
    for history in histories.values():
        history["writes"].reverse()
    return histories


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


class NewCheckpoint:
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
