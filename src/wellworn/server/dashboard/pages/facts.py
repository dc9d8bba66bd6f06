"""Facts with their history, and a person's word on them."""

from functools import partial

from wellworn.memory.facts import STATUSES, Fact
from wellworn.memory.review import FactReview
from wellworn.server.dashboard.visit import PAGE_SIZE, FormResult, PageView, Visit, stamp, url


def index(visit: Visit) -> PageView:
    status, user, words = visit.text("status") or "live", visit.text("user"), visit.text("find")
    found = partial(FactReview(visit.store).list, user=user or None, containing=words or None, limit=PAGE_SIZE)
    page = found(status=None if status == "all" else status, cursor=visit.text("before") or None)
    others = [one for one in STATUSES if one != status] if (words or user) and status != "all" else []
    elsewhere = {one: hits for one in others if (hits := found(status=one)).facts}
    values = {"page": page, "elsewhere": elsewhere, "status": status, "statuses": STATUSES, "user": user, "find": words}
    return PageView("facts.html", values)


def show(visit: Visit) -> PageView:
    facts, number = FactReview(visit.store), _number(visit)
    versions = facts.history(number, limit=PAGE_SIZE, cursor=visit.text("before") or None)
    fact = facts.get(number)
    return PageView(
        "fact.html", {"fact": fact, "seen": _seen(fact), "versions": versions, "changes": facts.changes(number)}
    )


def approve(visit: Visit) -> FormResult:
    FactReview(visit.store).approve(_number(visit), by=visit.by)
    return _done(visit)


def decline(visit: Visit) -> FormResult:
    facts = FactReview(visit.store)
    if (fact := facts.get(_number(visit))).status == "pending":
        visit.ask_first(f"Decline fact {fact.id}?", f"Its text is erased for good:\n\n{fact.text}", "Decline it")
    facts.decline(fact.id, by=visit.by, reason=visit.text("reason"))
    return _done(visit)


def rollback(visit: Visit) -> FormResult:
    facts = FactReview(visit.store)
    fact = facts.get(_number(visit))
    visit.expect(_seen(fact), f"Fact {fact.id} has changed")
    facts.rollback(fact.id, by=visit.by)
    return _done(visit)


def _seen(fact: Fact) -> str:
    return stamp(fact.status, fact.writes)


def _number(visit: Visit) -> int:
    return visit.number("id") or 0


def _done(visit: Visit) -> FormResult:
    return FormResult(
        url("inbox", fact=_number(visit)) if visit.text("back") == "inbox" else url("facts", _number(visit))
    )
