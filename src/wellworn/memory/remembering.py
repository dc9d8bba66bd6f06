"""A statement's way through admission into the store."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from wellworn.errors import FactError
from wellworn.language.embeddings import embedder
from wellworn.language.secrets import secret_in
from wellworn.memory import topics
from wellworn.memory.admission.admission import Admission, admit, refuse_secret
from wellworn.memory.asking.ownership import Consultation
from wellworn.memory.checking import Statement
from wellworn.memory.facts import Remembered
from wellworn.memory.ledger import reading
from wellworn.memory.ledger.ledger import Ledger
from wellworn.memory.policy import policy_of
from wellworn.memory.scopes import View
from wellworn.memory.search import indexing
from wellworn.memory.search.index import shelf_of
from wellworn.memory.sources import Sources
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.fact_tables import fact_queue, fact_writes
from wellworn.store.locked import LockedStoreError

WITHHELD = "(withheld, since it holds a secret)"


class Writer:
    """Writes through the memory of one agent, user and thread."""

    def __init__(self, store: Store, agent: str, user: str | None, thread: str | None, sources: Sources) -> None:
        self._store = store
        self._through = {"agent": agent, "user_id": user, "thread": thread}
        self._user = user
        self._sources = sources
        self.view = View.of(store, agent, user, thread)

    def remember(self, statement: Statement) -> Remembered:
        admission = self.admit(statement)
        if admission.decision != "store":
            return _turned_away(admission)
        model = embedder(self._store.settings.home)
        remembered = self._write_in_turn(statement, admission)
        if model is not None and remembered.status == "stored":
            shelf = shelf_of(self._store.workspace, "live", self.view.place(statement.scope).digest)
            indexing.embed_waiting(self._store, model, on=[shelf], most=2)
        return remembered

    def admit(self, statement: Statement) -> Admission:
        """This may ask sources, so it is never called inside a write."""
        return admit(statement, Consultation(self._sources, self._user), policy_of(self._store).sensitive)

    def write(
        self, connection: Connection, statement: Statement, admission: Admission, said: datetime | None = None
    ) -> Remembered:
        ledger = Ledger(connection, self._store.workspace, statement.author, self._user, said)
        written = ledger.write(
            self.view.place(statement.scope),
            _without_secrets(statement),
            admission.kind,
            "pending" if admission.sensitive else "live",
            admission.reason,
        )
        fact = reading.one(connection, self.view, written.fact)
        if fact.status == "pending":
            return Remembered("store", "pending", fact.reason, fact, written.write)
        if written.merged:
            reason = f"Fact {fact.id} says the same, so this write was added to it."
            return Remembered("store", "merged", reason, fact, written.write, written.superseded)
        return Remembered("store", "stored", admission.reason, fact, written.write, written.superseded)

    def knows(self, connection: Connection, statement: Statement) -> bool:
        """Whether a live or pending fact says just this."""
        return any(row.wording == topics.wording(statement.text) for row in self._rivals(connection, statement))

    def overtaken(self, connection: Connection, statement: Statement, said: datetime) -> bool:
        """Whether another value has been stated since this one was, so that writing it late would turn time back."""
        wording, column = topics.wording(statement.text), fact_writes.c
        rivals = self._rivals(connection, statement)
        others = [row.number for row in rivals if row.status == "live" and row.wording != wording]
        later = select(column.number).where(column.workspace == self._store.workspace, column.fact.in_(others))
        return connection.scalar(later.where(column.undone.is_(None), column.at > said).limit(1)) is not None

    def _write_in_turn(self, statement: Statement, admission: Admission) -> Remembered:
        """SQLite hands out its lock in no order. A writer that was passed over waits on, while others are writing."""
        seen = None
        while True:
            try:
                with indexing.writing(self._store) as connection:
                    return self.write(connection, statement, admission)
            except LockedStoreError:
                with self._store.read() as connection:
                    before, seen = seen, counters.current(connection, self._store.workspace, "fact changes")
                if before == seen:
                    raise

    def _rivals(self, connection: Connection, statement: Statement) -> list[Row[Any]]:
        place, slot = self.view.place(statement.scope).digest, topics.slot(statement.key) if statement.key else None
        ledger = Ledger(connection, self._store.workspace, statement.author)
        return ledger.rivals(place, slot, topics.topic(statement.text))

    def queue(self, statement: Statement) -> Remembered:
        """Only secrets are looked for now. The rest of admission comes with consolidation."""
        if statement.expected_version is not None:
            raise FactError(
                "A write that is left for later cannot expect a version, since nobody would hear of a conflict."
            )
        if refusal := refuse_secret(statement):
            return _turned_away(refusal)
        with self._store.write() as connection:
            self.enqueue(connection, statement)
        return Remembered("store", "queued", "It is left to consolidation, which will decide on it.")

    def enqueue(
        self, connection: Connection, statement: Statement, awaits: str | None = None, said: datetime | None = None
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
        connection.execute(insert(fact_queue), row | self._through)


def _turned_away(admission: Admission) -> Remembered:
    if admission.decision == "reject":
        return Remembered("reject", "rejected", admission.reason)
    return Remembered("look_up", "look_up", admission.reason, passages=admission.passages)


def _without_secrets(statement: Statement) -> Statement:
    return replace(
        statement,
        evidence=WITHHELD if secret_in(statement.evidence or "") else statement.evidence,
        source=WITHHELD if secret_in(statement.source or "", by_looks=False) else statement.source,
    )
