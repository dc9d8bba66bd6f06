"""A thread's rows, as LangGraph's checkpoints and writes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple, PendingWrite
from langgraph.checkpoint.serde.base import SerializerProtocol
from sqlalchemy import select

from wellworn.errors import ThreadError
from wellworn.memory.threads.contents import CHANNEL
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
