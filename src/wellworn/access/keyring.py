"""The tokens' hashes in memory, kept up to date by a thread, so that no request waits for the store."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import anyio

from wellworn.access import keys
from wellworn.access.hosts import is_loopback
from wellworn.access.identity import Identity
from wellworn.errors import AccessError, SettingsError, WellwornError
from wellworn.settings import SQLITE, base_settings, load_settings, local_user

if TYPE_CHECKING:
    from wellworn.store.database import Store

logger = logging.getLogger("wellworn")

POLL_EVERY = 1.0

_LEAST_GAP = 0.05  # Between two looks at the store, however many unknown tokens arrive.
_LOCK_WAIT = 0.25
_FIRST_WAIT = 10.0
_HURRY_WAIT = 1.0


class Keyring:
    """The tokens of one home, for a server that listens on `address`. Close it, or use it in a `with` statement.

    Raises `AccessError` if the address is not loopback and no token is known.
    """

    def __init__(self, home: str | Path | None, address: str = "127.0.0.1", *, poll_every: float = POLL_EVERY) -> None:
        self.settings = base_settings(home)
        """As last read."""
        self.local = is_loopback(address)
        self.store_up = False
        """Whether the last look at the store succeeded. A store that has not been made yet counts as up."""
        self._poll_every = poll_every
        self._owner = Identity(self.settings.workspace, "admin", local_user(), None, secrets.token_hex(32))
        self._store: Store | None = None
        self._keys: list[keys.Key] | None = None
        self._by_digest: dict[str, keys.Key] = {}
        self._by_session: dict[str, keys.Key] = {}
        self._required: bool | None = None
        self._failure: str | None = None
        self._begun = self._ended = 0
        self._closed = False
        self._polling, self._wake, self._tried = threading.Lock(), threading.Event(), threading.Event()
        if (copy := keys.load(self.settings)) is not None:
            self._hold(copy, required=True)
        self._thread = threading.Thread(target=self._run, name="wellworn-tokens", daemon=True)
        self._thread.start()
        self._tried.wait(_FIRST_WAIT)
        if not self.local and not any(key.valid for key in self._by_digest.values()):
            self.close()
            fix = self._failure or "Make one with `wellworn tokens create NAME --role admin`."
            raise AccessError(f"{address} can be reached from other machines, so it needs a token first. {fix}")

    @property
    def known(self) -> bool:
        """Whether it is known which tokens there are, if any: now, or from an earlier look at the store."""
        return self._required is not None

    @property
    def owner(self) -> Identity | None:
        """Whom a request without a token is taken for: nobody, unless the server is on loopback and has no tokens."""
        return self._owner if self.local and self._required is False else None

    def workspaces(self) -> set[str]:
        """Those for which a request could be let in."""
        named = {key.workspace for key in self._by_digest.values() if key.valid}
        return named if self._required else {self._owner.workspace}

    async def check(self, token: str) -> Identity | None:
        """Whose token this is. One that may have been made just now has the store asked again."""
        digest = keys.digest(token)
        if digest not in self._by_digest and keys.TOKEN.fullmatch(token):
            await self._hurry()
        key = self._by_digest.get(digest)
        return key.identity() if key and key.valid else None

    async def check_session(self, cookie: str) -> Identity | None:
        digest = keys.digest(cookie.partition(".")[0])
        if digest not in self._by_session:
            await self._hurry()
        key = self._by_session.get(digest)
        return key.in_session(cookie) if key and key.valid else None

    def refresh(self) -> None:
        """Look at the store now, in the caller's thread."""
        with self._polling:
            self._begun += 1
            with suppress(SettingsError):  # Serving says what is wrong with them.
                self.settings = load_settings(self.settings.home)
            try:
                self._poll()
            except Exception as error:
                self._let_go()
                self.store_up = False
                if self._failure != str(error):
                    self._failure = str(error)
                    effect = "checks tokens against the last known hashes" if self._required else "cannot read tokens"
                    level = logging.WARNING if self._required else logging.DEBUG
                    unforeseen = None if isinstance(error, WellwornError) else error
                    logger.log(level, "Wellworn %s: %s", effect, error, exc_info=unforeseen)
            else:
                self.store_up, self._failure = True, None
            self._ended = self._begun

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join(_HURRY_WAIT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _hurry(self) -> None:
        wanted, deadline = self._begun + 1, time.monotonic() + _HURRY_WAIT
        if self.store_up:
            self._wake.set()
        while self.store_up and self._ended < wanted and time.monotonic() < deadline:
            await anyio.sleep(0.01)

    def _run(self) -> None:
        while not self._closed:
            self._wake.clear()
            self.refresh()
            self._tried.set()
            if not self._closed and self._wake.wait(self._poll_every) and not self._closed:
                time.sleep(_LEAST_GAP)
        with self._polling:
            self._let_go()

    def _poll(self) -> None:
        file = self.settings.database_url.removeprefix(SQLITE)
        # The imports below take most of a second, so they wait until there is a store.
        if file != self.settings.database_url and not self._required and not Path(file).exists():
            self._let_go()
            return self._hold([], required=False)

        from wellworn.access.tokens import every_key
        from wellworn.store.database import MissingStoreError, Store

        try:
            self._store = self._store or Store.open(self.settings, create=False, timeout=_LOCK_WAIT)
            found = every_key(self._store)
        except MissingStoreError:
            if self._required:  # A store that has vanished lets nobody in.
                raise
            self._let_go()
            found = []
        if found != self._keys:
            self._hold(found, required=bool(found))
            keys.save(self.settings, found)
        return None

    def _hold(self, found: list[keys.Key], *, required: bool) -> None:
        # In this order, no request sees a token while the server is still open.
        self._required = required
        self._by_digest = {key.digest: key for key in found}
        self._by_session = {key.session_digest: key for key in found}
        self._keys = found if found or not required else None

    def _let_go(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.close()
