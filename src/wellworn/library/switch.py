"""The one switch that stops all serving, for every agent and every process on a store."""

from sqlalchemy import Connection

from wellworn.library.rows import REVISION_COUNTER
from wellworn.settings import local_user
from wellworn.store import audit, counters, notes
from wellworn.store.database import Store

_NOTE = "serving"


def is_on(connection: Connection, workspace: str) -> bool:
    return notes.read(connection, workspace, _NOTE) != "off"


def turn(store: Store, on: bool, *, by: str | None = None, reason: str = "") -> None:
    word = "on" if on else "off"
    with store.write() as connection:
        notes.write(connection, store.workspace, _NOTE, word)
        counters.take(connection, store.workspace, REVISION_COUNTER)
        event = audit.Event(by or local_user(), f"serving.{word}", "serving", detail={"reason": reason})
        audit.record(connection, store.workspace, event)
