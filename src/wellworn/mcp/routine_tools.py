"""Routines and their runs over MCP. Only live routines are run, and nothing here makes one live."""

from functools import partial
from itertools import takewhile
from typing import Annotated, Any

from pydantic import Field

from wellworn.catalog.builtin import catalog_tools
from wellworn.catalog.offers import offered, signature
from wellworn.errors import RunError
from wellworn.language.words import Text
from wellworn.library.library import Library
from wellworn.mcp.caller import Seat
from wellworn.mcp.catalog_tools import catalog_of
from wellworn.mcp.paging import ITEMS, Cursor, each, more, page, plain, shortened, whole
from wellworn.mcp.toolset import grouped
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.project_steps import CHANGES_FILE, spelled
from wellworn.routines.project_steps import TOOLS as PROJECT_TOOLS
from wellworn.runs.receipts import Receipt, Status
from wellworn.runs.records import ENDED
from wellworn.runs.runs import Runs

_FAILURE = 4_500

Answer = Annotated[Any, Field(json_schema_extra={"type": "string"}, description="Text, or JSON that fits the schema.")]


def find(seat: Seat, query: str = "", cursor: Cursor = None) -> JsonObject:
    """The routines that can be run now, with their inputs; those that share words with `query` first."""
    asked = Text(query).content
    found = [
        {"name": routine.name, "description": routine.description, "takes": signature(routine)}
        for routine in offered(seat.store, seat.agent)
    ]
    found.sort(key=lambda one: -len(asked & Text(f"{one['name']} {one['description']}").content))
    return page("routines", found, cursor)


def runs(seat: Seat, status: Status | None = None, cursor: Cursor = None) -> JsonObject:
    """The latest runs."""
    found = _runs(seat).list(status, user=seat.user, limit=ITEMS + 1, before=cursor)
    shown = each(found[:ITEMS], without=("agent", "dry_run", "handed_over", "updated"))
    return {"runs": shown} | more(found[ITEMS - 1].id if len(found) > ITEMS else None)


def receipt(seat: Seat, run: str, cursor: Cursor = None) -> JsonObject:
    """A run's whole receipt: each step with its arguments and result."""
    return whole(_own(seat, run).to_json(), cursor)


def start(
    seat: Seat,
    name: str,
    inputs: JsonObject | None = None,
    user: str | None = None,
    dry_run: bool = False,
    run: str | None = None,
) -> JsonObject:
    """Run a routine. A dry run makes no write. With a `run` id of your own, calling again does not run it twice."""
    catalog_of(seat).require_sound(name)
    options: dict[str, Any] = {"user": seat.user_for(user), "dry_run": dry_run, "id": run, "live_only": True}
    options["project"] = seat.folder if seat.in_project else None
    return _brief(_runs(seat).start(name, inputs, tools=seat.tools, **options))


def answer(seat: Seat, run: str, place: str, answer: Answer) -> JsonObject:
    """Answer what a run is `waiting` for, at the `place` that it names. ask_model is for you. Put ask_user and confirm
    to the user, and pass on their very words."""
    now = _own(seat, run)
    if seat.elicits and now.waiting and now.waiting.kind == "confirm":
        return _brief(now)  # where the user can be asked, the model does not consent for them
    return reply(seat, run, answer, place, seat.actor, relayed=True)


def resume(seat: Seat, run: str, skip: bool = False) -> JsonObject:
    """Go on with a run that was interrupted, or that has steps `remaining` once you have mended what failed. No
    finished write is repeated. `skip` says that you have made the failed write yourself."""
    return _brief(_runs(seat).resume(_allowed(seat, run), skip=skip, by=seat.actor, tools=seat.tools))


def cancel(seat: Seat, run: str) -> JsonObject:
    """End a run. Nothing is undone."""
    return {"cancelled": _runs(seat).cancel(_own(seat, run).id, by=seat.actor).id}


def reply(seat: Seat, run: str, value: Json, place: str, by: str, *, relayed: bool = False) -> JsonObject:
    return _brief(_runs(seat).answer(_allowed(seat, run), value, place=place, relayed=relayed, by=by, tools=seat.tools))


def standing(seat: Seat, run: str) -> JsonObject:
    return _brief(_own(seat, run))


def _own(seat: Seat, run: str) -> Receipt:
    found = _runs(seat).get(run)
    if seat.user not in (None, found.user):
        raise RunError(f'The run "{run}" is not this user\'s.')
    return found


def _allowed(seat: Seat, run: str) -> str:
    """A person can start any routine or file, and can suspend one whose runs still wait. No agent takes those on."""
    found, library = _own(seat, run), Library(seat.store, seat.agent)
    if found.status not in ENDED and (
        found.version is None
        or library.get(found.routine, found.version).state != "live"
        or library.get(found.routine).state in ("suspended", "retired")
    ):
        raise RunError(f'The run "{run}" is of a routine that is not live, so only a person can go on with it.')
    return run


def _runs(seat: Seat) -> Runs:
    return Runs(seat.store, seat.agent, partial(catalog_tools, by=seat.actor))


def _brief(receipt: Receipt) -> JsonObject:
    """The question stays whole: nobody should agree to a read-back that was cut short."""
    steps = [
        f"{spelled(step.name, step.arguments) if step.name in PROJECT_TOOLS else step.name or step.kind}: {step.status}"
        for step in receipt.steps
        if not (step.name in PROJECT_TOOLS and step.status == "retried")
    ]
    diffs = [step.result for step in receipt.steps if receipt.dry_run and step.name in CHANGES_FILE]
    head = {"run": receipt.id, "status": receipt.status, "routine": receipt.routine, "version": receipt.version}
    body: JsonObject = {"reason": receipt.reason, "outputs": receipt.outputs, "said": receipt.said}
    body |= {"verified": receipt.verified, "steps": steps, "dry_run": receipt.dry_run}
    body |= {"diffs": diffs, "remaining": receipt.remaining}
    recent = takewhile(lambda step: step.kind not in ("ask_user", "confirm"), reversed(receipt.steps))
    preface = [step.text for step in recent if step.kind == "say"][::-1]
    waiting = {"waiting": plain(receipt.waiting) | ({"preface": preface} if preface else {})} if receipt.waiting else {}
    told: JsonObject = shortened(plain({name: value for name, value in body.items() if value}))
    # Whoever is to mend a failure needs the end of its output, however long the rest is.
    return head | waiting | told | ({"reason": receipt.reason[-_FAILURE:]} if receipt.remaining else {})


RUN = grouped(
    "routine_run",
    "Run a routine",
    "reaches_out",
    'Have a whole job done, checked and receipted in one call. Only the status "done" means done.',
    start=start,
    answer=answer,
    resume=resume,
    cancel=cancel,
)
TOOLS = (
    grouped(
        "routine_read",
        "Find routines and runs",
        "reads",
        "Look for a routine before you work a job out yourself. New ones appear at any time.",
        find=find,
        runs=runs,
        receipt=receipt,
    ),
    RUN,
)
