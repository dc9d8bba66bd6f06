"""`POST /wellworn/outcome`: how a conversation ended."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from wellworn.messages.model import Json
from wellworn.providers import strict_json
from wellworn.serving.calls import Caller
from wellworn.serving.conversation import label
from wellworn.serving.gateway import Head, Steers, error_body

PATH = "/wellworn/outcome"

_MAX_BODY = 2**14
_KEYS = ("success", "user", "conversation", "agent")


async def take_outcome(request: Request, loop: Steers, default: Caller) -> Response:
    # A web page can post text to a local port unasked, but not JSON.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return _refusal(415, "Send the outcome as JSON, with Content-Type: application/json.")
    body = b""
    try:
        async for piece in request.stream():
            if len(body := body + piece) > _MAX_BODY:
                return _refusal(413, f"An outcome may have at most {_MAX_BODY} bytes.")
        given = strict_json.loads(body)
    except (ValueError, ClientDisconnect):
        return _refusal(400, "The body is not JSON.")
    try:
        caller = _caller(given, default)
    except TypeError as error:
        return _refusal(400, str(error))
    if not loop.recording(caller):
        return _refusal(409, "This server records nothing, so it takes no outcomes.")
    loop.outcome(caller, given["success"])
    return JSONResponse({"status": "accepted"}, 202)


def _caller(given: Json, default: Caller) -> Caller:
    if not isinstance(given, dict) or not isinstance(given.get("success"), bool):
        raise TypeError('The body must be an object whose "success" is true or false.')
    if given.keys() - set(_KEYS):
        raise TypeError(f"An outcome has no other keys than {', '.join(_KEYS)}.")
    user, conversation, agent = (label(name, given.get(name)) for name in _KEYS[1:])
    if user is None and conversation is None:
        raise TypeError('Name the "conversation", the "user" or both, as in the X-Wellworn headers of the calls.')
    return Caller(agent or default.agent, user, conversation, default.mode)


def _refusal(status: int, message: str) -> Response:
    body = error_body(Head("POST", PATH, {}), "invalid_outcome", message)
    return Response(body.content, status, media_type=body.content_type)
