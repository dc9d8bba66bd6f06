"""The server's background process: `python -m wellworn.server.background TASK LOG_FORMAT HOME WORKSPACE…`.

It ends when its input does.
"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable

from sqlalchemy import func, select

from wellworn.errors import StoreError, WellwornError
from wellworn.server import history_uploads
from wellworn.serving import logs
from wellworn.settings import load_settings
from wellworn.store import notes
from wellworn.store.database import MissingStoreError, Store
from wellworn.store.tables import conversations, routine_versions

logger = logging.getLogger("wellworn")


def due_agents(store: Store) -> dict[str, int]:
    """Each with the number of its latest conversation."""
    column, due = conversations.c, {}
    mine = column.workspace == store.workspace
    with store.read() as connection:
        for agent, last in connection.execute(
            select(column.agent, func.max(column.number)).where(mine).group_by(column.agent)
        ).all():
            learned = select(func.max(routine_versions.c.learned_through)).where(
                routine_versions.c.workspace == store.workspace, routine_versions.c.agent == agent
            )
            since = max(
                connection.scalar(learned) or 0, int(notes.read(connection, store.workspace, _note(agent)) or 0)
            )
            new = connection.scalar(select(func.count()).where(mine, column.agent == agent, column.number > since))
            if (new or 0) >= store.settings.relearn_after:
                due[agent] = last
    return due


def note_attempt(store: Store, agent: str, through: int) -> None:
    """So that a history that taught nothing, or could not be learned, is not tried again before it has grown."""
    with store.write() as connection:
        notes.write(connection, store.workspace, _note(agent), str(through))


def _note(agent: str) -> str:
    return f"learned {agent}"


def relearn(store: Store) -> list[str]:
    """Learn each agent that has enough new history, unless another process is at it. No write is made live."""
    learned = []
    with store.alone("learning") as alone:
        for agent, through in (due_agents(store) if alone else {}).items():
            from wellworn.proving.pipeline import Pipeline

            try:
                report = Pipeline(store, agent).learn()
            except StoreError:  # It may well pass, so this does not count as an attempt.
                raise
            except Exception:  # The other agents still get their turn.
                logger.exception("Wellworn could not learn the agent %r.", agent)
            else:
                live = sum(one.state == "live" for one in report.routines)
                logger.info(
                    "Learned the agent %r from %d conversations. Live routines: %d.", agent, report.conversations, live
                )
                learned.append(agent)
            note_attempt(store, agent, through)
    return learned


def tidy_memory(store: Store) -> None:
    """Consolidate facts, and delete the threads and runs that have expired. Replicas may do so at the same time."""
    from wellworn.memory.consolidation import consolidate
    from wellworn.memory.threads.pruning import delete_expired
    from wellworn.runs.records import expire

    if delete_expired(store).threads:
        store.wipe_deleted()
    expire(store)
    consolidate(store)


TASKS: dict[str, Callable[[Store], object]] = {
    "learning": relearn,
    "memory": tidy_memory,
    "upload": history_uploads.learn,
}


def _end_with_input() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)  # An open transaction is rolled back by whoever opens the store next.


def _main(task: str, log_format: str, home: str, *workspaces: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process.
    threading.Thread(target=_end_with_input, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)
    logs.configure("json" if log_format == "json" else "text")
    for workspace in workspaces:
        try:
            with Store.open(load_settings(home), create=False) as store:
                TASKS[task](store.of(workspace))
        except MissingStoreError:
            return
        except WellwornError as error:
            logger.warning("Wellworn's background work (%s) stopped in %s: %s", task, workspace, error)
        except Exception:  # The other workspaces still get their turn.
            logger.exception("Wellworn's background work (%s) failed in %s.", task, workspace)


if __name__ == "__main__":
    _main(*sys.argv[1:])
