"""A statement's way through admission into the store."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, insert, select

from wellworn.errors import FactError, LockedStoreError
from wellworn.language.embeddings import embedder
from wellworn.language.secrets import secret_in
from wellworn.memory import fact_rows, topics
from wellworn.memory.admission import Admission, admit, refuse_secret
from wellworn.memory.checking import OfferedFact
from wellworn.memory.facts import Remembered
from wellworn.memory.ledger import ENDING, Ledger, Ruling
from wellworn.memory.policy import policy_of
from wellworn.memory.scopes import FactPlace, View
from wellworn.memory.search import index
from wellworn.memory.search.finding import finding
from wellworn.memory.search.index import Rack, shelf_of
from wellworn.memory.search.terms import terms
from wellworn.memory.source_kinds.ownership import SourceLookups
from wellworn.memory.sources import Sources
from wellworn.memory.understanding.changes import ended_by, read_ahead
from wellworn.memory.understanding.claims import claim
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import fact_queue, facts

_NEAREST, _WAITING, _MAYBE = 12, 30, 0.3
_READ_WHOLE = 200
"""Without embeddings, a change may share no word with what it ends. A place of up to this size is read whole."""

WITHHELD = "(withheld, since it holds a secret)"


class Conflicts:
    """Within one place. Facts are found and read before a write takes its lock, and are judged again within it."""

    def __init__(self, store: Store, place: FactPlace) -> None:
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

    def look_around(self, statements: Iterable[tuple[OfferedFact, datetime | None]]) -> None:
        """Each comes with when it was said. The models read now what `ruling` will ask them about."""
        asked, waiting = [], self._waiting()
        for statement, said in statements:
            ahead = statement.valid_from is not None and statement.valid_from > now()
            if not (statement.key or statement.valid_until or ahead or statement.kind == "lesson"):
                near = self._found[statement.text] = waiting | self.nearest(
                    statement.text, ever=bool(said or statement.valid_from), widely=False
                )
                asked.append((statement.text, [*near.values(), *list(self._found)[-_READ_WHOLE - 1 : -1]]))
        read_ahead(asked)

    def _waiting(self) -> dict[int, str]:
        """The latest facts that wait for approval. One that has ceased by then must not be approved."""
        here = (facts.c.workspace == self._store.workspace) & (facts.c.place == self._place.digest)
        query = select(facts.c.number, facts.c.text).where(here, facts.c.status == "pending")
        with self._store.read() as connection:
            rows = connection.execute(query.order_by(facts.c.number.desc()).limit(_WAITING))
            return {row.number: row.text for row in rows}

    def ruling(
        self,
        connection: Connection,
        statement: OfferedFact,
        said: datetime | None = None,
        chosen: tuple[int, ...] | None = None,
    ) -> Ruling:
        """`chosen` is a model's word on what the statement replaces."""
        near = self._found[statement.text] | self._written if statement.text in self._found else {}
        query = select(facts).where(
            facts.c.workspace == self._store.workspace, facts.c.number.in_([*near, *(chosen or ())])
        )
        rows = connection.execute(query).all() if near or chosen else []
        newer = fact_rows.newer_than(connection, rows, statement.valid_from or said)
        for row in newer:
            believed = row.status in ("live", "superseded") or (row.kind == ENDING and row.status == "expired")
            if believed and (row.number in (chosen or ()) or ended_by(near[row.number], {0: statement.text})):
                return Ruling(overtaken_by=row.number)
        if chosen is not None:
            return Ruling(chosen)
        held = {row.number: near[row.number] for row in rows if row.status in ("live", "pending") and row not in newer}
        return Ruling(tuple(ended_by(statement.text, held)))

    def note(self, remembered: Remembered) -> None:
        """A later statement of the same transaction may end this one."""
        if remembered.fact:
            self._written = dict(list(self._written.items())[-_READ_WHOLE:]) | {
                remembered.fact.id: remembered.fact.text
            }


