"""Lists of runs by their true status: what is stored as running may have lost its process."""

from itertools import islice
from typing import Any, get_args

from sqlalchemy import Select, tuple_

from wellworn.errors import RunError
from wellworn.runs.receipts import Status, Summary
from wellworn.runs.records import ENDED, find_row, summary_of
from wellworn.store.database import Store
from wellworn.store.run_tables import runs

CANCELLED_IN_DOUBT = (runs.c.status == "failed") & runs.c.pending.is_not(None)


def latest(store: Store, query: Select[Any], status: str | None, limit: int, before: str | None) -> list[Summary]:
    """Of the workspace's runs that `query` selects, newest first. A cancelled one may still need attention."""
    if status is not None and status not in get_args(Status):
        raise RunError(f'No run is "{status}". The statuses are: {", ".join(get_args(Status))}.')
    query = query.where(runs.c.workspace == store.workspace).order_by(runs.c.started.desc(), runs.c.id.desc())
    doubts = status == "needs_attention"
    if status is not None:
        stored = runs.c.status.in_([status] if status in ENDED else [status, "running"])
        query = query.where(stored | CANCELLED_IN_DOUBT if doubts else stored)
    with store.read() as connection:
        if before is not None:
            last = find_row(connection, store.workspace, None, before)
            query = query.where(tuple_(runs.c.started, runs.c.id) < (last.started, last.id))
        with connection.execute(query if status not in (None, *ENDED) else query.limit(max(limit, 0))) as rows:
            found = (one for one in map(summary_of, rows) if status in (None, one.status) or (doubts and one.in_doubt))
            return [*islice(found, max(limit, 0))]
