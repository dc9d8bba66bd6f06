"""A statement's way through admission into the store."""

import json
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, insert

from wellworn.errors import FactError, LockedStoreError
from wellworn.language.embeddings import embedder
from wellworn.language.secrets import secret_in
from wellworn.memory import topics
from wellworn.memory.admission.admission import Admission, admit, refuse_secret
from wellworn.memory.checking import Statement
from wellworn.memory.conflicts import Rivalry
from wellworn.memory.facts import Remembered
from wellworn.memory.ledger import reading
from wellworn.memory.ledger.ledger import Ledger, Ruling
from wellworn.memory.policy import policy_of
from wellworn.memory.scopes import View
from wellworn.memory.search import indexing
from wellworn.memory.search.index import shelf_of
from wellworn.memory.source_kinds.ownership import Consultation
from wellworn.memory.sources import Sources
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import fact_queue

WITHHELD = "(withheld, since it holds a secret)"


class Writer:
    """Writes through the memory of one agent, user and thread."""

    def __init__(self, store: Store, agent: str, user: str | None, thread: str | None, sources: Sources) -> None:
        self._store = store
        self.agent, self.user, self.thread = agent, user, thread
        self._sources = sources
        self.view = View.of(store, agent, user, thread)

    def remember(self, statement: Statement) -> Remembered:
        model = embedder(self._store.settings.home)
        admission = self.admit(statement)
        if admission.decision != "store":
            return turned_away(admission)
        remembered = self._write_in_turn(statement, admission, self.rivalry(statement))
        if model is not None and remembered.status == "stored":
            shelf = shelf_of(self._store.workspace, "live", self.view.place(statement.scope).digest)
            indexing.embed_waiting(self._store, model, on=[shelf], most=2)
        return remembered

    def admit(self, statement: Statement) -> Admission:
        """This may ask sources, so it is never called inside a write."""
        return admit(statement, Consultation(self._sources, self.user), policy_of(self._store).sensitive)

    def rivalry(self, statement: Statement, said: datetime | None = None) -> Rivalry:
        """This searches, so it is never called inside a write either."""
        rivalry = Rivalry(self._store, self.view.place(statement.scope))
        rivalry.look_around(statement, said)
        return rivalry

    def write(
        self,
        connection: Connection,
        statement: Statement,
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
        fact = reading.one(connection, self.view, written.fact)
        if fact.status == "pending":
            return Remembered("store", "pending", fact.reason, fact, written.write)
        if written.merged:
            reason = f"Fact {fact.id} says the same, so this write was added to it."
            return Remembered("store", "merged", reason, fact, written.write, written.superseded)
        return Remembered("store", "stored", fact.reason, fact, written.write, written.superseded)

    def knows(self, connection: Connection, statement: Statement) -> bool:
        """Whether a live or pending fact says just this."""
        place, slot = self.view.place(statement.scope).digest, topics.slot(statement.key) if statement.key else None
        rivals = Ledger(connection, self._store.workspace, statement.author).rivals(
            place, slot, topics.topic(statement.text)
        )
        return any(row.wording == topics.wording(statement.text) for row in rivals)

    def _write_in_turn(self, statement: Statement, admission: Admission, rivalry: Rivalry) -> Remembered:
        """SQLite hands out its lock in no order. A writer that was passed over waits on, while others are writing."""
        seen = None
        while True:
            try:
                with indexing.writing(self._store) as connection:
                    return self.write(connection, statement, admission, ruling=rivalry.ruling(connection, statement))
            except LockedStoreError:
                with self._store.read() as connection:
                    before, seen = seen, counters.current(connection, self._store.workspace, "fact changes")
                if before == seen:
                    raise

    def queue(self, statement: Statement) -> Remembered:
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
        connection.execute(insert(fact_queue), row | {"agent": self.agent, "user_id": self.user, "thread": self.thread})


def turned_away(admission: Admission) -> Remembered:
    if admission.decision == "reject":
        return Remembered("reject", "rejected", admission.reason)
    return Remembered("look_up", "look_up", admission.reason, passages=admission.passages)


def _without_secrets(statement: Statement) -> Statement:
    return replace(
        statement,
        evidence=WITHHELD if secret_in(statement.evidence or "") else statement.evidence,
        source=WITHHELD if secret_in(statement.source or "", by_looks=False) else statement.source,
    )
