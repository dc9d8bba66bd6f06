"""The spool into the store, a batch at a time. Only the recorder's thread comes here.

How far each file has been stored is noted in the same transaction as its calls. So a line is stored exactly once,
whichever processes are at it and whenever they are killed.
"""

import heapq
import json
import logging
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from http.client import HTTPException
from itertools import repeat
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sqlalchemy import Connection

from wellworn.errors import StoreError, UnfitValueError
from wellworn.history.stand_ins import scrubber_of
from wellworn.library.watch import Suspension
from wellworn.recording import erasing, trail
from wellworn.recording.entries import Ending, Entry, FinishedCall, Scrubbing, decode, stamp
from wellworn.recording.spool import Spool
from wellworn.recording.spot_checks import InService, add_findings
from wellworn.recording.storing import Stored, store_entries
from wellworn.settings import Settings
from wellworn.store import counters, notes
from wellworn.store.columns import now
from wellworn.store.database import MissingStoreError, Store

logger = logging.getLogger("wellworn")

_LOCK_WAIT = 0.5  # A fork waits for it. The recorder tries again.
_EXPIRE_EVERY = 3600.0
_FILES = 32
_LINES = 250
_BYTES = 4 * 2**20
"""These three bound a batch, and so how long other writers wait."""
_MOST_UNMATCHED = 20_000
_OUTCOME_PATIENCE = 30.0
"""Seconds for which an outcome waits for its conversation, which another replica may still be writing."""
_POSITION = "spool "
_HELD = ""
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

_TIMEOUT = 3.0  # Recording waits meanwhile, and the agent does not.
_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@dataclass(slots=True)
class Batch:
    starts: dict[str, int] = field(default_factory=dict)
    """By file, the bytes that were stored before."""
    ends: dict[str, int] = field(default_factory=dict)
    finished: list[str] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)
    held: int = 0
    """How many of the lines are from memory."""
    more: bool = False
    lost: int = 0
    changed: bool = False
    """Whether storing it may have changed the routines in service."""


