"""The server's background work. What is heavy runs in another process, one at a time, so that it holds up no call."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from wellworn.access.keyring import Keyring
from wellworn.server.workspaces import Workspaces
from wellworn.serving.logs import LogFormat
from wellworn.serving.loop import Loop
from wellworn.serving.refresh import LiveRoutines
from wellworn.serving.relearning import Relearner

logger = logging.getLogger("wellworn")

_LOOK_EVERY = 0.2
_STOP_WAIT = 5.0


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
        loop.start_relearning(partial(_Learner, self, workspace))
        return loop

    def start(self, workspaces: Workspaces) -> None:
        """Returns once the routines of every workspace are loaded, so that the first call can be served."""
        self._open_all(workspaces)
        jobs: list[Callable[[], None]] = [partial(self._follow_tokens, workspaces)]
        if not self._frozen:
            jobs.append(self._tend_memory)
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

    def run(self, chore: str, *workspaces: str) -> None:
        """Returns when the chore is done, or the server ends."""
        # The process ends when its input does, which happens even if this one is killed.
        # With -P, a file in the working folder cannot pass for a module.
        command = [sys.executable, "-P", "-m", "wellworn.server.background", chore, self._log_format, str(self._home)]
        with self._busy:
            if self._closed.is_set():
                return
            with subprocess.Popen([*command, *workspaces], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    if self._closed.wait(_LOOK_EVERY):
                        process.kill()
                        return
        if process.returncode:
            logger.warning("Wellworn's background process (%s) ended with the status %d.", chore, process.returncode)

    def _open_all(self, workspaces: Workspaces) -> None:
        for name in sorted(self._keyring.workspaces()):
            workspaces.open(name)

    def _follow_tokens(self, workspaces: Workspaces) -> None:
        while not self._closed.wait(1):
            self._open_all(workspaces)

    def _tend_memory(self) -> None:
        last = time.monotonic()
        while not self._closed.wait(_LOOK_EVERY):
            if self._keyring.store_up and 0 < self._keyring.settings.upkeep_seconds <= time.monotonic() - last:
                try:
                    self.run("memory", *sorted(self._keyring.workspaces()))
                except OSError as error:
                    logger.warning("Wellworn could not tidy its memory: %s", error)
                last = time.monotonic()


class _Learner(Relearner):
    """Learns one workspace, in its turn with the server's other chores."""

    def __init__(self, upkeep: Upkeep, workspace: str, home: Path, routines: LiveRoutines) -> None:
        self._chore = partial(upkeep.run, "learning", workspace)
        super().__init__(home, routines)

    def _learn(self) -> None:
        self._chore()