class Writer:
    """Writes through the memory of one agent, user and thread."""

    def __init__(self, store: Store, agent: str, user: str | None, thread: str | None, sources: Sources) -> None:
        self._store = store
        self.agent, self.user, self.thread = agent, user, thread
        self._sources = sources
        self.view = View.of(store, agent, user, thread)

    def remember(self, statement: OfferedFact) -> Remembered:
        model = embedder(self._store.settings.home)
        admission = self.admit(statement)
        if admission.decision != "store":
            return turned_away(admission)
        remembered = self._write_in_turn(statement, admission, self.rivalry(statement))
        if model is not None and remembered.status == "stored":
            shelf = shelf_of(self._store.workspace, "live", self.view.place(statement.scope).digest)
            index.embed_waiting(self._store, model, on=[shelf], most=2)
        return remembered

    def admit(self, statement: OfferedFact) -> Admission:
        """This may ask sources, so it is never called inside a write."""
        return admit(statement, SourceLookups(self._sources, self.user), policy_of(self._store).sensitive)

    def rivalry(self, statement: OfferedFact, said: datetime | None = None) -> Conflicts:
        """This searches, so it is never called inside a write either."""
        rivalry = Conflicts(self._store, self.view.place(statement.scope))
        rivalry.look_around([(statement, said)])
        return rivalry

    def write(
        self,
        connection: Connection,
        statement: OfferedFact,
        admission: Admission,
        said: datetime | None = None,
        ruling: Ruling | None = None,
    ) -> Remembered:
        ledger = Ledger(connection, self._store.workspace, statement.author, self.user, said)
        written = ledger.write(
            self.view.place(statement.scope),
            _without_secrets(statement),
            admission.kind,
            "pending" if admission.sensitive else "live",
            admission.reason,
            ruling or Ruling(),
        )
        if written.write is None:
            return Remembered("reject", "rejected", f"Fact {written.fact} was said later, and replaces it.")
        fact = fact_rows.one(connection, self.view, written.fact)
        if fact.status == "pending":
            return Remembered("store", "pending", fact.reason, fact, written.write)
        if written.merged:
            reason = f"Fact {fact.id} says the same, so this write was added to it."
            return Remembered("store", "merged", reason, fact, written.write, written.superseded)
        return Remembered("store", "stored", fact.reason, fact, written.write, written.superseded)

    def knows(self, connection: Connection, statement: OfferedFact) -> bool:
        """Whether a live or pending fact says just this."""
        place, slot = self.view.place(statement.scope).digest, topics.slot(statement.key) if statement.key else None
        rivals = Ledger(connection, self._store.workspace, statement.author).rivals(
            place, slot, topics.topic(statement.text)
        )
        return any(row.wording == topics.wording(statement.text) for row in rivals)

    def _write_in_turn(self, statement: OfferedFact, admission: Admission, rivalry: Conflicts) -> Remembered:
        """SQLite hands out its lock in no order. A writer that was passed over waits on, while others are writing."""
        seen = None
        while True:
            try:
                with index.writing(self._store) as connection:
                    return self.write(connection, statement, admission, ruling=rivalry.ruling(connection, statement))
            except LockedStoreError:
                with self._store.read() as connection:
                    before, seen = seen, counters.current(connection, self._store.workspace, "fact changes")
                if before == seen:
                    raise

    def queue(self, statement: OfferedFact) -> Remembered:
        """Only secrets are looked for now. The rest of admission comes with consolidation."""
        if statement.expected_version is not None:
            raise FactError(
                "A write that is left for later cannot expect a version, since nobody would hear of a conflict."
            )
        if refusal := refuse_secret(statement):
            return turned_away(refusal)
        with self._store.write() as connection:
            self.enqueue(connection, statement)
        return Remembered("store", "queued", "It is left to consolidation, which will decide on it.")

    def enqueue(
        self, connection: Connection, statement: OfferedFact, awaits: str | None = None, said: datetime | None = None
    ) -> None:
        workspace = self._store.workspace
        row = {
            "workspace": workspace,
            "number": counters.take(connection, workspace, "fact queue")[0],
            "conversation": statement.conversation,
            "awaits": awaits,
            "at": said or now(),
            "statement": json.dumps(_without_secrets(statement).to_json()),
        }
        connection.execute(insert(fact_queue), row | {"agent": self.agent, "user_id": self.user, "thread": self.thread})


def turned_away(admission: Admission) -> Remembered:
    if admission.decision == "reject":
        return Remembered("reject", "rejected", admission.reason)
    return Remembered("look_up", "look_up", admission.reason, passages=admission.passages)


def _without_secrets(statement: OfferedFact) -> OfferedFact:
    return replace(
        statement,
        evidence=WITHHELD if secret_in(statement.evidence or "") else statement.evidence,
        source=WITHHELD if secret_in(statement.source or "", by_looks=False) else statement.source,
    )
