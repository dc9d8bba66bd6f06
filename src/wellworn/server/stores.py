"""Where pages and MCP find a workspace's data."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.access.keyring import Keyring
from wellworn.errors import StoreError
from wellworn.settings import load_settings

if TYPE_CHECKING:
    from wellworn.store.database import Store

_LOCK_WAIT = 10.0


class SharedStore:
    """Opened when it is first wanted, and again after it has failed or the settings have changed."""

    def __init__(self, keyring: Keyring) -> None:
        self._home, self._own = keyring.settings.home, keyring.settings.workspace
        self._store: Store | None = None
        self._opening = threading.Lock()

    def of(self, workspace: str, *, create: bool = False) -> "Store":
        """Blocks. Raises `StoreError` or `SettingsError`."""
        from wellworn.store.database import Store

        settings, store = load_settings(self._home), self._store
        if store is None or store.settings != settings or not _answers(store):
            # Outside the lock, so that requests do not queue behind a database that hangs.
            store = Store.open(settings, create=create, timeout=_LOCK_WAIT)
            self._replace(store)
        return store.of(workspace)

    def project(self, workspace: str) -> Path:
        """The folder of its plans. They are files, so only the server's own workspace has the working folder."""
        return Path.cwd() if workspace == self._own else self._home / "workspaces" / workspace

    def close(self) -> None:
        self._replace(None)

    def _replace(self, store: "Store | None") -> None:
        with self._opening:
            before, self._store = self._store, store
        if before is not None:
            before.close()


def _answers(store: "Store") -> bool:
    try:
        with store.read():
            return True
    except StoreError:
        return False
