"""The trail: one line for each model call, served or forwarded. It quotes no conversation."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select

from wellworn.library.rows import REVISION_COUNTER
from wellworn.recording.entries import TrailLine
from wellworn.recording.fixes import LATEST, MAY_NAME_STORED, NAMES_STORED, Fix, fix_for
from wellworn.store import counters, notes
from wellworn.store.database import Store
from wellworn.store.tables import trail

__all__ = ["DROPPED_COUNTER", "SAMPLE", "TrailLine", "append", "conversations_of", "fixes", "read", "sample"]

DROPPED_COUNTER = "dropped"
"""Calls that are missing from the trail and the history."""
SAMPLE = 10_000


_FIELDS = [field.name for field in fields(TrailLine)]
_OF_SCOPE = select(trail.c.conversation).where(
    trail.c.workspace == bindparam("space"), trail.c.scope == bindparam("block"), trail.c.agent == bindparam("name")
)

ENOUGH = 20
"""Calls with their whole input, after which an agent that has named no response is taken to name none."""

_NOTE = "stored responses"
_NAMED = -1


def append(connection: Connection, workspace: str, lines: Sequence[TrailLine]) -> None:
    if lines:
        numbers = counters.take(connection, workspace, "trail", len(lines))
        rows = [
            {name: getattr(line, name) for name in _FIELDS} | {"workspace": workspace, "number": number}
            for number, line in zip(numbers, lines, strict=True)
        ]
        connection.execute(insert(trail), rows)
        # The counter's lock keeps other writers out of this too.
        take_in(connection, workspace, ((line.agent, line.reason) for line in lines))


def conversations_of(connection: Connection, workspace: str, agent: str, scope: str) -> set[int]:
    """Those that an agent's calls in one `wellworn.conversation` block went to."""
    found = connection.scalars(_OF_SCOPE, {"space": workspace, "name": agent, "block": scope})
    return set(filter(None, found))


def read(store: Store, agent: str | None, most: int, after: int | None = None) -> list[tuple[int, TrailLine]]:
    """The first lines after a number, or else the last lines of all, oldest first and each with its number."""
    whose = [] if agent is None else [trail.c.agent == agent]
    if after is None:
        return _lines(store, whose, trail.c.number.desc(), most)
    return _lines(store, [*whose, trail.c.number > after], trail.c.number, most)


def sample(store: Store, agent: str, model: str | None, *conditions: ColumnElement[bool]) -> list[TrailLine]:
    """An agent's latest calls to a model: enough to tell how they are billed."""
    theirs = [trail.c.agent == agent, trail.c.model == model, *conditions]
    return [line for _, line in _lines(store, theirs, trail.c.number.desc(), SAMPLE)]


def _lines(
    store: Store, conditions: Sequence[ColumnElement[bool]], order: ColumnElement[int], most: int
) -> list[tuple[int, TrailLine]]:
    column = trail.c
    query = select(column.number, *(column[name] for name in _FIELDS)).where(column.workspace == store.workspace)
    with store.read() as connection:
        rows = connection.execute(query.where(*conditions).order_by(order).limit(most)).all()
    return [
        (row[0], TrailLine(**dict(zip(_FIELDS, row[1:], strict=True)))) for row in sorted(rows, key=lambda row: row[0])
    ]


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


def take_in(connection: Connection, workspace: str, reasons: Iterable[tuple[str, str]]) -> None:
    """Each is the agent of a call, and why it was forwarded. Kept apart from the trail, which expires."""
    if not (telling := [one for one in reasons if one[1] in (MAY_NAME_STORED, NAMES_STORED)]):
        return
    before = _counts(connection, workspace)
    counts = dict(before)
    for agent, reason in telling:
        count = counts.get(agent, 0)
        counts[agent] = _NAMED if reason == NAMES_STORED or count == _NAMED else min(count + 1, ENOUGH)
    if counts != before:
        notes.write(connection, workspace, _NOTE, json.dumps(counts))
    if _settled(counts) != _settled(before):
        counters.take(connection, workspace, REVISION_COUNTER)  # Every process then loads it.


def who_names(connection: Connection, workspace: str) -> dict[str, bool]:
    """For each agent of which it is known, whether it names stored responses."""
    return _settled(_counts(connection, workspace))


def _counts(connection: Connection, workspace: str) -> dict[str, int]:
    return dict(json.loads(notes.read(connection, workspace, _NOTE) or "{}"))


def _settled(counts: dict[str, int]) -> dict[str, bool]:
    return {agent: count == _NAMED for agent, count in counts.items() if count in (_NAMED, ENOUGH)}
