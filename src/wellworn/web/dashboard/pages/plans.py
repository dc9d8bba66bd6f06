"""Plans. They are files, and these pages only read them."""

from wellworn.plans.plans import Plans
from wellworn.web.dashboard.visit import NotFoundError, View, Visit

_ENTRIES_A_PAGE = 100


def index(visit: Visit) -> View:
    plans = Plans(visit.project, checks=False)
    return View(
        "plans.html", {"plans": sorted(plans.list(), key=lambda one: one.finished), "problems": plans.problems()}
    )


def show(visit: Visit) -> View:
    plans, name = Plans(visit.project, checks=False), visit.text("name")
    # Only what the list shows, since the folder may hold other documents.
    if plan := next((one for one in plans.list() if one.name == name), None):
        end = min(visit.number("before") or len(plan.log), len(plan.log))
        return View("plan.html", {"plan": plan, "start": max(0, end - _ENTRIES_A_PAGE), "end": end})
    if problem := plans.problems().get(name):
        return View("problem.html", {"title": f"The plan {name} cannot be read", "message": problem})
    raise NotFoundError("There is no such plan.")
