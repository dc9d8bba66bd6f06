"""Served turns that a later request may name by their id alone, as `previous_response_id` does."""

import json
from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select, update

from wellworn.messages.model import JsonObject
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import kept_turns

_column = kept_turns.c


def keep_turn(store: Store, id: str, data: JsonObject) -> None:
    with store.write() as connection:
        connection.execute(delete(kept_turns).where(_column.workspace == store.workspace, _column.id == id))
        connection.execute(insert(kept_turns).values(workspace=store.workspace, id=id, data=json.dumps(data), at=now()))


def kept_turn(store: Store, id: str) -> JsonObject | None:
    with store.read() as connection:
        data = connection.scalar(select(_column.data).where(_column.workspace == store.workspace, _column.id == id))
    return None if data is None else dict(json.loads(data))


def kept_among(connection: Connection, workspace: str, ids: Collection[str]) -> set[str]:
    query = select(_column.id).where(_column.workspace == workspace, _column.id.in_(ids))
    return set(connection.scalars(query)) if ids else set()


def attribute(
    connection: Connection, workspace: str, ids: Collection[str], user: str | None, number: int | None
) -> None:
    """Say whose these turns are, so that they are erased with the rest."""
    change = update(kept_turns).where(_column.workspace == workspace, _column.id.in_(ids))
    connection.execute(change.values(user_group=user, conversation=number))
