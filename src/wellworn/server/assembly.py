"""A whole server, with all that runs beside it."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from operator import attrgetter
from pathlib import Path

import uvicorn

from wellworn.access.keyring import Keyring
from wellworn.errors import WellwornError
from wellworn.server.app import App
from wellworn.server.listening import create_server
from wellworn.server.upstreams import Upstreams
from wellworn.server.workspaces import Workspaces
from wellworn.serving.calls import Caller
from wellworn.serving.logs import LogFormat, log_call
from wellworn.serving.loop import Loop
from wellworn.serving.telemetry import Listener, Reporter, spans_from_environment
from wellworn.settings import Settings

logger = logging.getLogger("wellworn")

_LOOK_EVERY = 0.2
_STOP_WAIT = 5.0


@contextmanager
def assembled(
    home: Path | None,
    address: str,
    upstreams: Upstreams,
    default: Caller,
    log_format: LogFormat = "text",
    *,
    frozen: bool = False,
    log_calls: bool = False,
) -> Iterator[uvicorn.Server]:
    """A server for a socket that listens on `address`. Leaving the block writes what it has recorded and traced."""
    with ExitStack() as stack:
        keyring = stack.enter_context(Keyring(home, address))
        spans = stack.enter_context(spans_from_environment())
        listeners: list[Listener] = [*([log_call] if log_calls else []), *([spans] if spans else [])]
        reporter = stack.enter_context(closing(Reporter(listeners, reads_answers=spans is not None)))
        upkeep = stack.enter_context(closing(Upkeep(keyring, frozen=frozen, log_format=log_format)))
        workspaces = Workspaces(upkeep.open_loop, upstreams, default, reporter)
        upkeep.start(workspaces.open)
        app = App(workspaces, keyring, frozen=frozen, run_in_background=None if frozen else upkeep.run)
        yield create_server(app, keyring.settings.shutdown_seconds)


# The server's background work. What is heavy runs in another process, one at a time, so that it holds up no call.


class Upkeep:
    """Gives each workspace that has a token a loop, and unless `frozen` has it learn and tidy its memory."""

    def __init__(self, keyring: Keyring, *, frozen: bool, log_format: LogFormat) -> None:
        self._keyring = keyring
        self._home = keyring.settings.home
        self._frozen = frozen
        self._log_format = log_format
        self._loops: list[Loop] = []
        self._closed = threading.Event()
        self._busy = threading.Lock()
        self._threads: list[threading.Thread] = []

    def open_loop(self, workspace: str) -> Loop:
        loop = Loop(self._home, self._frozen, workspace=workspace)
        self._loops.append(loop)
        loop.start_recording()
        return loop

    def start(self, open_workspace: Callable[[str], object]) -> None:
        """Returns once the routines of every workspace are loaded, so that the first call can be served."""
        self._open_all(open_workspace)
        jobs: list[Callable[[], None]] = [partial(self._follow_tokens, open_workspace)]
        if not self._frozen:
            jobs.append(partial(self._repeat, "learning", attrgetter("relearn_seconds"), self._due_to_learn))
            jobs.append(partial(self._repeat, "memory", attrgetter("upkeep_seconds"), self._workspaces))
        self._threads = [threading.Thread(target=job, name="wellworn-upkeep", daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Stop the work, and write what was recorded."""
        self._closed.set()
        for thread in self._threads:
            thread.join(_STOP_WAIT)
        # Side by side, since each may wait for a store that is down.
        closing = [threading.Thread(target=loop.close, daemon=True) for loop in self._loops]
        for thread in closing:
            thread.start()
        for thread in closing:
            thread.join()

    def run(self, task: str, *workspaces: str) -> None:
        """Returns when the task is done, or the server ends."""
        # The process ends when its input does, which happens even if this one is killed.
        # With -P, a file in the working folder cannot pass for a module.
        command = [sys.executable, "-P", "-m", "wellworn.server.background", task, self._log_format, str(self._home)]
        with self._busy:
            if self._closed.is_set():
                return
            with subprocess.Popen([*command, *workspaces], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    if self._closed.wait(_LOOK_EVERY):
                        process.kill()
                        return
        if process.returncode:
            logger.warning("Wellworn's background process (%s) ended with the status %d.", task, process.returncode)

    def _open_all(self, open_workspace: Callable[[str], object]) -> None:
        for name in self._workspaces():
            open_workspace(name)

    def _follow_tokens(self, open_workspace: Callable[[str], object]) -> None:
        while not self._closed.wait(1):
            self._open_all(open_workspace)

    def _repeat(self, task: str, seconds: Callable[[Settings], float], workspaces: Callable[[], list[str]]) -> None:
        last = time.monotonic()
        while not self._closed.wait(_LOOK_EVERY):
            if self._keyring.store_up and 0 < seconds(self._keyring.settings) <= time.monotonic() - last:
                try:
                    if names := workspaces():
                        self.run(task, *names)
                except (OSError, WellwornError) as error:
                    logger.warning("Wellworn could not start its background work (%s): %s", task, error)
                last = time.monotonic()

    def _workspaces(self) -> list[str]:
        return sorted(self._keyring.workspaces())

    def _due_to_learn(self) -> list[str]:
        from wellworn.server.background import due_agents
        from wellworn.store.database import MissingStoreError, Store

        with suppress(MissingStoreError), Store.open(self._keyring.settings, create=False) as store:
            return [name for name in self._workspaces() if due_agents(store.of(name))]
        return []
