"""The switch for all serving, and the workspace's tokens."""

from datetime import timedelta

from wellworn.access.identity import ROLES
from wellworn.access.tokens import AccessTokens
from wellworn.library import switch
from wellworn.server.dashboard.visit import FormResult, PageView, Visit, stamp, url
from wellworn.store import audit
from wellworn.store.columns import now

_SHOWN_FOR = timedelta(minutes=1)


def index(visit: Visit) -> PageView:
    serving, turned = _switch(visit)
    tokens = sorted(AccessTokens(visit.store).list(), key=lambda token: token.state != "active")
    values = {
        "serving": serving,
        "turned": turned,
        "seen": stamp(turned),
        "tokens": tokens,
        "about": next((one for one in tokens if one.id == visit.text("token")), None),
        "roles": ROLES,
        "secret": "",
    }
    return PageView("admin.html", values)


def switch_serving(visit: Visit) -> FormResult:
    if on := visit.text("to") == "on":  # Stopping is never refused.
        visit.expect(stamp(_switch(visit)[1]), "Someone has turned the switch")
    switch.turn(visit.store, on, by=visit.by, reason=visit.text("reason"))
    return FormResult("/admin")


def create_token(visit: Visit) -> PageView:
    """Shown at once, since a redirect would have to carry the token. A second press shows the same one."""
    token, secret = AccessTokens(visit.store).create(
        visit.text("name"), visit.text("role"), days=visit.number("days"), by=visit.by, seed=visit.sending
    )
    fresh = token.state == "active" and now() - token.created < _SHOWN_FOR
    return PageView("admin.html", {**index(visit).values, "about": token, "secret": secret if fresh else ""})


def revoke_token(visit: Visit) -> FormResult:
    tokens, id = AccessTokens(visit.store), visit.text("id")
    if [one.id for one in tokens.list() if one.state == "active" and one.role == "admin"] == [id]:
        after = "Nobody could open this page again until `wellworn tokens create` is run where the store is."
        visit.ask_first("Revoke the last admin's token?", after, "Revoke it")
    elif id == visit.identity.token:
        visit.ask_first("Revoke your own token?", "You will be signed out, and will need another.", "Revoke it")
    return FormResult(url("admin", token=tokens.revoke(id, by=visit.by).id))


def _switch(visit: Visit) -> tuple[bool, audit.Event | None]:
    """Whether serving is on, and the last turn of the switch."""
    workspace = visit.store.workspace
    with visit.store.read() as connection:
        events = audit.events(connection, workspace, agent=None, subject="serving")
        turns = [one for one in events if one.action.startswith("serving.")]
        return switch.is_on(connection, workspace), turns[-1] if turns else None
