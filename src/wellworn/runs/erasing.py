"""Taking runs out of the store. Their journals follow by their foreign key."""

import logging
from datetime import timedelta

from sqlalchemy import Connection, delete, select

from wellworn.errors import StoreError
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.run_tables import runs

_AT_A_TIME = 100  # Other writers get their turn in between.

_log = logging.getLogger(__name__)


def erase(connection: Connection, workspace: str, user: str) -> int:
    """Erase a user's runs with every agent, and return how many. One that is running stops before its next call."""
    return connection.execute(delete(runs).where(runs.c.workspace == workspace, runs.c.user_group == user)).rowcount


def expire(store: Store) -> None:
    """Erase the runs that ended more than `retention_days` ago. If the store fails, that is left to the next call."""
    if (days := store.settings.retention_days) is None:
        return
    mine, oldest = runs.c.workspace == store.workspace, now() - timedelta(days=days)
    old = select(runs.c.id).where(mine, runs.c.status.in_(("done", "failed")), runs.c.updated < oldest)
    old = old.where(runs.c.pending.is_(None))  # A write in doubt stays until it is settled.
    try:
        with store.read() as connection:
            found = connection.scalars(old).all()
        for start in range(0, len(found), _AT_A_TIME):
            some = old.where(runs.c.id.in_(found[start : start + _AT_A_TIME]))
            with store.write() as connection:
                connection.execute(delete(runs).where(mine, runs.c.id.in_(some)))
        if found:
            store.wipe_deleted()
    except StoreError as error:
        _log.warning("Old runs could not be erased: %s", error)
