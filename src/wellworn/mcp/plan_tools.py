"""Plans over MCP. No argument here takes a check, since that is a command: a person writes those into the file."""

from pydantic import BaseModel, ConfigDict

from wellworn.mcp.toolset import Cursor, McpCaller, grouped, page, plain, shortened, whole
from wellworn.messages.model import JsonObject
from wellworn.plans.model import NewStep
from wellworn.plans.plans import LEASE_SECONDS, Plans

_LEFT_OUT = ("path", "timeout")


class Planned(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    after: tuple[int, ...] = ()
    done_when: str = ""
    recover: str = ""


def plans_of(caller: McpCaller) -> Plans:
    return Plans(caller.folder, caller.store, caller.agent, checks=caller.in_project)


def list_(caller: McpCaller, cursor: Cursor = None) -> JsonObject:
    """Every plan."""
    plans = plans_of(caller)
    found: list[JsonObject] = [
        {
            "name": one.name,
            "goal": one.goal,
            "finished": one.finished,
            "done": len(one.having("done")),
            "steps": len(one.steps),
        }
        for one in plans.list()
    ]
    return page("plans", found + [{"name": name, "problem": why} for name, why in plans.problems().items()], cursor)


def next_(caller: McpCaller, name: str | None = None, by: str | None = None) -> JsonObject:
    """All that you need to go on: the goal, what is done, the next step and the latest notes."""
    return _short(plans_of(caller).next(name, by=by))


def show(caller: McpCaller, name: str, cursor: Cursor = None) -> JsonObject:
    """A whole plan, with its evidence and log."""
    return whole(plain(plans_of(caller).get(name), without=_LEFT_OUT), cursor)


def new(caller: McpCaller, name: str, goal: str, steps: list[Planned], done_when: str = "", by: str = "") -> JsonObject:
    """Start a plan. Steps count from 1; a step's `after` lists those that it depends on."""
    plans = plans_of(caller)
    if not caller.in_project:
        caller.folder.mkdir(parents=True, exist_ok=True)
    plans.new(
        name,
        goal,
        [NewStep(**dict(step)) for step in steps],
        done_when=done_when,
        by=by or caller.actor,
    )
    return _short(plans.next(name))


def add(
    caller: McpCaller, name: str, text: str, after: tuple[int, ...] = (), done_when: str = "", by: str = ""
) -> JsonObject:
    """Add a step at the end."""
    return _short(plans_of(caller).add(name, NewStep(text, after, done_when), by=by or caller.actor))


def claim(caller: McpCaller, name: str, by: str, step: int | None = None, lease: float = LEASE_SECONDS) -> JsonObject:
    """Take a step, by default the first that is free, for `lease` seconds, and get its brief."""
    return _short(plans_of(caller).claim(name, step, by=by, lease=lease))


def renew(caller: McpCaller, name: str, step: int, by: str, lease: float = LEASE_SECONDS) -> JsonObject:
    """Extend your own claim."""
    return _short(plans_of(caller).renew(name, step, by=by, lease=lease))


def release(caller: McpCaller, name: str, step: int, by: str, text: str = "") -> JsonObject:
    """Give a claimed step back, with a note."""
    return _short(plans_of(caller).release(name, step, by=by, note=text))


def done(
    caller: McpCaller,
    name: str,
    step: int,
    what: str,
    where: str,
    how: str,
    verified: str,
    by: str = "",
    run: str | None = None,
) -> JsonObject:
    """Tick a step, with evidence: what changed, where, how it was applied and how it was verified. Hollow answers are
    refused. `run` cites a routine's receipt."""
    evidence = {"what": what, "where": where, "how": how, "verified": verified}
    return _short(plans_of(caller).done(name, step, **evidence, by=by or caller.actor, receipt=run))


def log(caller: McpCaller, name: str, text: str, step: int | None = None, by: str = "") -> JsonObject:
    """Leave a note for whoever comes next."""
    return _short(plans_of(caller).log(name, text, step=step, by=by or caller.actor))


def finish(caller: McpCaller, name: str, by: str = "") -> JsonObject:
    """Close a plan whose every step is done with evidence."""
    return {"name": name, "finished": plans_of(caller).finish(name, by=by or caller.actor).finished}


def _short(value: object) -> JsonObject:
    short: JsonObject = shortened(plain(value, without=_LEFT_OUT))
    return short


TOOLS = (
    grouped("plan_read", "Read plans", "reads", "Plans outlast your context.", list=list_, next=next_, show=show),
    grouped(
        "plan_write",
        "Work on a plan",
        "changes",
        "`by` is your own name, the same in every call. For a `wellworn plan` command in a brief, use that action.",
        new=new,
        add=add,
        claim=claim,
        renew=renew,
        release=release,
        done=done,
        log=log,
        finish=finish,
    ),
)
