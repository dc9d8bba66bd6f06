"""The one way to change a run: under its lease, which every write checks.

A step costs one commit. The outcome of a step is stored together with the notice that the next write begins, so the
store always knows of a write before the tool does.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy import Connection, bindparam, insert, update

from wellworn.errors import RunError, StoreError
from wellworn.messages.model import JsonObject
from wellworn.runs import leases
from wellworn.runs.receipts import Mask, ReceiptStep, RunStatus
from wellworn.runs.records import ENDED, RunRecord, RunRow, dump, read_record
from wellworn.store import audit
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import run_journal, runs

_CHANGE = update(runs).where(runs.c.workspace == bindparam("in_workspace"), runs.c.id == bindparam("of_run"))
_CHANGE_IF_HELD = _CHANGE.where(runs.c.holder == bindparam("held_by"))
_APPEND = insert(run_journal)
_REWRITE = update(run_journal).where(
    run_journal.c.workspace == bindparam("in_workspace"),
    run_journal.c.run == bindparam("of_run"),
    run_journal.c.number == bindparam("at_number"),
)


class BusyError(RunError):
    """Another process, or another thread of this one, is at the run."""


class Journal:
    """A run whose lease is held. What is added is stored by the next `commit` or `halt`."""

    def __init__(self, store: Store, record: RunRecord, holder: str) -> None:
        self.record = record
        self._store = store
        self._stored = len(record.steps)
        self._key = {"in_workspace": store.workspace, "of_run": record.row.id}
        self._held = self._key | {"held_by": holder}
        self._events: list[audit.Event] = []
        self._corrected: dict[int, str] = {}
        self._released = False

    def add(self, step: ReceiptStep) -> None:
        self.record.steps.append(step)
        self.record.pending = None

    def correct(self, stored: ReceiptStep, step: ReceiptStep) -> None:
        at = self.record.steps.index(stored)
        self.record.steps[at], self._corrected[at + 1] = step, dump(step)

    def note(self, by: str, action: str, **detail: str) -> None:
        """Add to the audit log, which must quote nothing of the run's data."""
        self._events.append(audit.Event(by, action, self.record.row.id, self.record.row.agent, detail))

    def commit(self) -> None:
        """Store what was added, and show the run as running."""
        self._write(status="running", halt="{}", updated=now(), held_until=now() + leases.TERM)

    def halt(self, status: RunStatus, halt: JsonObject, mask: Mask) -> None:
        """Store where the run stands, and free it. One that has ended needs its secrets no more, and loses them."""
        record, rewritten = self.record, dict[int, str]()
        if mask.found and status in ENDED:
            record.order = replace(record.order, inputs=mask.value(record.order.inputs), answers=[], secrets=[])
            masked = [mask.step(step) for step in record.steps]
            rewritten = {at: dump(step) for at, step in enumerate(masked, 1) if step != record.steps[at - 1]}
            record.steps, record.pending = masked, record.pending and mask.step(record.pending)
        elif mask.found:
            record.order = replace(record.order, secrets=sorted(mask.found))
        rewritten |= {0: dump(record.order)} if mask.found else {}
        self._write(rewritten, status=status, halt=json.dumps(halt), updated=now(), holder=None, held_until=None)
        self._released = True

    def release(self) -> None:
        """Free the run as it is, unless it was halted. Losing the lease meanwhile is as good."""
        if not self._released:
            try:
                self._write(holder=None, held_until=None)
            except RunError:
                pass
            except StoreError:  # A commit that seemed to fail may have got through, so that it cannot be made again.
                with self._store.write() as connection:
                    connection.execute(_CHANGE_IF_HELD, self._held | {"holder": None, "held_until": None})
            self._released = True

    def keep_lease(self, over: threading.Event) -> None:
        """Renew the lease until the work is over, and then see it freed if the store was out of reach for that."""
        while not over.wait(leases.RENEW_SECONDS):
            with suppress(StoreError), self._store.write() as connection:
                connection.execute(_CHANGE_IF_HELD, self._held | {"held_until": now() + leases.TERM})
        for _ in range(100):
            with suppress(StoreError):
                return self.release()
            threading.Event().wait(leases.RENEW_SECONDS)
        return None

    def _write(self, rewritten: dict[int, str] | None = None, **columns: object) -> None:
        record, rewritten = self.record, self._corrected | (rewritten or {})
        columns |= {"pending": record.pending and dump(record.pending)}
        entries = [
            {"workspace": self._store.workspace, "run": record.row.id, "number": number, "entry": dump(step)}
            for number, step in enumerate(record.steps[self._stored :], self._stored + 1)
        ]
        with self._store.write() as connection:
            if not connection.execute(_CHANGE_IF_HELD, self._held | columns).rowcount:
                raise RunError(f'The run "{record.row.id}" was cancelled, erased or taken over, so it stops here.')
            if entries:
                connection.execute(_APPEND, entries)
            if rewritten:
                changes = [self._key | {"at_number": at, "entry": entry} for at, entry in rewritten.items()]
                connection.execute(_REWRITE, changes)
            for event in self._events:
                audit.record(connection, self._store.workspace, event)
        self._stored, self._events, self._corrected = len(record.steps), [], {}


@contextmanager
def holding(store: Store, find: Callable[[Connection], RunRow], *, by_force: bool = False) -> Iterator[Journal]:
    """Take the lease of the run that `find` gives, in one transaction with it, or raise `BusyError`."""
    holder, over = leases.new_holder(), threading.Event()
    try:
        with store.write() as connection:
            row = find(connection)
            if leases.is_held(row.holder, row.held_until) and not by_force:
                raise BusyError(f'Another process is at the run "{row.id}". Try again when it has finished.')
            lease = {"in_workspace": store.workspace, "of_run": row.id, "holder": holder}
            connection.execute(_CHANGE, lease | {"held_until": now() + leases.TERM})
            journal = Journal(store, read_record(connection, row), holder)
        threading.Thread(target=journal.keep_lease, args=(over,), name="wellworn-lease", daemon=True).start()
        try:
            yield journal
        finally:
            journal.release()
    finally:
        over.set()
        leases.retire(holder)
