"""The trail: one line for each model call, served or forwarded. It quotes no conversation."""

from collections.abc import Sequence
from dataclasses import fields

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select

from wellworn.recording import stored_responses
from wellworn.recording.entries import Line
from wellworn.recording.fixes import LATEST, Fix, fix_for
from wellworn.store import counters
from wellworn.store.database import Store
from wellworn.store.tables import trail

__all__ = ["DROPPED_COUNTER", "SAMPLE", "Line", "append", "conversations_of", "fixes", "read", "sample"]

DROPPED_COUNTER = "dropped"
"""Calls that are missing from the trail and the history."""
SAMPLE = 10_000


_FIELDS = [field.name for field in fields(Line)]
_OF_SCOPE = select(trail.c.conversation).where(
    trail.c.workspace == bindparam("space"), trail.c.scope == bindparam("block"), trail.c.agent == bindparam("name")
)


def append(connection: Connection, workspace: str, lines: Sequence[Line]) -> None:
    if lines:
        numbers = counters.take(connection, workspace, "trail", len(lines))
        rows = [
            {name: getattr(line, name) for name in _FIELDS} | {"workspace": workspace, "number": number}
            for number, line in zip(numbers, lines, strict=True)
        ]
        connection.execute(insert(trail), rows)
        # The counter's lock keeps other writers out of this too.
        stored_responses.take_in(connection, workspace, ((line.agent, line.reason) for line in lines))


def conversations_of(connection: Connection, workspace: str, agent: str, scope: str) -> set[int]:
    """Those that an agent's calls in one `wellworn.conversation` block went to."""
    found = connection.scalars(_OF_SCOPE, {"space": workspace, "name": agent, "block": scope})
    return set(filter(None, found))


def read(store: Store, agent: str | None, most: int, after: int | None = None) -> list[tuple[int, Line]]:
    """The first lines after a number, or else the last lines of all, oldest first and each with its number."""
    whose = [] if agent is None else [trail.c.agent == agent]
    if after is None:
        return _lines(store, whose, trail.c.number.desc(), most)
    return _lines(store, [*whose, trail.c.number > after], trail.c.number, most)


def sample(store: Store, agent: str, model: str | None, *conditions: ColumnElement[bool]) -> list[Line]:
    """An agent's latest calls to a model: enough to tell how they are billed."""
    theirs = [trail.c.agent == agent, trail.c.model == model, *conditions]
    return [line for _, line in _lines(store, theirs, trail.c.number.desc(), SAMPLE)]


def _lines(
    store: Store, conditions: Sequence[ColumnElement[bool]], order: ColumnElement[int], most: int
) -> list[tuple[int, Line]]:
    column = trail.c
    query = select(column.number, *(column[name] for name in _FIELDS)).where(column.workspace == store.workspace)
    with store.read() as connection:
        rows = connection.execute(query.where(*conditions).order_by(order).limit(most)).all()
    return [(row[0], Line(**dict(zip(_FIELDS, row[1:], strict=True)))) for row in sorted(rows, key=lambda row: row[0])]


def fixes(store: Store, agent: str | None = None) -> list[Fix]:
    """For each agent, the reason that keeps most of its latest calls from being served, if the user can remove it."""
    column = trail.c
    query = select(column.agent, column.reason).where(column.workspace == store.workspace)
    if agent is not None:
        query = query.where(column.agent == agent)
    reasons: dict[str, list[str]] = {}
    with store.read() as connection:
        for name, reason in connection.execute(query.order_by(column.number.desc()).limit(100 * LATEST)):
            reasons.setdefault(name, []).append(reason)
    found = (fix_for(name, newest_first[:LATEST][::-1]) for name, newest_first in sorted(reasons.items()))
    return list(filter(None, found))
