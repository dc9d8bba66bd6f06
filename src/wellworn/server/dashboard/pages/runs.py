"""Runs with their receipts, and a person's word on those that wait."""

from functools import partial
from typing import get_args

from sqlalchemy import select

from wellworn.catalog.tools import catalog_tools
from wellworn.errors import RunError
from wellworn.runs.orders import from_text
from wellworn.runs.receipts import RunStatus
from wellworn.runs.records import ENDED, RunRecord, find_row, latest, read_record
from wellworn.runs.runs import Runs
from wellworn.runs.unknown_writes import Settlement, doubt_of
from wellworn.server.dashboard.visit import PAGE_SIZE, ChangedError, FormResult, PageView, Visit, url
from wellworn.store import audit
from wellworn.store.tables import runs


def index(visit: Visit) -> PageView:
    status = visit.text("status")
    found = latest(visit.store, select(runs), status or None, PAGE_SIZE + 1, visit.text("before") or None)
    older = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    return PageView(
        "runs.html", {"runs": found[:PAGE_SIZE], "older": older, "status": status, "statuses": get_args(RunStatus)}
    )


def show(visit: Visit) -> PageView:
    record = _record(visit)
    run = record.receipt()
    return PageView("run.html", {"run": run, "doubt": doubt_of(record) if run.in_doubt else None})


def answer(visit: Visit) -> FormResult:
    owner, run = _runs(visit), visit.text("id")
    waiting = owner.get(run).waiting
    typed = visit.text("answer")
    value = typed == "yes" if waiting and waiting.kind == "confirm" and typed in ("yes", "no") else typed
    # The place is always given, so that an answer to a question that has passed is refused.
    owner.answer(run, value, place=visit.text("place"), by=visit.by, proceed=bool(visit.text("proceed")))
    return _done(visit)


def settle(visit: Visit) -> FormResult:
    owner, run = _runs(visit), visit.text("id")
    verdict: Settlement | None = next((one for one in get_args(Settlement) if one == visit.text("verdict")), None)
    if verdict is None:
        raise RunError("Say whether the write took effect.")
    doubt = doubt_of(_record(visit))
    if doubt is None or doubt.step.started.isoformat() != visit.text("started"):
        raise ChangedError("The run has moved on since the page was loaded. This is how it stands now.")
    owner.settle(run, verdict, result=_result(visit.text("result")), by=visit.by, proceed=bool(visit.text("proceed")))
    return _done(visit)


def resume(visit: Visit) -> FormResult:
    owner = _runs(visit)
    run = owner.get(visit.text("id"))
    if run.status not in ENDED:
        with visit.store.write() as connection:  # First, since its writes are made even if this server then ends.
            audit.record(connection, visit.store.workspace, audit.Event(visit.by, "run.resume", run.id, owner.agent))
    owner.resume(run.id)
    return _done(visit)


def cancel(visit: Visit) -> FormResult:
    owner = _runs(visit)
    if (run := owner.get(visit.text("id"))).status not in ENDED:
        made = [step.name for step in run.steps if step.effect == "write" and step.status == "done"]
        after = [
            "It cannot be taken up again.",
            f"What it wrote is not undone: {', '.join(dict.fromkeys(made))}." if made else "",
            "Its write in doubt stays in the inbox until it is settled."
            if run.steps[-1:] and run.steps[-1].status == "unknown"
            else "",
        ]
        visit.ask_first(f"Cancel this run of {run.routine}?", " ".join(filter(None, after)), "Cancel the run")
    owner.cancel(run.id, by=visit.by)
    return _done(visit)


def _record(visit: Visit) -> RunRecord:
    with visit.store.read() as connection:
        return read_record(connection, find_row(connection, visit.store.workspace, None, visit.text("id")))


def _runs(visit: Visit) -> Runs:
    """Those of the run's own agent."""
    with visit.store.read() as connection:
        agent = find_row(connection, visit.store.workspace, None, visit.text("id")).agent
    return Runs(visit.store, agent, partial(catalog_tools, by=visit.by))


def _result(typed: str) -> object:
    value = from_text(typed, is_text=False) if typed else None
    if value is typed and typed.startswith(("{", "[")):
        raise RunError('The result looks like JSON, but cannot be read as such. Write it as in {"id": "R1"}.')
    return value


def _done(visit: Visit) -> FormResult:
    return FormResult(url("runs", visit.text("id")))
