"""Puts each finished call into the spool, and keeps a thread that drains the spool into the store."""

import atexit
import logging
import os
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet

from wellworn.errors import LockedStoreError, SettingsError, WellwornError
from wellworn.recording.entries import Ending, Scrubbing, SpoolEntry, encode
from wellworn.recording.spool import MOST_BYTES, Spool
from wellworn.settings import Settings

if TYPE_CHECKING:
    from wellworn.recording.draining import Drain
    from wellworn.recording.spot_checks import InService

logger = logging.getLogger("wellworn")

MOST_HELD = 64 * 2**20
"""Bytes of calls that wait in memory, since the spool cannot take them. Past that, a call is dropped and counted."""
EXIT_WAIT = 10.0

_LINGER = 0.2  # Calls that come close together share a transaction.
_LOOK_EVERY = 0.02
_TIDY_EVERY = 10.0
_RETRY_AFTER = 0.25
_LOCKED_QUIET = 10.0  # Seconds for which a lock is nothing to warn of.
_FORK_WAIT = 5.0
_SCOPES = 20_000


class Routines(Protocol):
    """What recording needs of `serving.refresh.LiveRoutines`."""

    settings: Settings | None

    def current(self) -> "InService | None": ...

    def refresh(self) -> None: ...


class Recorder:
    """Nothing that goes wrong here is raised: it is logged once, and the calls that it cost are counted."""

    def __init__(self, routines: Routines, *, most_bytes: int = MOST_BYTES, most_held: int = MOST_HELD) -> None:
        self._routines = routines
        self._most_bytes, self._most_held = most_bytes, most_held
        self._closed = False
        self._warned: set[str] = set()
        self._scrubbing: tuple[Settings, Scrubbing] | None = None
        self._outcomes: OrderedDict[tuple[str, str | None], bool] = OrderedDict()
        self._reset()
        _EVERY.add(self)

    def _reset(self) -> None:
        """Also runs in a forked child, which has no thread and must leave the parent's file and calls to the parent."""
        self._changed = threading.Condition()
        self._working = threading.RLock()
        self._spools: dict[tuple[str, str], Spool] = {}
        self._held: list[bytes] = []
        self._thread: threading.Thread | None = None
        self._drain: Drain | None = None
        self._held_bytes = self._batches = self._failures = self._hurried = self._counted = 0
        self._due = self._has_put = False
        self.dropped = 0
        self._process = os.getpid()

    def prepare(self) -> None:
        """Take up what other processes have left, and fetch the key without which no call could be written."""
        settings = self._routines.settings
        if settings and (settings.scrub or self._spool(settings).names()):
            self.start()
            with self._changed:
                self._changed.wait_for(lambda: not settings.scrub or self._scrubbing or self._failures, EXIT_WAIT)

    def put(self, make: Callable[[], SpoolEntry]) -> None:
        """Once this returns, what `make` gives is on disk, unless the spool cannot take it."""
        if self._process != os.getpid():  # Some servers fork without running Python's hooks.
            self._reset()
        try:
            if (settings := self._routines.settings) is None:  # They may have asked for scrubbing.
                raise SettingsError("the settings cannot be read")
            if not self._closed:
                self._keep(self._with_outcome(make()), settings)
        except Exception as error:
            with self._changed:
                self.dropped += 1
            self._warn(type(error).__name__, "has left calls unrecorded, which `wellworn report` counts", error)
        self._has_put = True
        if not self._due or self._thread is None:
            self.start()

    def start(self) -> None:
        """Have the thread running and look at the spool. It also tidies the store while no call comes."""
        with self._changed, suppress(RuntimeError):  # No thread can be started now, and the next call tries again.
            self._due = True
            self._changed.notify_all()
            if self._thread is None and not self._closed:
                thread = threading.Thread(target=self._run, name="wellworn-recorder", daemon=True)
                thread.start()
                self._thread = thread
                # The children of `multiprocessing` end without running `atexit`.
                if util := sys.modules.get("multiprocessing.util"):
                    util.Finalize(None, self._flush_own, exitpriority=0)

    def flush(self, timeout: float = EXIT_WAIT, *, patient: bool = False) -> bool:
        """Wait until all that waits now, from any process, is in the store. If `patient`, each batch renews the time.

        False if the time ran out, or the store fails, which must not hold up a process that is ending.
        """
        if self._process != os.getpid():
            self._reset()
        if (settings := self._routines.settings) is None:
            return not self._held
        spool = self._spool(settings)
        files, last, dropped = set(spool.names()), self._held[-1:], self.dropped

        def left() -> int:
            held = bool(last) and last[0] in self._held
            return len(files.intersection(spool.names())) + held + (self._counted < dropped)

        with self._changed:
            failures, progress, deadline = self._failures, None, time.monotonic() + timeout
            self._hurried += 1
        try:
            while remaining := left():
                self.start()
                if patient and progress != (progress := (remaining, self._batches)):
                    deadline = time.monotonic() + timeout
                if self._closed or not self._thread or self._failures > failures or time.monotonic() > deadline:
                    return False
                time.sleep(_LOOK_EVERY)
            # The last batch has more to do than to remove its files.
            if self._working.acquire(timeout=max(0, deadline - time.monotonic())):
                self._working.release()
            return True
        finally:
            with self._changed:
                self._hurried -= 1

    def waiting_bytes(self) -> int:
        settings = self._routines.settings
        return self._held_bytes + (self._spool(settings).size() if settings else 0)

    def close(self) -> None:
        emptied = self._flush_own()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread is not None and emptied:
            self._thread.join(EXIT_WAIT)

    def _flush_own(self, timeout: float = EXIT_WAIT) -> bool:
        """For a process that is ending. Its disk may not outlast it, as in a container."""
        return not self._has_put or self.flush(timeout)

    def _spool(self, settings: Settings) -> Spool:
        key = settings.database_url, settings.workspace
        return self._spools.get(key) or self._spools.setdefault(key, Spool(settings, self._most_bytes))

    def _with_outcome(self, entry: SpoolEntry) -> SpoolEntry:
        """A stream may end after its block's outcome was given."""
        if not isinstance(entry, Ending):
            entry.success = self._outcomes.get((entry.line.agent, entry.line.scope))
        elif entry.scope:
            with self._changed:
                self._outcomes[entry.agent, entry.scope] = entry.success
                if len(self._outcomes) > _SCOPES:
                    self._outcomes.popitem(last=False)
        return entry

    def _keep(self, entry: SpoolEntry, settings: Settings) -> None:
        known = self._scrubbing
        scrubbing = known[1] if settings.scrub and known and known[0] == settings else None
        line, spool = encode(entry, scrubbing), self._spool(settings)
        if scrubbing or not settings.scrub:  # Else the key has yet to be read from the store.
            try:
                return spool.append(line)
            except OSError as error:
                risk = "so they wait in memory, and are lost if this process is killed"
                self._warn("spool", f"cannot write calls to {spool.folder}, {risk}", error)
        with self._changed:
            if self._held_bytes + len(line) > self._most_held:
                raise WellwornError("there is no room for more of them to wait for the store")
            self._held.append(line)
            self._held_bytes += len(line)
        return None

    def _run(self) -> None:
        tidied, failing_since, more = -_TIDY_EVERY, None, False
        while not self._closed:
            settings = self._routines.settings
            pause = min(_TIDY_EVERY, settings.idle_seconds) if settings else _TIDY_EVERY
            if not more:
                self._wait(pause)
            try:
                with self._working:  # A fork gets its turn in between.
                    more = self._store_next()
                    if time.monotonic() - tidied >= pause and not self._closed:
                        tidied = time.monotonic()
                        self._tidy(caught_up=not more)
                failing_since = None
            except Exception as error:
                failing_since, more = failing_since or time.monotonic(), True
                self._fail(error, time.monotonic() - failing_since)
        with self._working:
            self._let_go()

    def _wait(self, pause: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._due or self._closed, pause)
            if self._batches:
                self._changed.wait_for(lambda: self._hurried or self._closed, _LINGER)
            self._due = False

    def _store_next(self) -> bool:
        """Returns whether there is more to store at once."""
        if (settings := self._routines.settings) is None or self._closed:
            return False
        spool, dropped = self._spool(settings), self.dropped
        unkeyed = settings.scrub and (self._scrubbing is None or self._scrubbing[0] != settings)
        if not (unkeyed or self._held or dropped > self._counted or spool.names()):
            return False
        drain = self._opened_drain()
        drain.open(settings)
        with self._changed:
            self._scrubbing, held = drain.scrubbing, self._held[:]
            self._changed.notify_all()
        batch = drain.store_next(spool, held, dropped - self._counted, settings, self._routines.current())
        if batch is None:  # Another process is at it, and may stop before the end.
            time.sleep(_LOOK_EVERY if self._hurried else _LINGER)
            return True
        with self._changed:
            self._held_bytes -= sum(map(len, self._held[: batch.held]))
            del self._held[: batch.held]
            self.dropped += batch.lost
            self._counted, self._batches = dropped + batch.lost, self._batches + 1
        self._warned.discard("store")
        if batch.changed:
            self._routines.refresh()
        return batch.more

    def _tidy(self, *, caught_up: bool) -> None:
        settings = self._routines.settings
        if settings is None or not (self._batches or self._routines.current()):
            return
        if self._opened_drain().tidy(self._spool(settings), settings, caught_up=caught_up):
            self._routines.refresh()

    def _opened_drain(self) -> "Drain":
        from wellworn.recording.draining import Drain

        self._drain = self._drain or Drain()
        return self._drain

    def _fail(self, error: Exception, seconds: float) -> None:
        with self._working:
            self._let_go()
        locked = isinstance(error, LockedStoreError)
        if not locked or seconds > _LOCKED_QUIET:
            self._warn("store", "cannot record calls in the store, so they wait", error)
        with self._changed:
            self._failures += not locked
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed, _RETRY_AFTER)

    def _warn(self, kind: str, what: str, error: Exception) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            foreseen = isinstance(error, WellwornError | OSError)
            logger.warning("Wellworn %s: %s", what, error, exc_info=None if foreseen else error)

    def _let_go(self) -> None:
        if self._drain is not None:
            self._drain.close()


_EVERY: WeakSet[Recorder] = WeakSet()


@atexit.register
def _flush_all() -> None:
    deadline = time.monotonic() + EXIT_WAIT
    for recorder in list(_EVERY):
        recorder._flush_own(max(0, deadline - time.monotonic()))


def _before_fork() -> None:
    # SQLite's locks are lost in a child that inherits an open connection.
    for recorder in list(_EVERY):
        if recorder._working.acquire(timeout=_FORK_WAIT):
            recorder._let_go()


def _after_fork_in_parent() -> None:
    for recorder in list(_EVERY):
        with suppress(RuntimeError):  # It was not acquired in time.
            recorder._working.release()


def _after_fork_in_child() -> None:
    for recorder in list(_EVERY):
        recorder._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
