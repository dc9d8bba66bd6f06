from contextlib import ExitStack

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.testclient import TestClient

from wellworn.access import keys
from wellworn.access.control import AccessControl
from wellworn.access.identity import identity_of
from wellworn.access.keyring import Keyring
from wellworn.access.tokens import AccessTokens, clear
from wellworn.errors import AccessError, StoreError


async def echo(scope, receive, send):
    request, identity = Request(scope, receive), identity_of(scope)
    seen = {"workspace": identity.workspace, "headers": dict(request.headers), "size": len(await request.body())}
    await JSONResponse(seen)(scope, receive, send)


@pytest.fixture
def guarded(home):
    """Gives a client, whose `keyring` looks at the store only when it is told to. No socket is opened."""
    with ExitStack() as stack:

        def make(address="127.0.0.1", **options):
            keyring = stack.enter_context(Keyring(home, address, poll_every=3600))
            client = TestClient(AccessControl(echo, keyring, **options), "http://127.0.0.1:8484")
            client.keyring = keyring
            return client

        yield make


@pytest.fixture
def outage(monkeypatch):
    def down(*_, **__):
        raise StoreError("The store is down.")

    return lambda: monkeypatch.setattr("wellworn.store.database.Store.read", down)


def token_for(store, role="agent", **options):
    return AccessTokens(store).create(role, role, **options)[1]


def status(client, token=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return client.get("/", headers=headers | ({"X-Wellworn-Token": token} if token else {})).status_code


def test_loopback_is_open_until_a_token_exists_and_after_they_are_cleared(guarded, store):
    client = guarded()
    assert client.get("/").json()["workspace"] == "default"
    token = token_for(store)
    client.keyring.refresh()
    assert (status(client), status(client, "guess"), status(client, token)) == (401, 401, 200)
    AccessTokens(store).revoke("agent")
    client.keyring.refresh()
    assert (status(client), status(client, token)) == (401, 401)
    clear(store)
    client.keyring.refresh()
    assert status(client) == 200


def test_a_token_that_was_made_just_now_lands_in_its_own_workspace(guarded, store):
    client = guarded()
    assert status(client, keys.new_token()) == 401
    assert client.get("/", headers={"X-Wellworn-Token": token_for(store.of("north"))}).json()["workspace"] == "north"


def test_another_address_is_refused_until_a_token_exists_and_is_never_open(guarded, store):
    with pytest.raises(AccessError, match="tokens create"):
        guarded("0.0.0.0")
    token_for(store)
    client = guarded("0.0.0.0")
    clear(store)
    client.keyring.refresh()
    assert status(client) == 401


def test_a_token_expires_even_while_the_store_is_down(guarded, store, outage, monkeypatch):
    token = token_for(store, days=1)
    client, tomorrow = guarded(), keys.time.time() + 86_401
    outage()
    assert status(client, token) == 200
    monkeypatch.setattr(keys.time, "time", lambda: tomorrow)
    assert status(client, token) == 401


@pytest.mark.parametrize("restarted", [False, True])
def test_with_the_store_down_tokens_are_checked_against_the_last_known_hashes(guarded, store, outage, restarted):
    good, revoked = token_for(store), token_for(store, "admin")
    AccessTokens(store).revoke("admin")
    client = guarded()
    outage()
    client = guarded("0.0.0.0") if restarted else client
    client.keyring.refresh()
    assert not client.keyring.store_up
    assert [status(client, token) for token in (good, revoked, keys.new_token(), None)] == [200, 401, 401, 401]


def test_with_nothing_known_nobody_is_let_in(guarded, store, outage):
    token = token_for(store)
    keys.save(store.settings, [])
    outage()
    assert (status(client := guarded(), token), status(client)) == (503, 503)
    with pytest.raises(AccessError, match="The store is down"):
        guarded("0.0.0.0")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"keys": [1]}', b'{"keys": [{"id": 1}]}', b"\xff" * 9, b"[" * 9999])
def test_a_damaged_copy_of_the_hashes_opens_nothing(guarded, store, home, outage, content):
    token_for(store)
    next(home.glob("*.tokens-*")).write_bytes(content)
    outage()
    assert status(guarded()) == 401


@pytest.mark.sqlite
def test_a_store_that_vanishes_opens_nothing(guarded, store, home):
    token = token_for(store)
    client = guarded()
    (home / "wellworn.db").unlink()
    client.keyring.refresh()
    assert (status(client), status(client, token)) == (401, 200)


