"""The server's background process: `python -m wellworn.server.background CHORE LOG_FORMAT HOME WORKSPACE…`.

It ends when its input does.
"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable

from wellworn.errors import WellwornError
from wellworn.server import history_uploads
from wellworn.serving import logs
from wellworn.settings import load_settings
from wellworn.store.database import MissingStoreError, Store

logger = logging.getLogger("wellworn")


def learn(store: Store) -> None:
    from wellworn.proving.background import relearn

    relearn(store)


def tidy_memory(store: Store) -> None:
    """Consolidate facts, and delete the threads and runs that have expired. Replicas may do so at the same time."""
    from wellworn.memory.consolidation import consolidate
    from wellworn.memory.threads.pruning import delete_expired
    from wellworn.runs.records import expire

    if delete_expired(store).threads:
        store.wipe_deleted()
    expire(store)
    consolidate(store)


CHORES: dict[str, Callable[[Store], None]] = {"learning": learn, "memory": tidy_memory, "upload": history_uploads.learn}


def _end_with_input() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)  # An open transaction is rolled back by whoever opens the store next.


def _main(chore: str, log_format: str, home: str, *workspaces: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process.
    threading.Thread(target=_end_with_input, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)
    logs.configure("json" if log_format == "json" else "text")
    for workspace in workspaces:
        try:
            with Store.open(load_settings(home), create=False) as store:
                CHORES[chore](store.of(workspace))
        except MissingStoreError:
            return
        except WellwornError as error:
            logger.warning("Wellworn's background work (%s) stopped in %s: %s", chore, workspace, error)
        except Exception:  # The other workspaces still get their turn.
            logger.exception("Wellworn's background work (%s) failed in %s.", chore, workspace)


if __name__ == "__main__":
    _main(*sys.argv[1:])
