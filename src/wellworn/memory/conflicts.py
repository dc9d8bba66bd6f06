"""The stored facts that a statement may end or be ended by, where no key or topic says so."""

from datetime import datetime

from sqlalchemy import Connection, select

from wellworn.memory.checking import Statement
from wellworn.memory.facts import Remembered
from wellworn.memory.ledger import reading
from wellworn.memory.ledger.ledger import ENDING, Ruling
from wellworn.memory.scopes import Place
from wellworn.memory.search.finding import finding
from wellworn.memory.search.index import Rack, shelf_of
from wellworn.memory.search.terms import terms
from wellworn.memory.understanding.changes import ended_by
from wellworn.memory.understanding.claims import claim
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import facts

_NEAREST, _MAYBE = 12, 0.3
_READ_WHOLE = 200
"""Without embeddings, a change may share no word with what it ends. A place of up to this size is read whole."""


class Rivalry:
    """Within one place. Facts are found and read before a write takes its lock, and are judged again within it."""

    def __init__(self, store: Store, place: Place) -> None:
        self._store = store
        self._place = place
        self._found: dict[str, dict[int, str]] = {}
        self._written: dict[int, str] = {}

    def nearest(self, text: str, *, ever: bool = False, widely: bool = True) -> dict[int, str]:
        """The live facts that are most like a text, best first. With `ever`, earlier versions too."""
        racks: tuple[Rack, ...] = ("live", "past") if ever else ("live",)
        shelves = [shelf_of(self._store.workspace, rack, self._place.digest) for rack in racks]
        with finding(self._store, shelves, terms(text), text, download="no") as finder:
            found = finder.best(_NEAREST)
            whole = (
                finder.vector is None and (widely or claim(text).attributes(_MAYBE)) and 0 < finder.size <= _READ_WHOLE
            )
            these = facts.c.place == self._place.digest if whole else facts.c.number.in_(found)
            query = select(facts.c.number, facts.c.key, facts.c.text, facts.c.status)
            rows = finder.connection.execute(query.where(facts.c.workspace == self._store.workspace, these)).all()
        rank = {id: (one.similarity or 0, len(one.counts)) for id, one in found.items()}
        return {
            row.number: f"My {row.key.replace('_', ' ')} is {row.text}" if row.key and " " not in row.text else row.text
            for row in sorted(rows, key=lambda row: rank.get(row.number, (0, 0)), reverse=True)
            if ever or row.status == "live"
        }

    def look_around(self, statement: Statement, said: datetime | None = None) -> None:
        ahead = statement.valid_from is not None and statement.valid_from > now()
        if not (statement.key or statement.valid_until or ahead or statement.kind == "lesson"):
            near = self._found[statement.text] = self.nearest(
                statement.text, ever=bool(said or statement.valid_from), widely=False
            )
            # So that the models have read all that `ruling` will ask them about.
            ended_by(statement.text, dict(enumerate([*near.values(), *list(self._found)[-_READ_WHOLE - 1 : -1]])))

    def ruling(
        self,
        connection: Connection,
        statement: Statement,
        said: datetime | None = None,
        chosen: tuple[int, ...] | None = None,
    ) -> Ruling:
        """`chosen` is a model's word on what the statement replaces."""
        near = self._found[statement.text] | self._written if statement.text in self._found else {}
        query = select(facts).where(
            facts.c.workspace == self._store.workspace, facts.c.number.in_([*near, *(chosen or ())])
        )
        rows = connection.execute(query).all() if near or chosen else []
        newer = reading.newer_than(connection, rows, statement.valid_from or said)
        for row in newer:
            believed = row.status in ("live", "superseded") or (row.kind == ENDING and row.status == "expired")
            if believed and (row.number in (chosen or ()) or ended_by(near[row.number], {0: statement.text})):
                return Ruling(overtaken_by=row.number)
        if chosen is not None:
            return Ruling(chosen)
        live = {row.number: near[row.number] for row in rows if row.status == "live" and row not in newer}
        return Ruling(tuple(ended_by(statement.text, live)))

    def note(self, remembered: Remembered) -> None:
        """A later statement of the same transaction may end this one."""
        if remembered.fact:
            self._written = dict(list(self._written.items())[-_READ_WHOLE:]) | {
                remembered.fact.id: remembered.fact.text
            }