class Drain:
    def __init__(self) -> None:
        self.scrubbing: tuple[Settings, Scrubbing] | None = None
        """With the settings that asked for it."""
        self._store: Store | None = None
        self._unmatched: list[tuple[float, Ending]] = []
        self._expired = -_EXPIRE_EVERY
        self._logged: set[type[Exception]] = set()

    def open(self, settings: Settings, *, create: bool = True) -> Store:
        if self._store is None or self._store.settings != settings:
            self.close()
            with ExitStack() as stack:
                store = stack.enter_context(Store.open(settings, create=create, timeout=_LOCK_WAIT))
                scrubber = scrubber_of(store)
                stack.pop_all()
            self._store, self.scrubbing = store, (settings, Scrubbing(scrubber)) if scrubber else None
        return self._store

    def store_next(
        self, spool: Spool, held: Sequence[bytes], dropped: int, settings: Settings, routines: InService | None
    ) -> Batch | None:
        """Store the oldest lines of the spool and of `held`, and count `dropped`. None if another process was first."""
        store, most = self.open(settings), _LINES
        with spool.turn() as mine:
            if not mine and not held:
                return None
            waiting = spool.names() if mine else []
            sealed = [name for name in waiting[:_FILES] if spool.seal(name)]
            with store.read() as connection:
                starts = _positions(connection, store.workspace, sealed)
            while True:
                batch = _read(spool, starts, held, max(most, 1))
                batch.more |= bool(sealed) and len(waiting) > _FILES
                entries, batch.lost = self._entries(batch.lines, routines) if most else ([], len(batch.lines))
                try:
                    if not self._write(store, spool, batch, entries, dropped + batch.lost):
                        return None
                    break
                except Exception as error:
                    if not most or (isinstance(error, StoreError) and not isinstance(error, UnfitValueError)):
                        raise
                    # Halving finds the one call that cannot be stored, which is then passed over.
                    if not (most := len(batch.lines) // 2):
                        self._log(error)
            for name in batch.finished:
                spool.remove(name)
        if batch.finished:
            with suppress(StoreError), store.write() as connection:  # Left behind, such a note does no harm.
                notes.remove(connection, store.workspace, [_POSITION + name for name in batch.finished])
        return batch

    def tidy(self, spool: Spool, settings: Settings, *, caught_up: bool) -> bool:
        """Do what depends on time alone: close the checks of idle conversations, and erase what is too old.

        Returns whether the routines in service may have changed.
        """
        batch = Batch()
        try:
            store = self.open(settings, create=False)
            if caught_up:
                self._write(store, spool, batch, [], 0)
        except MissingStoreError:  # Someone has deleted it, and only a call is reason to make another.
            self.close()
            return False
        if time.monotonic() - self._expired > min(_EXPIRE_EVERY, (settings.retention_days or 1) * 8640):
            with store.write() as connection:
                erasing.drop_old_marks(connection, store.workspace)
            erasing.expire(store)
            self._expired = time.monotonic()
        return batch.changed

    def close(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.close()

    def _entries(self, lines: Iterable[bytes], routines: InService | None) -> tuple[list[Entry], int]:
        """With the number of lines that could not be read."""
        entries, lost = [], 0
        for line in lines:
            try:
                entry = decode(line, self.scrubbing[1] if self.scrubbing else None)
                if routines and isinstance(entry, FinishedCall):
                    add_findings(entry, routines)
                entries.append(entry)
            except Exception as error:  # One odd call must not cost the others their place.
                lost += 1
                self._log(error)
        return entries, lost

    def _write(self, store: Store, spool: Spool, batch: Batch, entries: Sequence[Entry], dropped: int) -> bool:
        """Store all or nothing. False if another process has stored some of it meanwhile."""
        # While calls wait, a conversation that looks idle may go on among them.
        times = [one.line.at for one in entries if isinstance(one, FinishedCall)]
        until = min(times, default=_LONG_AGO) if batch.more else now()
        with store.write() as connection:
            starts = _positions(connection, store.workspace, batch.starts)
            if starts != batch.starts or not all(map(spool.holds, starts)):
                return False
            stored = store_entries(connection, store.settings, [*(one for _, one in self._unmatched), *entries], until)
            for name, end in batch.ends.items():
                if end != starts[name]:
                    notes.write(connection, store.workspace, _POSITION + name, str(end))
            if dropped:
                counters.take(connection, store.workspace, trail.DROPPED_COUNTER, dropped)
        self._follow_up(stored, store.settings)
        batch.changed = stored.changed
        return True

    def _follow_up(self, stored: Stored, settings: Settings) -> None:
        since, moment = {one: first for first, one in self._unmatched}, time.monotonic()
        unmatched = [(since.get(one, moment), one) for one in stored.unmatched[-_MOST_UNMATCHED:]]
        self._unmatched = [(first, one) for first, one in unmatched if moment - first < _OUTCOME_PATIENCE]
        for suspension in stored.suspensions:
            announce(suspension, settings.webhook)

    def _log(self, error: Exception) -> None:
        level = logging.DEBUG if type(error) in self._logged else logging.ERROR
        self._logged.add(type(error))
        logger.log(level, "Wellworn could not store a call, and has passed over it.", exc_info=error)


def _positions(connection: Connection, workspace: str, names: Iterable[str]) -> dict[str, int]:
    keys = {_POSITION + name: name for name in names}
    noted = notes.read_all(connection, workspace, keys)
    return {name: int(noted.get(key, 0)) for key, name in keys.items()}


def _read(spool: Spool, starts: Mapping[str, int], held: Sequence[bytes], most: int) -> Batch:
    """The lines of all files in the order in which they were made, since a conversation may move between processes."""
    batch, size = Batch(dict(starts), dict(starts)), 0

    def of_file(name: str) -> Generator[tuple[bytes, str]]:
        with closing(spool.lines(name, starts[name])) as lines:
            yield from zip(lines, repeat(name))
        batch.finished.append(name)  # Merging asks for a file's next line only once the last one has been taken.

    with ExitStack() as stack:
        files = [stack.enter_context(closing(of_file(name))) for name in starts]
        for line, name in heapq.merge(zip(held, repeat(_HELD)), *files, key=lambda one: stamp(one[0])):
            if len(batch.lines) >= most or size >= _BYTES:
                batch.more = True
                break
            if name == _HELD:
                batch.held += 1
            else:
                batch.ends[name] += len(line)
            if not line.isspace():  # Its user was erased.
                batch.lines.append(line)
                size += len(line)
    return batch


def announce(suspension: Suspension, webhook: str | None) -> None:
    text = f"Wellworn suspended the routine {suspension.routine} of the agent {suspension.agent}: {suspension.reason}."
    logger.warning("%s", text if text.isprintable() else ascii(text))
    if webhook:
        # Chat services show `text`, and would take `<…>` in it for a link or a mention.
        event = {"event": "routine.suspended", **asdict(suspension), "at": now().isoformat()}
        body = json.dumps(event | {"text": text.translate(_MARKUP)}).encode()
        _post(webhook, body)


def _post(url: str, body: bytes) -> None:
    try:
        urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=_TIMEOUT).close()
    except HTTPError as error:
        error.close()
        logger.warning("Wellworn's webhook was answered with the status %d.", error.code)
    except (OSError, HTTPException, ValueError) as error:
        # Not its text, which may quote the URL, and such a URL is often its own password.
        logger.warning("Wellworn could not deliver its webhook (%s).", type(error).__name__)
