"""Runs with their receipts, and a person's word on those that wait."""

import json
from functools import partial
from typing import get_args

from sqlalchemy import select, tuple_

from wellworn.catalog.builtin import catalog_tools
from wellworn.errors import RunError
from wellworn.running.records import ENDED, find_row, summary_of
from wellworn.running.runs import Runs
from wellworn.running.settling import Verdict
from wellworn.store import audit
from wellworn.store.run_tables import runs
from wellworn.web.dashboard.visit import PAGE_SIZE, Done, View, Visit, url


def index(visit: Visit) -> View:
    workspace = visit.store.workspace
    query = select(runs).where(runs.c.workspace == workspace).order_by(runs.c.started.desc(), runs.c.id.desc())
    with visit.store.read() as connection:
        if before := visit.text("before"):
            last = find_row(connection, workspace, None, before)
            query = query.where(tuple_(runs.c.started, runs.c.id) < (last.started, last.id))
        found = [summary_of(row) for row in connection.execute(query.limit(PAGE_SIZE + 1))]
    older = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    return View("runs.html", {"runs": found[:PAGE_SIZE], "older": older})


def show(visit: Visit) -> View:
    return View("run.html", {"run": _runs(visit).get(visit.text("id"))})


def answer(visit: Visit) -> Done:
    owner, run = _runs(visit), visit.text("id")
    waiting = owner.get(run).waiting
    typed = visit.text("answer")
    value = typed == "yes" if waiting and waiting.kind == "confirm" and typed in ("yes", "no") else typed
    # The place is always given, so that an answer to a question that has passed is refused.
    owner.answer(run, value, place=visit.text("place"), by=visit.by, proceed=bool(visit.text("proceed")))
    return _done(visit, "answered")


def settle(visit: Visit) -> Done:
    owner, run = _runs(visit), visit.text("id")
    verdict: Verdict | None = next((one for one in get_args(Verdict) if one == visit.text("verdict")), None)
    if verdict is None:
        raise RunError("Say whether the write took effect.")
    steps = owner.get(run).steps
    if not steps or steps[-1].started.isoformat() != visit.text("started"):
        raise RunError("The run has moved on since the page was loaded. Read it again first.")
    owner.settle(run, verdict, result=_value(visit.text("result")), by=visit.by, proceed=bool(visit.text("proceed")))
    return _done(visit, "answered")


def resume(visit: Visit) -> Done:
    owner = _runs(visit)
    run = owner.get(visit.text("id"))
    if run.status not in ENDED:
        with visit.store.write() as connection:  # First, since its writes are made even if this server then ends.
            audit.record(connection, visit.store.workspace, audit.Event(visit.by, "run.resume", run.id, owner.agent))
    owner.resume(run.id)
    return _done(visit, "resumed")


def cancel(visit: Visit) -> Done:
    _runs(visit).cancel(visit.text("id"), by=visit.by)
    return _done(visit, "cancelled")


def _runs(visit: Visit) -> Runs:
    """Those of the run's own agent."""
    with visit.store.read() as connection:
        agent = find_row(connection, visit.store.workspace, None, visit.text("id")).agent
    return Runs(visit.store, agent, partial(catalog_tools, by=visit.by))


def _value(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text or None


def _done(visit: Visit, notice: str) -> Done:
    return Done(url("runs", visit.text("id")), notice)
