"""What the server holds for each workspace."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.access.keyring import Keyring
from wellworn.errors import StoreError
from wellworn.server.proxy import Proxy
from wellworn.server.upstreams import Upstreams
from wellworn.serving.calls import Caller
from wellworn.serving.gateway import Controller, Gateway, OnlyForwards
from wellworn.serving.telemetry import Reporter, Telemetry
from wellworn.settings import load_settings

if TYPE_CHECKING:
    from wellworn.store.database import Store

_LOCK_WAIT = 10.0
_NO_STORE = "the store or the settings cannot be read"


@dataclass(frozen=True, slots=True)
class Workspace:
    loop: Controller
    proxy: Proxy
    telemetry: Telemetry


class Workspaces:
    """Each has its own loop, proxy and metrics, so nothing in memory is shared.

    `open_loop` may block. The calls of a workspace for which it gives None are only forwarded.
    """

    def __init__(
        self, open_loop: Callable[[str], Controller | None], upstreams: Upstreams, default: Caller, reporter: Reporter
    ) -> None:
        self.upstreams = upstreams
        self.default = default
        """For requests that name no agent."""
        self.reporter = reporter
        self.unknown = self._assemble("", OnlyForwards(_NO_STORE))
        """For calls whose workspace cannot be known yet. They are forwarded, and no more."""
        self._open_loop = open_loop
        self._open: dict[str, Workspace] = {}
        self._opening = threading.Lock()

    def open(self, name: str) -> Workspace:
        with self._opening:
            if name not in self._open:
                self._open[name] = self._assemble(name, self._open_loop(name) or OnlyForwards(_NO_STORE))
            return self._open[name]

    async def get(self, name: str) -> Workspace:
        return self._open.get(name) or await asyncio.to_thread(self.open, name)

    def _assemble(self, name: str, loop: Controller) -> Workspace:
        telemetry = Telemetry(name, self.reporter)
        return Workspace(loop, Proxy(Gateway(loop), self.upstreams, self.default, telemetry), telemetry)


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
