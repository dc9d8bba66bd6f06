"""Routines and their runs over MCP. Only live routines are run, and nothing here makes one live."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import takewhile
from typing import Annotated, Any, TypeAlias

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import Field

from wellworn.catalog.menus import offered, signature
from wellworn.catalog.tools import catalog_tools
from wellworn.errors import RunError
from wellworn.language.words import Text
from wellworn.library.library import Library
from wellworn.mcp.catalog_tools import catalog_of
from wellworn.mcp.toolset import (
    ITEMS,
    ArgumentError,
    Cursor,
    McpCaller,
    each,
    grouped,
    more,
    page,
    plain,
    shortened,
    whole,
)
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.project_steps import CHANGES_FILE, spelled
from wellworn.routines.project_steps import TOOLS as PROJECT_TOOLS
from wellworn.runs.receipts import Receipt, RunStatus
from wellworn.runs.records import ENDED
from wellworn.runs.runs import Runs

_FAILURE = 4_500

Answer = Annotated[Any, Field(json_schema_extra={"type": "string"}, description="Text, or JSON that fits the schema.")]

Context: TypeAlias = ServerRequestContext[Any, Any]
InThread: TypeAlias = Callable[[Callable[[], JsonObject]], Awaitable[JsonObject]]

_KEY = "answer"
_FIELDS = {"ask_user": {"type": "string", "title": "Answer"}, "confirm": {"type": "boolean", "title": "Yes, go on"}}


def find(caller: McpCaller, query: str = "", cursor: Cursor = None) -> JsonObject:
    """The routines that can be run now, with their inputs; those that share words with `query` first."""
    asked = Text(query).content
    found = [
        {"name": routine.name, "description": routine.description, "takes": signature(routine)}
        for routine in offered(caller.store, caller.agent)
    ]
    found.sort(key=lambda one: -len(asked & Text(f"{one['name']} {one['description']}").content))
    return page("routines", found, cursor)


def runs(caller: McpCaller, status: RunStatus | None = None, cursor: Cursor = None) -> JsonObject:
    """The latest runs."""
    found = _runs(caller).list(status, user=caller.user, limit=ITEMS + 1, before=cursor)
    shown = each(found[:ITEMS], without=("agent", "dry_run", "handed_over", "updated"))
    return {"runs": shown} | more(found[ITEMS - 1].id if len(found) > ITEMS else None)


def receipt(caller: McpCaller, run: str, cursor: Cursor = None) -> JsonObject:
    """A run's whole receipt: each step with its arguments and result."""
    return whole(_own(caller, run).to_json(), cursor)


def start(
    caller: McpCaller,
    name: str,
    inputs: JsonObject | None = None,
    user: str | None = None,
    dry_run: bool = False,
    run: str | None = None,
) -> JsonObject:
    """Run a routine. A dry run makes no write. With a `run` id of your own, calling again does not run it twice."""
    catalog_of(caller).require_sound(name)
    options: dict[str, Any] = {"user": caller.user_for(user), "dry_run": dry_run, "id": run, "live_only": True}
    options["project"] = caller.folder if caller.in_project else None
    return _brief(_runs(caller).start(name, inputs, tools=caller.tools, **options))


def answer(caller: McpCaller, run: str, place: str, answer: Answer) -> JsonObject:
    """Answer what a run is `waiting` for, at the `place` that it names. ask_model is for you. Put ask_user and confirm
    to the user, and pass on their very words."""
    now = _own(caller, run)
    if caller.elicits and now.waiting and now.waiting.kind == "confirm":
        return _brief(now)  # where the user can be asked, the model does not consent for them
    return reply(caller, run, answer, place, caller.actor, relayed=True)


def resume(caller: McpCaller, run: str, skip: bool = False) -> JsonObject:
    """Go on with a run that was interrupted, or that has steps `remaining` once you have mended what failed. No
    finished write is repeated. `skip` says that you have made the failed write yourself."""
    return _brief(_runs(caller).resume(_allowed(caller, run), skip=skip, by=caller.actor, tools=caller.tools))


