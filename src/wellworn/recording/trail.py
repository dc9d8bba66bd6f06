"""The trail: one line for each model call, served or forwarded. It quotes no conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, TypeAlias

from sqlalchemy import Connection, insert, select

from wellworn.store import counters
from wellworn.store.database import Store
from wellworn.store.tables import trail

Kind: TypeAlias = Literal["served", "forwarded", "spot check", "shadow"]
"""The last two are forwarded as well, although a routine had an answer."""

DROPPED_COUNTER = "dropped"
"""Calls that are missing from the trail and the history."""


@dataclass(slots=True, kw_only=True)
class Line:
    at: datetime
    agent: str
    user_group: str | None = None
    conversation: int | None = None
    api: str
    model: str | None = None
    kind: Kind
    routine: str | None = None
    reason: str
    status: int
    seconds: float
    request_size: int = 0
    """Characters of messages and tools, from which the tokens of a served turn are estimated."""
    answer_size: int = 0
    extra_size: float = 0.0
    """How much of the request is estimated to be results of reads that the model would not have made."""
    worth: float = 0.0
    """The model calls that a turn of this routine saves, by its proof: less than one if some reads are extra."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    """The input that was read from the provider's prompt cache or written to it."""


_FIELDS = [field.name for field in fields(Line)]


def append(connection: Connection, workspace: str, lines: Sequence[Line]) -> None:
    if lines:
        numbers = counters.take(connection, workspace, "trail", len(lines))
        rows = [
            {name: getattr(line, name) for name in _FIELDS} | {"workspace": workspace, "number": number}
            for number, line in zip(numbers, lines, strict=True)
        ]
        connection.execute(insert(trail), rows)


def read(store: Store, agent: str | None, most: int, after: int | None = None) -> list[tuple[int, Line]]:
    """The first lines after a number, or else the last lines of all, oldest first and each with its number."""
    column = trail.c
    query = select(column.number, *(column[name] for name in _FIELDS)).where(column.workspace == store.workspace)
    if agent is not None:
        query = query.where(column.agent == agent)
    ordered = (
        query.order_by(column.number.desc())
        if after is None
        else query.where(column.number > after).order_by(column.number)
    )
    with store.read() as connection:
        rows = connection.execute(ordered.limit(most)).all()
    return [(row[0], Line(**dict(zip(_FIELDS, row[1:], strict=True)))) for row in sorted(rows, key=lambda row: row[0])]
