"""What the server holds for each workspace."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass

from wellworn.deciding.decision import Forwarded
from wellworn.errors import StoreError
from wellworn.messages.model import JsonObject
from wellworn.server.proxy import Proxy
from wellworn.server.upstreams import Upstreams
from wellworn.serving.calls import Caller, Passage
from wellworn.serving.gateway import Gateway, Steers
from wellworn.serving.telemetry import Reporter, Telemetry


@dataclass(frozen=True, slots=True)
class Workspace:
    loop: Steers
    proxy: Proxy
    telemetry: Telemetry


class Workspaces:
    """Each has its own loop, proxy and metrics, so nothing in memory is shared.

    `open_loop` may block. The calls of a workspace for which it gives None are only forwarded.
    """

    def __init__(
        self, open_loop: Callable[[str], Steers | None], upstreams: Upstreams, default: Caller, reporter: Reporter
    ) -> None:
        self.upstreams = upstreams
        self.default = default
        """For requests that name no agent."""
        self.reporter = reporter
        self.unknown = self._assemble("", _NoStore())
        """For calls whose workspace cannot be known yet. They are forwarded, and no more."""
        self._open_loop = open_loop
        self._open: dict[str, Workspace] = {}
        self._opening = threading.Lock()

    def open(self, name: str) -> Workspace:
        with self._opening:
            if name not in self._open:
                self._open[name] = self._assemble(name, self._open_loop(name) or _NoStore())
            return self._open[name]

    async def get(self, name: str) -> Workspace:
        return self._open.get(name) or await asyncio.to_thread(self.open, name)

    def _assemble(self, name: str, loop: Steers) -> Workspace:
        telemetry = Telemetry(name, self.reporter)
        return Workspace(loop, Proxy(Gateway(loop), self.upstreams, self.default, telemetry), telemetry)


class _NoStore:
    settings = None

    def decider_for(self, caller: Caller) -> Forwarded:
        return Forwarded("the store or the settings cannot be read")

    def names_stored(self, agent: str) -> None:
        """Nothing is known."""

    def recording(self, caller: Caller) -> bool:
        return False

    def observe(self, passage: Passage) -> None:
        """Nothing is recorded."""

    def outcome(self, caller: Caller, success: bool) -> None:
        """Nothing is recorded."""

    def keep_turn(self, id: str, data: JsonObject) -> None:
        raise StoreError("The store has not been reached yet.")

    def kept_turn(self, id: str) -> JsonObject | None:
        raise StoreError("The store has not been reached yet.")
