"""From a request to its page: the access control, the form, and what is shown if that is refused or fails."""

import hmac
import json
import logging
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import BinaryIO
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import Scope

from wellworn.access import keys
from wellworn.access.control import COOKIE, AccessControl, Refusal
from wellworn.access.identity import Identity, Role, identity_of
from wellworn.access.keyring import Keyring
from wellworn.errors import SettingsError, StoreError, WellwornError
from wellworn.server.dashboard import rendering
from wellworn.server.dashboard.rendering import problem_page, sign_in_page
from wellworn.server.dashboard.sitemap import PAGES, DashboardPage
from wellworn.server.dashboard.visit import MAX_UPLOAD, FormResult, NotFoundError, PageView, UnconfirmedError, Visit
from wellworn.server.workspaces import SharedStore

logger = logging.getLogger("wellworn")

MAX_FORM = 2**16
"""Bytes."""

_DROPPED = "Your sign-in had ended, so the form that you sent was not acted on. Sign in, and then send it again."

_OWN_PATH = re.compile(r"/(?![/\\])[\x21-\x7e]{0,2000}")


class Dashboard:
    def __init__(
        self,
        keyring: Keyring,
        store: SharedStore,
        refusals: Counter[str],
        frozen: bool,
        run_in_background: Callable[[str, str], None] | None,
    ) -> None:
        self._run_in_background = run_in_background
        self._frozen = frozen
        self._keyring = keyring
        self._store = store
        self._refusals = refusals

    def routes(self) -> list[Route]:
        def access(
            role: Role | None, sign_in: Callable[[Scope], Response] | None = None, most: int = MAX_FORM
        ) -> list[Middleware]:
            refuse = partial(self._refuse, sign_in)
            return [Middleware(AccessControl, self._keyring, role, most, sessions=True, refuse=refuse)]

        def route(page: DashboardPage) -> Route:
            middleware = access(page.role, partial(_sign_in_for, page), MAX_UPLOAD if page.takes_files else MAX_FORM)
            return Route(page.path, partial(self._visit, page), methods=[page.method], middleware=middleware)

        signing_in = SigningIn(self._keyring, self._store, self._refusals)
        return [
            *map(route, PAGES),
            Route("/sign-in", signing_in.show, methods=["GET"], middleware=access(None)),
            Route("/sign-in", signing_in.enter, methods=["POST"], middleware=access(None)),
            Route("/sign-out", signing_in.leave, methods=["POST"], middleware=access("agent", lambda _: signed_out())),
            Route("/static/{name}", rendering.static_file, middleware=access(None)),
        ]

    async def _visit(self, page: DashboardPage, request: Request) -> Response:
        try:
            return await self._read(page, request)
        finally:
            await request.close()  # Its files.

    async def _read(self, page: DashboardPage, request: Request) -> Response:
        given, files = dict(request.query_params), list[tuple[str, BinaryIO]]()
        if page.method == "POST":
            try:
                if page.takes_files:
                    sent = (await request.form()).multi_items()
                    given |= {name: one for name, one in sent if isinstance(one, str)}
                    files = [(one.filename, one.file) for _, one in sent if not isinstance(one, str) and one.filename]
                else:
                    given |= dict(parse_qsl((await request.body()).decode(errors="replace")))
            except ClientDisconnect:
                return Response(status_code=400)
            key = identity_of(request.scope).form_key
            if not hmac.compare_digest(given.get("form_key", "").encode(errors="replace"), key.encode()):
                self._refusals["stale_form"] += 1
                return rendering.problem_page(403, "This form is out of date, so nothing was changed. Load it again.")
        return await run_in_threadpool(self._answer, page, request, given | request.path_params, files)

    def _answer(
        self, page: DashboardPage, request: Request, given: dict[str, str], files: list[tuple[str, BinaryIO]]
    ) -> Response:
        from wellworn.server.dashboard.waiting import count_waiting
        from wellworn.store.database import MissingStoreError

        identity = identity_of(request.scope)
        frame = rendering.Frame(identity, page.section, self._frozen, self._run_in_background is not None)
        open_store = cache(partial(self._store.of, identity.workspace, create=page.takes_files))
        sending = json.dumps([page.path, given], sort_keys=True) if given.get("once") else ""
        project = self._store.project(identity.workspace)
        visit = Visit(identity, open_store, given, project, sending, files, self._run_in_background)
        try:
            result = _act(page, visit, frame, request) if page.method == "POST" else page(visit)
            if isinstance(result, FormResult):
                return RedirectResponse(result.url, 303)
            with suppress(MissingStoreError):  # Plans are files, and need none.
                frame.waiting = count_waiting(visit.store)
            return rendering.page(result, frame, 409 if frame.refusal else 200)
        except MissingStoreError:
            if page.method == "GET" and not request.path_params:
                return rendering.page(PageView("unused.html"), frame)
            return rendering.problem_page(404, "Nothing has been stored yet.", frame)
        except (StoreError, SettingsError) as error:
            # It names files and hosts, which are the operator's business.
            cause = str(error) if identity.token is None else "The store or the settings cannot be read just now."
            return rendering.problem_page(503, cause, frame)
        except WellwornError as error:
            return rendering.problem_page(404, str(error), frame)
        except Exception:
            logger.exception("Wellworn failed on the page %s.", page.path)
            return rendering.problem_page(500, "That is a bug in Wellworn. The server's log says where.", frame)

    def _refuse(self, sign_in: Callable[[Scope], Response] | None, scope: Scope, refusal: Refusal) -> Response:
        self._refusals[refusal.code] += 1
        if sign_in and refusal.status == 401:
            return sign_in(scope)
        return rendering.problem_page(refusal.status, refusal.message)


def _act(page: DashboardPage, visit: Visit, frame: rendering.Frame, request: Request) -> PageView | FormResult:
    """Do what a form asks. If that is refused, the page that it came from says why, and shows what is now true."""
    from wellworn.server.dashboard.form_keys import once

    back = page.address(request.scope)
    result: PageView | FormResult
    try:
        guarded = page.once and visit.sending
        result = once(visit.store, visit.sending, partial(page, visit), FormResult(back)) if guarded else page(visit)
    except UnconfirmedError as asked:
        fields = {name: value for name, value in visit.given.items() if name not in ("form_key", "once", "ask")}
        action = quote(request.scope["path"], errors="replace") + back[len(back.partition("?")[0]) :]
        result = PageView("confirm.html", {"asked": asked, "action": action, "fields": fields, "back": back})
    except (StoreError, SettingsError, NotFoundError):
        raise
    except WellwornError as error:
        frame.refusal, frame.typed = str(error), visit.given
        result = page.origin(replace(visit, given={"agent": visit.text("agent"), **request.path_params}))
    return result


def _sign_in_for(page: DashboardPage, scope: Scope) -> Response:
    return rendering.sign_in_page(401, page.address(scope), _DROPPED if page.method == "POST" else "")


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
        from wellworn.access.tokens import AccessTokens

        if identity.session:
            AccessTokens(self._store.of(identity.workspace)).sign_out(identity)
            self._keyring.refresh()


def signed_out() -> Response:
    return _without_cookie(RedirectResponse("/sign-in", 303))


def _without_cookie(response: Response) -> Response:
    response.delete_cookie(COOKIE, httponly=True)
    return response
