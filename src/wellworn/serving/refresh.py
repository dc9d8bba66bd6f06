"""The live routines in memory, kept up to date by a thread, so that no call waits for the store."""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from wellworn.deciding.decision import Forwarded
from wellworn.errors import StoreError, WellwornError
from wellworn.settings import SQLITE, Settings, load_settings

if TYPE_CHECKING:
    from wellworn.serving.loading import Loaded

logger = logging.getLogger("wellworn")

POLL_EVERY = 1.0
MAX_AGE = 60.0
"""Seconds out of touch with the store after which nothing is served, since a routine may have been suspended."""

_FIRST_LOAD_WAIT = 10.0  # Reached only when the disk hangs. A store that is missing, locked or damaged fails sooner.
_FORK_WAIT = 5.0


class LiveRoutines:
    """The routines and the settings of one home. Nothing that goes wrong with the home is raised: it is logged once.

    With `frozen`, the first routines that load are kept for good, and only the switch is still followed.
    """

    def __init__(
        self, home: Path, *, frozen: bool = False, poll_every: float = POLL_EVERY, max_age: float = MAX_AGE
    ) -> None:
        self._home = home
        self._frozen = frozen
        self._poll_every = poll_every
        self._max_age = float("inf") if frozen else max_age
        self._loaded: Loaded | None = None
        self._confirmed = time.monotonic()
        self._absence = Forwarded("the routines are still loading")
        self._failure: str | None = None
        self._closed = False
        self.settings: Settings | None = None
        """As last read, or None while they cannot be."""
        self.switched_on = True
        self._start()
        _EVERY.add(self)

    def wait(self) -> None:
        """Return once the first attempt to load has ended, well or not."""
        if self._loaded is None:
            self._tried.wait(max(0, self._patient_until - time.monotonic()))

    def usable(self) -> "Loaded | Forwarded":
        """The routines, or why none may be served."""
        if self._process != os.getpid():  # Some servers fork without running Python's hooks.
            self._start()
        loaded = self._loaded
        if loaded is None:
            return self._absence
        if time.monotonic() - self._confirmed > self._max_age:
            return Forwarded("out of touch with the store")
        return loaded

    def current(self) -> "Loaded | None":
        loaded = self.usable()
        return None if isinstance(loaded, Forwarded) else loaded

    def refresh(self) -> None:
        """Look at the store now, in the caller's thread."""
        with self._polling:
            self._poll()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(_FIRST_LOAD_WAIT)

    def _start(self) -> None:
        """Also runs in a forked child, which has no thread and cannot trust the locks that it inherited."""
        self._polling = threading.RLock()
        self._tried, self._wake = threading.Event(), threading.Event()
        self._patient_until = time.monotonic() + _FIRST_LOAD_WAIT
        self._process = os.getpid()
        self._thread = threading.Thread(target=self._run, name="wellworn-refresh", daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            self._fail("no thread could be started", error)
            self._tried.set()

    def _run(self) -> None:
        while not self._closed:
            self.refresh()
            self._tried.set()
            self._wake.wait(self._poll_every)

    def _poll(self) -> None:
        started, before = time.monotonic(), self._loaded
        if self._frozen and before:
            from wellworn.serving.loading import is_switched_on

            with suppress(Exception):  # Frozen routines need no store.
                self.switched_on = is_switched_on(before.settings)
            return None
        settings = None
        try:
            self.settings = settings = load_settings(self._home)
            file = settings.database_url.removeprefix(SQLITE)
            if file != settings.database_url and not Path(file).exists():
                return self._miss(file)

            from wellworn.serving.loading import load
            from wellworn.store.database import MissingStoreError

            try:
                # After a failure it may be another store, whose revisions count from the start again.
                loaded = load(settings, before if self._failure is None else None, frozen=self._frozen)
            except MissingStoreError as missing:  # Its tables are still being made.
                return self._miss(str(missing.args[0]))  # not the URL, which may hold a password
        except Exception as error:
            self.settings = settings
            return self._fail("the store or the settings cannot be read", error)
        self._loaded, self._confirmed, self.switched_on = loaded, started, loaded.switched_on
        for problem in sorted(loaded.problems.difference(before.problems if before else ()), key=str):
            logger.warning("Wellworn does not serve a routine that fails its checks: %s", problem)
        if self._failure is not None:
            self._failure = None
            logger.info("Wellworn has loaded its routines from %s.", self._home)
        return None

    def _miss(self, file: str) -> None:
        # Recording makes one, so this is the usual start and nothing to warn of.
        level = logging.WARNING if self._frozen or self._loaded else logging.INFO
        self._fail("there is no store", StoreError(f"There is no store at {file} yet."), level)

    def _fail(self, reason: str, error: Exception, level: int = logging.WARNING) -> None:
        self._absence = Forwarded(reason)
        if self._failure != str(error):
            self._failure = str(error)
            effect = f"will forward every call in {self._max_age:g} seconds" if self._loaded else "forwards every call"
            unforeseen = None if isinstance(error, WellwornError) else error
            logger.log(level, "Wellworn cannot load routines, and %s: %s", effect, error, exc_info=unforeseen)


_EVERY: WeakSet[LiveRoutines] = WeakSet()


def _before_fork() -> None:
    # SQLite's locks are lost in a child that inherits an open connection, so let any poll end first.
    for routines in list(_EVERY):
        routines._polling.acquire(timeout=_FORK_WAIT)


def _after_fork_in_parent() -> None:
    for routines in list(_EVERY):
        with suppress(RuntimeError):  # It was not acquired in time.
            routines._polling.release()


def _after_fork_in_child() -> None:
    for routines in list(_EVERY):
        routines._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