def cancel(caller: McpCaller, run: str) -> JsonObject:
    """End a run. Nothing is undone."""
    return {"cancelled": _runs(caller).cancel(_own(caller, run).id, by=caller.actor).id}


def reply(caller: McpCaller, run: str, value: Json, place: str, by: str, *, relayed: bool = False) -> JsonObject:
    return _brief(
        _runs(caller).answer(_allowed(caller, run), value, place=place, relayed=relayed, by=by, tools=caller.tools)
    )


def standing(caller: McpCaller, run: str) -> JsonObject:
    return _brief(_own(caller, run))


def _own(caller: McpCaller, run: str) -> Receipt:
    found = _runs(caller).get(run)
    if caller.user not in (None, found.user):
        raise RunError(f'The run "{run}" is not this user\'s.')
    return found


def _allowed(caller: McpCaller, run: str) -> str:
    """A person can start any routine or file, and can suspend one whose runs still wait. No agent takes those on."""
    found, library = _own(caller, run), Library(caller.store, caller.agent)
    if found.status not in ENDED and (
        found.version is None
        or library.get(found.routine, found.version).state != "live"
        or library.get(found.routine).state in ("suspended", "retired")
    ):
        raise RunError(f'The run "{run}" is of a routine that is not live, so only a person can go on with it.')
    return run


def _runs(caller: McpCaller) -> Runs:
    return Runs(caller.store, caller.agent, partial(catalog_tools, by=caller.actor))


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


# Putting a run's questions to the user through the client, where it can do that.
#
# Up to revision 2025-11-25 the server asks in mid-call. Since then, the call ends with the question and the client
# repeats it with the answer. Either way the run waits in the store, so an answer that never comes loses nothing.


def can_ask(context: Context) -> bool:
    """A capability that names no mode is for forms, which were once the only one."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


async def run(
    context: Context, caller: McpCaller, params: types.CallToolRequestParams, in_thread: InThread
) -> JsonObject | types.InputRequiredResult:
    asking = caller.elicits
    if params.request_state is None:
        state = await in_thread(partial(RUN.call, caller, params.arguments or {}))
    else:
        run, kind, place = _asked(params.request_state)
        response = (params.input_responses or {}).get(_KEY)
        state, asking = await _answered(caller, run, kind, place, response, in_thread)
    while asking and (waiting := state.get("waiting", {})).get("kind") in _FIELDS:
        asked = state["run"], waiting["kind"], waiting["place"]
        message = "\n\n".join((*waiting.get("preface", ()), waiting["text"]))
        schema = {"type": "object", "properties": {_KEY: _FIELDS[waiting["kind"]]}, "required": [_KEY]}
        if context.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS:
            request = types.ElicitRequest(
                params=types.ElicitRequestFormParams(message=message, requested_schema=schema)
            )
            return types.InputRequiredResult(input_requests={_KEY: request}, request_state=json.dumps(asked))
        try:
            response = await context.session.elicit_form(message, schema, context.request_id)
        except MCPError:
            break
        state, asking = await _answered(caller, *asked, response, in_thread)
    return state


async def _answered(
    caller: McpCaller, run: str, kind: str, place: str, response: object, in_thread: InThread
) -> tuple[JsonObject, bool]:
    """Where the run stands afterwards, and whether the user did answer. To decline a `confirm` is to say no."""
    value: object = None
    if isinstance(response, types.ElicitResult) and response.action == "accept":
        value = (response.content or {}).get(_KEY)
    elif isinstance(response, types.ElicitResult) and response.action == "decline" and kind == "confirm":
        value = False
    if value is None:
        return await in_thread(partial(standing, caller, run)), False
    return await in_thread(partial(reply, caller, run, value, place, f"the user of {caller.actor}")), True


def _asked(state: str) -> tuple[str, str, str]:
    """The state needs no seal: it only names a run, which is looked up in the caller's workspace like any other."""
    try:
        run, kind, place = map(str, json.loads(state))
    except (TypeError, ValueError, RecursionError):
        raise ArgumentError("The requestState is not one that this server gave.") from None
    return run, kind, place
