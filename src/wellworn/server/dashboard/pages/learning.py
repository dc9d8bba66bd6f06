"""Learning from history files, for those who have no shell where the server runs."""

from contextlib import suppress
from functools import partial

from wellworn.errors import HistoryError
from wellworn.server import history_uploads
from wellworn.server.dashboard.visit import FormResult, PageView, Visit
from wellworn.store.database import MissingStoreError


def index(visit: Visit) -> PageView:
    progress = None
    with suppress(MissingStoreError):
        progress = history_uploads.progress(visit.store)
    return PageView("learning.html", {"progress": progress})


def upload(visit: Visit) -> FormResult:
    if visit.run_in_background is None:
        raise HistoryError("This server does not learn. Run `wellworn learn FILE` where the store is.")
    if not visit.files:
        raise HistoryError("Choose at least one file of conversations.")
    run = partial(visit.run_in_background, "upload", visit.store.workspace)
    history_uploads.begin(visit.store, visit.agent, visit.files, visit.by, run)
    return FormResult("/learning")
