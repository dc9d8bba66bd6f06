"""What agents needed and did not find in any menu."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from wellworn.catalog.model import project_of
from wellworn.errors import CatalogError
from wellworn.language import english
from wellworn.language.words import stems, text_of
from wellworn.store import audit, counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import catalog_gaps

LONGEST_NEED = 500
_WORDINGS = 5
_COMPARED = 2_000
_ALIKE = 0.6
_DEEDS = stems(english.WRITE_VERBS)


@dataclass(frozen=True, slots=True)
class Gap:
    number: int
    need: str
    """As it was first put."""
    place: str
    """The id at which nothing fitted, or empty."""
    times: int
    wordings: tuple[str, ...]
    """The latest other ways in which it was put."""
    first: datetime
    last: datetime
    closed: datetime | None = None
    note: str = ""
    """What the person who last closed it said."""


class Gaps:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._mine = catalog_gaps.c.workspace == store.workspace

    def file(self, need: str, place: str = "") -> Gap:
        """Count a need with the gap in the same project that is worded most like it, and reopen that if closed."""
        need = " ".join(need.split())
        if not any(map(str.isalnum, need)) or len(need) > LONGEST_NEED:
            raise CatalogError(f"Say what was needed in a sentence or two, of at most {LONGEST_NEED} characters.")
        with self._store.write() as connection:
            if (known := self._most_alike(connection, need, place)) is None:
                number = counters.take(connection, self._store.workspace, "gaps")[0]
                row = {"need": need, "place": place, "wordings": "[]", "times": 1, "note": ""}
                times = {"first_at": now(), "last_at": now()}
                connection.execute(
                    insert(catalog_gaps).values(workspace=self._store.workspace, number=number, **row, **times)
                )
                return self._get(connection, number)
            others = [one for one in dict.fromkeys((*known.wordings, need)) if one != known.need][-_WORDINGS:]
            changes = {"wordings": json.dumps(others), "times": known.times + 1, "last_at": now(), "closed_at": None}
            return self._change(connection, known.number, changes)

    def ranked(self, *, closed: bool = False) -> list[Gap]:
        """The open gaps, or the closed ones, the most frequent first."""
        column = catalog_gaps.c
        query = select(catalog_gaps).where(
            self._mine, column.closed_at.is_not(None) if closed else column.closed_at.is_(None)
        )
        with self._store.read() as connection:
            return list(map(_gap, connection.execute(query.order_by(column.times.desc(), column.last_at.desc()))))

    def get(self, number: int) -> Gap:
        with self._store.read() as connection:
            return self._get(connection, number)

    def close(self, number: int, by: str, note: str) -> Gap:
        """One that is closed already keeps its note, unless another is given."""
        with self._store.write() as connection:
            if (gap := self._get(connection, number)).closed and not note:
                return gap
            audit.record(
                connection, self._store.workspace, audit.Event(by, "gap.close", str(number), detail={"note": note})
            )
            return self._change(connection, number, {"closed_at": now(), "note": note})

    def _most_alike(self, connection: Connection, need: str, place: str) -> Gap | None:
        latest = select(catalog_gaps).where(self._mine).order_by(catalog_gaps.c.last_at.desc()).limit(_COMPARED)
        near = [_gap(row) for row in connection.execute(latest) if project_of(row.place) == project_of(place)]
        scored = [(_likeness(need, gap.need), gap) for gap in near]
        score, gap = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        return gap if score >= _ALIKE else None

    def _change(self, connection: Connection, number: int, values: dict[str, Any]) -> Gap:
        connection.execute(update(catalog_gaps).where(self._mine, catalog_gaps.c.number == number).values(values))
        return self._get(connection, number)

    def _get(self, connection: Connection, number: int) -> Gap:
        query = select(catalog_gaps).where(self._mine, catalog_gaps.c.number == number)
        if not 0 < number < 2**63 or (row := connection.execute(query).first()) is None:
            raise CatalogError(f"There is no gap {number}. `wellworn catalog gaps` lists them.")
        return _gap(row)


def _gap(row: Row[Any]) -> Gap:
    wordings = tuple(json.loads(row.wordings))
    return Gap(row.number, row.need, row.place, row.times, wordings, row.first_at, row.last_at, row.closed_at, row.note)


def _likeness(one: str, other: str) -> float:
    """The share of their words that two needs have in common, or 0 if they ask for different deeds."""
    a, b = (text_of(need).content - english.NEGATIONS or {need.lower()} for need in (one, other))
    if a & _DEEDS and b & _DEEDS and not a & b & _DEEDS:
        return 0.0
    return len(a & b) / len(a | b)
