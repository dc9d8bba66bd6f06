"""The messages and the state of a checkpoint, in and out."""

import json
from collections.abc import Mapping
from typing import Any, BinaryIO

from wellworn.errors import ThreadError
from wellworn.memory.threads.pieces import LARGEST, PieceTree
from wellworn.memory.threads.records import JSON, Checkpoint, ThreadSnapshot, checked_number, decode
from wellworn.memory.threads.rows import OWN, AnyRow, CheckpointPart, Held, parts_of
from wellworn.messages.model import Json, JsonObject
from wellworn.store.tables import thread_checkpoints

MESSAGES, STATE = "messages", "state"
CHANNEL = "."
"""How the name of a part starts that holds one of LangGraph's channels."""

_WIRING = ("__", "branch:", "join:")  # channels that steer a graph, and are no part of its state


def latest(held: Held) -> AnyRow | None:
    return held.find(thread_checkpoints.c.namespace == "")


def chosen(held: Held, number: int | None) -> AnyRow:
    """The checkpoint with that number, or else the latest."""
    if number is None:
        row = latest(held)
    else:
        row = held.find(thread_checkpoints.c.number == checked_number(number, "A checkpoint"))
    if row is None:
        which = "yet" if number is None else f"{number}. It may have been pruned"
        raise ThreadError(f'The thread "{held.row.name}" has no checkpoint {which}.')
    return row


def described(thread: str, row: Mapping[Any, Any]) -> Checkpoint:
    return Checkpoint(thread, *(row[name] for name in ("number", "parent", "at", "label", "message_count", "key")))


def snapshot(held: Held, row: AnyRow) -> ThreadSnapshot:
    parts = parts_of(row)
    if held.row.kind != OWN:
        channels = {name[1:]: part for name, part in parts.items() if name.startswith(CHANNEL)}
        parts = {name: part for name, part in channels.items() if not name.startswith(_WIRING)}
    values = {name: decode(parts[name].encoding, data) for name, data in held.load(parts).items()}
    values |= {name: "<rebuilt by the graph from its writes>" for name in parts if name not in values}
    messages = values.get(MESSAGES)
    listed = isinstance(messages, list) and all(isinstance(message, dict) for message in messages)
    messages = values.pop(MESSAGES) if listed else []
    state = values.get(STATE, {})
    if held.row.kind != OWN:
        messages, state = [_without_unset(message) for message in messages], values
    return ThreadSnapshot(**vars(described(held.row.name, row._mapping)), messages=messages, state=state)


def _without_unset(message: JsonObject) -> JsonObject:
    """LangChain writes every field of a message, and takes some of the empty ones for extras when it reads them."""
    return {key: value for key, value in message.items() if key == "content" or value not in (None, [], {})}


def require_latest(held: Held, parent: AnyRow | None, after: int | None) -> None:
    """Refuse a write that was made without knowing of the latest checkpoint."""
    number = parent.number if parent else 0
    if after is not None and checked_number(after, "after", least=0) != number:
        raise ThreadError(
            f'The thread "{held.row.name}" is at checkpoint {number}, not {after}, so nothing was saved. '
            "Read it again, or fork it."
        )


def add(
    held: Held,
    parent: AnyRow | None,
    changed: Mapping[str, PieceTree],
    count: int | None,
    label: str | None,
    lifetime: float | None = None,
) -> Checkpoint:
    """Add a checkpoint that is `parent` but for the changed parts. `count` is its number of messages, if new."""
    held.pieces.put(changed.values())
    parts = parts_of(parent) if parent else {}
    parts |= {name: CheckpointPart(JSON, tree.root.hex()) for name, tree in changed.items()}
    if count is None:
        count = parent.message_count if parent else 0
    row = held.add(parts, lifetime, parent=parent.number if parent else None, label=label, message_count=count)
    return described(held.row.name, row)


def stored(held: Held, row: AnyRow | None, name: str, default: bytes) -> bytes:
    """One part of a checkpoint, as it is encoded."""
    part = parts_of(row).get(name) if row else None
    return held.load({name: part})[name] if part else default


def read_checkpoint(file: BinaryIO) -> tuple[list[Json] | None, JsonObject | None]:
    """A list of messages, or an object with `messages`, `state` or both, such as `threads show --json` prints."""
    name = getattr(file, "name", "The input")
    data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise ThreadError(f"{name}: is larger than the limit of {LARGEST:,} bytes.")
    try:
        found = json.loads(data)
    except UnicodeDecodeError:
        raise ThreadError(f"{name}: is not UTF-8. Save it as UTF-8.") from None
    except ValueError as error:
        raise ThreadError(f"{name}: is not valid JSON: {error}.") from None
    except RecursionError:
        raise ThreadError(f"{name}: is nested too deeply.") from None
    if isinstance(found, list):
        return found, None
    messages, state = (found.get("messages"), found.get("state")) if isinstance(found, dict) else (None, None)
    if (messages, state) == (None, None) or not isinstance(messages, list | None) or not isinstance(state, dict | None):
        raise ThreadError(f'{name}: must hold a list of messages, or an object like {{"messages": [], "state": {{}}}}.')
    return messages, state
