"""The checks of `wellworn doctor`. Each looks, and none changes or creates anything."""

import os
import platform
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from http.client import HTTPException
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import func, select

from wellworn.access.tokens import every_token
from wellworn.cli.common import counted
from wellworn.deciding.queries import which_values
from wellworn.deciding.situation import Situation
from wellworn.errors import WellwornError
from wellworn.helper.asking import messages_of, most_tokens
from wellworn.helper.client import Client
from wellworn.language.embeddings import embedder
from wellworn.library.snapshot import load_snapshot
from wellworn.messages.model import User
from wellworn.recording.spool import Spool
from wellworn.recording.trail import DROPPED_COUNTER, fixes
from wellworn.settings import DATABASE_FILE, SQLITE, HelperSettings, Settings, base_settings, load_settings
from wellworn.store import counters
from wellworn.store.database import MissingStoreError, Store, stored_revision
from wellworn.store.health import HealthCheck, examine
from wellworn.store.tables import REVISION, conversations, routine_versions, routines

_WAIT = 5.0
_HELPER_WAIT = 30.0
_USUAL_SPOOL = 16 * 2**20


def check_up(home: Path | None, *, connect: bool) -> Iterator[HealthCheck]:
    yield HealthCheck("wellworn", "ok", f"Version {version('wellworn')}, on Python {platform.python_version()}.")
    settings = base_settings(home)
    file = settings.home / "wellworn.toml"
    try:
        settings = load_settings(home)
    except WellwornError as error:
        yield HealthCheck("settings", "failed", f"{error} Meanwhile nothing is recorded or served.")
    else:
        told = f"{file} is valid." if file.exists() else f"The defaults, since there is no {file}."
        yield HealthCheck("settings", "ok", told)
    try:
        yield from _of_store(settings)
    except MissingStoreError as error:
        yield HealthCheck("store", "warning", str(error))
    except WellwornError as error:
        yield HealthCheck("store", "failed", str(error))
    if not settings.database_url.startswith(SQLITE) and (settings.home / DATABASE_FILE).is_file():
        unused = f"{settings.home / DATABASE_FILE} is not in use, since WELLWORN_DATABASE_URL names another store"
        yield HealthCheck(
            "home", "warning", f"{unused}. Run `wellworn store copy` if you have not, and then delete it."
        )
    if (waiting := (spool := Spool(settings)).size()) > _USUAL_SPOOL:
        fix = "A running server or client stores them, and so does `wellworn report`"
        yield HealthCheck(
            "recording", "warning", f"{waiting / 2**20:,.0f} MB of calls are waiting in {spool.folder}. {fix}."
        )
    yield _of_embeddings(settings)
    if settings.helper:
        yield _of_helper(settings.helper)
    if connect:
        yield from _of_upstreams(settings)


def _of_store(settings: Settings) -> Iterator[HealthCheck]:
    with Store.open(settings, create=False, timeout=_WAIT, upgrade=False) as store:
        with store.read() as connection:
            found = stored_revision(connection)
        if found != REVISION:
            fix = "The next command upgrades it, so run `wellworn store backup FILE` first"
            yield HealthCheck("store", "warning", f"The store at {store.location} is from an older release. {fix}.")
            return
        for check in examine(store):
            yield check
            if check.status == "failed" and check.name in ("store", "tables"):
                return
        yield from _of_history(store)
        yield from _of_routines(store)
        yield _of_tokens(store)


def _of_history(store: Store) -> Iterator[HealthCheck]:
    column = conversations.c
    query = select(func.count(), func.max(column.updated)).where(column.workspace == store.workspace)
    with store.read() as connection:
        count, latest = connection.execute(query).one()
        dropped = counters.current(connection, store.workspace, DROPPED_COUNTER)
    when = f", the latest at {latest:%Y-%m-%d %H:%M} UTC" if latest else ""
    yield HealthCheck("history", "ok", f"{counted(count, 'conversation')} in the workspace {store.workspace}{when}.")
    if dropped:
        yield HealthCheck(
            "recording", "warning", f"{counted(dropped, 'call')} went unrecorded. The agent's log says why."
        )


