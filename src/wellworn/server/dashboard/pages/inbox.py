"""One list of all that awaits a person."""

from collections.abc import Callable
from contextlib import suppress

from wellworn.catalog.gaps import Gaps
from wellworn.errors import CatalogError, FactError
from wellworn.memory.review import FactReview
from wellworn.server.dashboard.visit import PAGE_SIZE, ChangedError, FormResult, PageView, Visit, url
from wellworn.server.dashboard.waiting import waiting_routines, waiting_runs


def index(visit: Visit) -> PageView:
    store = visit.store
    values = {
        "routines": waiting_routines(store),
        "facts": FactReview(store).pending(limit=PAGE_SIZE),
        "runs": waiting_runs(store),
        "gaps": Gaps(store).ranked(),
        "most": PAGE_SIZE,
        "last_fact": _named(visit, "fact", FactReview(store).get),
        "last_gap": _named(visit, "gap", Gaps(store).get),
    }
    return PageView("inbox.html", values)


def close_gap(visit: Visit) -> FormResult:
    gaps = Gaps(visit.store)
    if (gap := gaps.get(visit.number("number") or 0)).closed:
        raise ChangedError(
            f"Gap {gap.number} is closed already" + (f", with the note: {gap.note}" if gap.note else ".")
        )
    gaps.close(gap.number, visit.by, visit.text("note"))
    return FormResult(url("inbox", gap=gap.number))


def _named(visit: Visit, name: str, get: Callable[[int], object]) -> object:
    """What was last dealt with, as it now stands. It may have been erased since."""
    with suppress(FactError, CatalogError):
        return (number := visit.number(name)) and get(number)
    return None
