"""Trading a token for a session cookie."""

import re
from collections import Counter
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from wellworn.access import keys
from wellworn.access.guard import COOKIE
from wellworn.access.identity import Identity, identity_of
from wellworn.access.keyring import Keyring
from wellworn.errors import SettingsError, StoreError
from wellworn.server.dashboard.rendering import problem_page, sign_in_page
from wellworn.server.stores import SharedStore

_OWN_PATH = re.compile(r"/(?![/\\])[\x21-\x7e]{0,2000}")


class SigningIn:
    def __init__(self, keyring: Keyring, store: SharedStore, refusals: Counter[str]) -> None:
        self._keyring = keyring
        self._store = store
        self._refusals = refusals

    async def show(self, request: Request) -> Response:
        return RedirectResponse("/", 303) if self._keyring.owner else sign_in_page(200, "/")

    async def enter(self, request: Request) -> Response:
        try:
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        except ClientDisconnect:
            return Response(status_code=400)
        token, wanted = form.get("token", "").strip(), form.get("next", "/")
        wanted = wanted if _OWN_PATH.fullmatch(wanted) else "/"
        if (identity := await self._keyring.check(token)) is None:
            self._refusals["invalid_token"] += 1
            return sign_in_page(401, wanted, "That token is unknown, has expired or was revoked.")
        if not identity.may("reviewer"):
            self._refusals["wrong_role"] += 1
            return sign_in_page(
                403, wanted, "That is an agent's token. The dashboard needs a reviewer's or an admin's."
            )
        response = RedirectResponse(wanted, 303)
        # TLS ends at a reverse proxy, so only the browser knows whether it is in use.
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, keys.new_session(token), keys.SESSION_SECONDS, secure=secure, httponly=True)
        return response

    async def leave(self, request: Request) -> Response:
        try:
            await run_in_threadpool(self._end, identity_of(request.scope))
        except (StoreError, SettingsError):
            said = "This browser is signed out. The store is out of reach, so a copy of its cookie would still work."
            return _without_cookie(problem_page(503, said))
        return signed_out()

    def _end(self, identity: Identity) -> None:
        from wellworn.access.tokens import Tokens

        if identity.session:
            Tokens(self._store.of(identity.workspace)).sign_out(identity)
            self._keyring.refresh()


def signed_out() -> Response:
    return _without_cookie(RedirectResponse("/sign-in", 303))


def _without_cookie(response: Response) -> Response:
    response.delete_cookie(COOKIE, httponly=True)
    return response