def _of_routines(store: Store) -> Iterator[HealthCheck]:
    snapshot, settings, column = load_snapshot(store), store.settings, routine_versions.c
    query = select(column.agent, column.name).join(routines)
    query = query.where(column.workspace == store.workspace, column.state == "suspended")
    with store.read() as connection:
        suspended = connection.execute(query.order_by(column.agent, column.name)).all()
    live = sum(map(len, snapshot.live.values()))
    hint = "" if live else " `wellworn learn` learns from the history."
    yield HealthCheck("routines", "ok", f"{live:,} live, {sum(map(len, snapshot.shadow.values())):,} in shadow.{hint}")
    for problem in snapshot.problems:
        yield HealthCheck("routines", "failed", f"Not served: {problem}")
    if names := ", ".join(sorted({name for _, name in snapshot.voided})):
        fix = "Each goes without a helper if it passed so, and is otherwise not served, until `wellworn prove` has run"
        yield HealthCheck("routines", "warning", f"Proved with a helper that is no longer set: {names}. {fix}.")
    for agent, name in suspended:
        whose = "" if agent == "default" else f" --agent {agent}"
        yield HealthCheck(
            "routines", "warning", f"{name} is suspended. `wellworn routines show {name}{whose}` says why."
        )
    obstacles = {
        "Serving is switched off. `wellworn on` resumes it.": not snapshot.switched_on,
        "WELLWORN_SERVING turns serving off in every process that has this environment.": settings.switched_off,
        f'Nothing is served while the mode is "{settings.mode}".': settings.mode != "live",
        "Nothing is served while rollout_percent is 0.": not settings.rollout_percent,
    }
    found = [HealthCheck("serving", "warning", text) for text, holds in obstacles.items() if holds]
    found += [HealthCheck("serving", "warning", str(fix)) for fix in fixes(store)]
    yield from found or [HealthCheck("serving", "ok", f"On, for {settings.rollout_percent:g}% of users.")]


def _of_tokens(store: Store) -> HealthCheck:
    tokens = every_token(store)
    if not tokens:
        return HealthCheck("tokens", "ok", "None, so the server listens on loopback only, and asks for none.")
    if active := [token.workspace for token in tokens if token.state == "active"]:
        if store.workspace not in active and load_snapshot(store).live:
            unserved = f"None is for the workspace {store.workspace}, so the server uses none of its live routines"
            return HealthCheck("tokens", "warning", f"{unserved}. Make one with `wellworn tokens create NAME`.")
        return HealthCheck("tokens", "ok", f"{len(active):,} active.")
    fix = "Make one with `wellworn tokens create NAME`"
    return HealthCheck(
        "tokens", "warning", f"All have expired or were revoked, so the server refuses every call. {fix}."
    )


def _of_embeddings(settings: Settings) -> HealthCheck:
    if os.environ.get("WELLWORN_EMBEDDINGS", "").lower() == "off":
        return HealthCheck("embeddings", "ok", "Off, so memory is searched by words.")
    try:
        model = embedder(settings.home, download="no")
    except WellwornError as error:
        return HealthCheck("embeddings", "failed", str(error))
    if model is None:
        return HealthCheck(
            "embeddings", "ok", "Not on this machine yet. Memory downloads the model when it first needs it."
        )
    return HealthCheck("embeddings", "ok", "The model loads.")


def _of_helper(helper: HelperSettings) -> HealthCheck:
    """It gets a made-up question of the usual form, and more time than it has while serving."""
    situation = Situation([User("I have read the red book, so please lend me the blue one.")])
    query = which_values(situation, 0, "lend", "book to lend", ["Red book", "Blue book"], spans=False, several=False)
    started, seconds = time.monotonic(), max(helper.seconds, _HELPER_WAIT)
    try:
        answer = Client(helper).complete(messages_of(query), max_tokens=most_tokens(query), seconds=seconds)
    except WellwornError as error:
        return HealthCheck("helper", "failed", str(error))
    took = time.monotonic() - started
    if not answer.complete or query.tidied(answer.text) != "2":
        thinks = "" if answer.text else " If it thinks before it answers, turn that off in [helper.parameters]."
        told = f"{helper.model} answered a test question with {answer.text[:80]!r}, and not with 2.{thinks}"
        return HealthCheck("helper", "warning", told)
    if took > helper.seconds:
        late = f'but took {took:.1f} s, and "helper.seconds" is {helper.seconds:g}. Try again once it has loaded'
        return HealthCheck("helper", "warning", f"{helper.model} answers, {late}.")
    return HealthCheck("helper", "ok", f"{helper.model} answered a test question rightly, in {took:.2f} s.")


def _of_upstreams(settings: Settings) -> Iterator[HealthCheck]:
    urls = dict.fromkeys(filter(None, (settings.upstream, *settings.upstreams.values())))
    if not urls:
        yield HealthCheck("upstream", "ok", "wellworn.toml names none, so none was asked.")
    opener = urllib.request.build_opener(_NoRedirects)
    for url in map(urlsplit, urls):
        # Whatever might be a key is neither sent nor shown.
        plain = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        try:
            opener.open(urllib.request.Request(plain, method="HEAD"), timeout=_WAIT).close()
        except urllib.error.HTTPError as refusal:  # Without a key, a refusal is the answer to expect.
            refusal.close()
        except (OSError, HTTPException, ValueError) as error:
            yield HealthCheck("upstream", "failed", f"{plain} cannot be reached: {getattr(error, 'reason', error)}.")
            continue
        yield HealthCheck("upstream", "ok", f"{plain} answers.")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None
