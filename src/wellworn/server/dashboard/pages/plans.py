"""Plans. They are files, and these pages only read them."""

from wellworn.errors import PlanError, did_you_mean
from wellworn.plans.plans import Plans
from wellworn.server.dashboard.visit import NotFoundError, PageView, Visit

_ENTRIES_A_PAGE = 100


def index(visit: Visit) -> PageView:
    plans = Plans(visit.project, checks=False)
    return PageView(
        "plans.html", {"plans": sorted(plans.list(), key=lambda one: one.finished), "problems": plans.problems()}
    )


def show(visit: Visit) -> PageView:
    plans, name = Plans(visit.project, checks=False), visit.text("name")
    # Only what the list shows, since the folder may hold other documents.
    listed = {one.name: one for one in plans.list()}
    if plan := listed.get(name):
        end = min(visit.number("before") or len(plan.log), len(plan.log))
        return PageView("plan.html", {"plan": plan, "start": max(0, end - _ENTRIES_A_PAGE), "end": end})
    if problem := plans.problems().get(name) or _lack(plans, name):
        return PageView("problem.html", {"title": f"The plan {name} cannot be read", "message": problem})
    raise NotFoundError(f"There is no such plan.{did_you_mean(name, listed)}")


def _lack(plans: Plans, name: str) -> str:
    try:
        lacking = "steps" if plans.get(name).goal else "goal"
    except PlanError:
        return ""
    return f"Its file is there, but no {lacking} can be found in it. Check how its headings are spelled."