def test_settings_that_cannot_be_read_open_nothing(guarded, store, home):
    token = token_for(store)
    keys.save(store.settings, [])
    (home / "wellworn.toml").write_text("[")
    assert (status(client := guarded()), status(client, token)) == (401, 200)


@pytest.mark.parametrize("header", ["X-Wellworn-Token", "Authorization", "x-api-key", "api-key", "x-goog-api-key"])
def test_the_application_never_sees_a_token(guarded, store, header):
    token = token_for(store)
    cookies = f"theme=dark; wellworn_session={keys.new_session(token)}"
    sent = {
        header: f"Bearer {token}" if header == "Authorization" else token,
        "X-Copy": f"is {token}",
        "Cookie": cookies,
    }
    seen = guarded().get("/", headers=sent).json()["headers"]
    assert (token in str(seen), seen["cookie"]) == (False, "theme=dark")


def test_a_providers_key_is_left_alone(guarded, store):
    sent = {"X-Wellworn-Token": token_for(store), "Authorization": "Bearer sk-awwt_1"}
    assert guarded().get("/", headers=sent).json()["headers"]["authorization"] == "Bearer sk-awwt_1"


def test_a_token_in_a_url_is_refused(guarded, store):
    token, client = token_for(store), guarded()
    for target in (f"/?key={token}", f"/?key=%77{token[1:]}", f"/{token}"):
        response = client.get(target, headers={"X-Wellworn-Token": token})
        assert (response.status_code, token in response.text) == (400, False)


def test_a_session_counts_only_where_it_is_wanted_and_cannot_be_stretched(guarded, store, monkeypatch):
    session = keys.new_session(token_for(store, "reviewer"))
    secret, end, signature = session.split(".")
    client = guarded(sessions=True)
    assert [status(one, cookie=f"wellworn_session={session}") for one in (client, guarded())] == [200, 401]
    assert status(client, cookie=f"wellworn_session={secret}.{int(end) + 1}.{signature}") == 401
    assert status(client, secret) == 401
    monkeypatch.setattr(keys.time, "time", lambda: int(end) + 1)
    assert status(client, cookie=f"wellworn_session={session}") == 401


@pytest.mark.parametrize(
    ("host", "code"),
    [
        *((host, 200) for host in ("localhost:1", "LOCALHOST", "a.localhost", "[::1]:80", "10.0.0.1", "a.desk.test")),
        *((host, 403) for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "adesk.test", "a b")),
    ],
)
def test_a_name_that_is_not_the_servers_is_refused(guarded, home, host, code):
    home.mkdir()
    (home / "wellworn.toml").write_text('allowed_hosts = ["*.desk.test"]')
    assert status(guarded(), host=host) == code


def test_off_loopback_any_name_will_do_until_some_are_listed(guarded, store, home):
    token, client = token_for(store), guarded("0.0.0.0")
    assert status(client, token, host="wellworn:8484") == 200
    (home / "wellworn.toml").write_text('allowed_hosts = ["desk.test"]')
    client.keyring.refresh()
    assert [status(client, token, host=host) for host in ("wellworn:8484", "desk.test")] == [403, 200]


@pytest.mark.parametrize(
    ("method", "headers", "code"),
    [
        ("POST", {"Origin": "http://127.0.0.1:8484"}, 200),
        ("POST", {"Origin": "https://behind-a-proxy.test", "Sec-Fetch-Site": "same-origin"}, 200),
        ("POST", {"Origin": "https://app.test", "Sec-Fetch-Site": "cross-site"}, 200),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("POST", {"Origin": "http://127.0.0.1:3000"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("GET", {"Origin": "https://other.test"}, 403),
        ("POST", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_another_sites_page_gets_in_only_by_a_link_or_by_the_settings(guarded, home, method, headers, code):
    home.mkdir()
    (home / "wellworn.toml").write_text('allowed_origins = ["https://app.test"]')
    assert guarded().request(method, "/", headers=headers).status_code == code


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused(guarded, chunked):
    client = guarded(max_body=10)
    whole, over = (client.post("/", content=iter([b"x" * size]) if chunked else b"x" * size) for size in (10, 11))
    assert (whole.json()["size"], over.status_code) == (10, 413)
