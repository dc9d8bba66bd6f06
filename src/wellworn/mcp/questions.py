"""Putting a run's questions to the user through the client, where it can do that.

Up to revision 2025-11-25 the server asks in mid-call. Since then, the call ends with the question and the client
repeats it with the answer. Either way the run waits in the store, so an answer that never comes loses nothing.
"""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeAlias

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from wellworn.mcp import routine_tools
from wellworn.mcp.caller import Seat
from wellworn.mcp.toolset import ArgumentError
from wellworn.messages.model import JsonObject

Context: TypeAlias = ServerRequestContext[Any, Any]
InThread: TypeAlias = Callable[[Callable[[], JsonObject]], Awaitable[JsonObject]]

_KEY = "answer"
_FIELDS = {"ask_user": {"type": "string", "title": "Answer"}, "confirm": {"type": "boolean", "title": "Yes, go on"}}


def can_ask(context: Context) -> bool:
    """A capability that names no mode is for forms, which were once the only one."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


async def run(
    context: Context, seat: Seat, params: types.CallToolRequestParams, in_thread: InThread
) -> JsonObject | types.InputRequiredResult:
    asking = seat.elicits
    if params.request_state is None:
        state = await in_thread(partial(routine_tools.RUN.call, seat, params.arguments or {}))
    else:
        run, kind, place = _asked(params.request_state)
        response = (params.input_responses or {}).get(_KEY)
        state, asking = await _answered(seat, run, kind, place, response, in_thread)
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
        state, asking = await _answered(seat, *asked, response, in_thread)
    return state


async def _answered(
    seat: Seat, run: str, kind: str, place: str, response: object, in_thread: InThread
) -> tuple[JsonObject, bool]:
    """Where the run stands afterwards, and whether the user did answer. To decline a `confirm` is to say no."""
    value: object = None
    if isinstance(response, types.ElicitResult) and response.action == "accept":
        value = (response.content or {}).get(_KEY)
    elif isinstance(response, types.ElicitResult) and response.action == "decline" and kind == "confirm":
        value = False
    if value is None:
        return await in_thread(partial(routine_tools.standing, seat, run)), False
    return await in_thread(partial(routine_tools.reply, seat, run, value, place, f"the user of {seat.actor}")), True


def _asked(state: str) -> tuple[str, str, str]:
    """The state needs no seal: it only names a run, which is looked up in the caller's workspace like any other."""
    try:
        run, kind, place = map(str, json.loads(state))
    except (TypeError, ValueError, RecursionError):
        raise ArgumentError("The requestState is not one that this server gave.") from None
    return run, kind, place
