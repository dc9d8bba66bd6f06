import asyncio
import copy
import gc
import sqlite3
import threading
from contextlib import closing

import httpx
import httpx2
import openai
import pytest
from google import genai

from tests.support.provider import MODEL_TEXT, Handler, Provider
from tests.support.serving import KNOWN, NOVEL, SERVED, make_live
from wellworn.integrations.wrap import async_http_client, http_client, wrap
from wellworn.serving.conversation import conversation
from wellworn.serving.loop import shared_loop

BOTH_LIBRARIES = pytest.mark.parametrize("library", [httpx2, httpx], ids=["httpx2", "httpx"])


def plain(provider, kind=openai.OpenAI, **options):
    return kind(api_key="key", base_url=provider.url, max_retries=0, **options)


def label(client, request=KNOWN):
    return client.chat.completions.with_raw_response.create(**request).headers.get("X-Wellworn")


def test_gives_a_client_of_the_same_type_and_leaves_the_original_alone(provider, live_home):
    with plain(provider) as original:
        wrapped = wrap(original, home=live_home)
        assert type(wrapped) is openai.OpenAI
        assert (label(wrapped), label(wrapped.with_options(timeout=9)), label(original)) == (SERVED, SERVED, None)


@BOTH_LIBRARIES
def test_the_clients_own_headers_auth_hooks_and_cookies_hold(provider, live_home, library):
    def sign(request):
        request.headers["X-Signature"] = request.headers.get("X-Signature", "") + "signed"
        return request

    seen = []
    hooks = {"request": [lambda request: seen.append("request")], "response": [lambda response: response.read()]}
    http = library.Client(headers={"X-Team": "post"}, params={"region": "north"}, auth=sign, event_hooks=hooks)
    provider.script = lambda handler: handler.send_json({"data": []}, headers=[("Set-Cookie", "lane=3")])
    with plain(provider, http_client=http) as original:
        wrapped = wrap(original, home=live_home)
        original.models.list()
        provider.script = None
        assert label(wrapped) == SERVED
        label(wrapped, NOVEL)
        label(original, NOVEL)
    _, through, direct = provider.received
    assert (through.target, through.headers.items(), through.body) == (
        direct.target,
        direct.headers.items(),
        direct.body,
    )
    assert [through.headers[name] for name in ("X-Team", "X-Signature", "Cookie")] == ["post", "signed", "lane=3"]
    assert seen == ["request"] * 3


def test_the_clients_own_proxy_holds(provider, live_home):
    with Provider() as middle, httpx2.Client(proxy=middle.url.removesuffix("/v1")) as http:
        label(wrap(plain(provider, http_client=http), home=live_home), NOVEL)
    assert ([each.target for each in middle.received], provider.received) == ([f"{provider.url}/chat/completions"], [])


def test_the_clients_own_timeout_holds(provider, live_home):
    provider.script = Handler.sees_hang_up
    with plain(provider, http_client=httpx2.Client(timeout=0.05)) as original, pytest.raises(openai.APITimeoutError):
        label(wrap(original, home=live_home), NOVEL)


@BOTH_LIBRARIES
def test_an_async_client_of_either_library_serves_forwards_and_closes(provider, live_home, library):
    async def run():
        http = library.AsyncClient()
        async with wrap(plain(provider, openai.AsyncOpenAI, http_client=http), home=live_home) as client:
            answers = [await client.chat.completions.create(**request) for request in (KNOWN, NOVEL)]
        return [answer.choices[0].message.content for answer in answers], http.is_closed

    assert asyncio.run(run()) == ([None, MODEL_TEXT], True)


def test_an_azure_client_keeps_its_path_and_key(provider, live_home):
    options = {"azure_endpoint": provider.url.removesuffix("/v1"), "api_key": "key", "api_version": "2024-10-21"}
    with wrap(openai.AzureOpenAI(**options, azure_deployment="north"), home=live_home) as client:
        assert label(client) == SERVED
        label(client, NOVEL)
    (received,) = provider.received
    assert received.target == "/openai/deployments/north/chat/completions?api-version=2024-10-21"
    assert received.headers["api-key"] == "key"

    async def run():
        async with wrap(openai.AsyncAzureOpenAI(**options), home=live_home) as client:
            return await client.chat.completions.with_raw_response.create(**KNOWN)

    assert asyncio.run(run()).headers["X-Wellworn"] == SERVED


def test_the_pool_outlives_the_original_client_and_a_discarded_wrapper(provider, live_home):
    with wrap(plain(provider), home=live_home) as client:
        wrap(client, home=live_home)
        gc.collect()
        assert client.chat.completions.create(**NOVEL).choices[0].message.content == MODEL_TEXT


def test_closing_the_wrapped_client_closes_the_original(provider, live_home):
    original = plain(provider)
    wrapped = wrap(original, home=live_home)
    wrapped.close()
    assert (wrapped.is_closed(), original.is_closed()) == (True, True)
    with pytest.raises(RuntimeError, match="has been closed"):
        label(wrapped)


def test_wrapping_again_replaces_the_first_wrap(provider, live_home):
    with wrap(plain(provider), home=live_home) as once:
        assert label(wrap(once, home=live_home)) == SERVED
        assert label(wrap(once, agent="other", home=live_home)) == "forwarded; reason=no routine is live"
    assert len(provider.received) == 1


def test_many_wrapped_clients_share_one_thread(provider, live_home):
    with wrap(plain(provider), home=live_home) as client:
        before = set(threading.enumerate())
        for home in (live_home, str(live_home), live_home / "sub" / ".."):
            wrap(client, home=home)
        assert set(threading.enumerate()) <= before


def test_an_upload_is_not_buffered(provider, live_home):
    def pieces():
        yield b"first "
        yield b"arrived" if provider.body_started.wait(5) else b"was held"

    with wrap(plain(provider), home=live_home) as client:
        client.post("/files", cast_to=object, content=pieces())
    assert provider.received[0].body == b"first arrived"


@pytest.mark.parametrize("thing", [None, "client", openai, openai.OpenAI, httpx2.URL()], ids=range(5))
def test_anything_but_a_supported_client_is_refused(thing):
    with pytest.raises(TypeError, match="takes a client of the openai, anthropic or google-genai SDK"):
        wrap(thing)


@pytest.mark.parametrize("trouble", ["missing", "corrupt", "locked", "bad settings", "home is a file"])
@pytest.mark.sqlite
def test_trouble_with_the_home_never_fails_the_call(provider, home, caplog, trouble):
    if trouble == "home is a file":
        home.write_text("")
    elif trouble != "missing":
        make_live(home)
    if trouble == "corrupt":
        (home / "wellworn.db").write_bytes(b"not a database " * 500)
    if trouble == "bad settings":
        (home / "wellworn.toml").write_text("[tools")
    with closing(sqlite3.connect(home / "wellworn.db" if trouble == "locked" else ":memory:")) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with wrap(plain(provider)) as client, closing(shared_loop(home)):
            assert client.chat.completions.create(**KNOWN).choices[0].message.content == MODEL_TEXT
            holder.close()
    logged = {(record.name, record.levelname) for record in caplog.records}
    assert logged == {("wellworn", "WARNING")} or (trouble == "missing" and not logged)


@pytest.mark.parametrize("mode", ["record", "shadow"])
def test_a_mode_that_is_not_live_forwards(provider, live_home, mode):
    with wrap(plain(provider), mode=mode, home=live_home) as client:
        assert label(client) == f"forwarded; reason=the mode is {mode}"


def test_an_unknown_mode_is_refused(provider):
    with plain(provider) as client, pytest.raises(ValueError, match="mode must be one of"):
        wrap(client, mode="on")


def test_the_block_around_a_call_names_its_caller(provider, wrapping, loop):
    with wrapping(plain(provider), agent="desk") as client, conversation(user="ana", id="c9") as block:
        label(client, NOVEL)
        block.outcome(success=True)
    caller = loop.observed_calls[0].caller
    assert (caller.agent, caller.user, caller.conversation, loop.outcomes) == ("desk", "ana", "c9", [(caller, True)])


def test_a_loop_that_raises_does_not_fail_the_call(provider, wrapping, loop, monkeypatch):
    monkeypatch.setattr(loop, "observe", lambda observed: 1 / 0)
    with wrapping(plain(provider)) as client:
        assert (label(client), label(client, NOVEL)) == (SERVED, "forwarded; reason=no routine fits")


@pytest.mark.parametrize("library", [None, httpx2, httpx], ids=["new", "httpx2", "httpx"])
def test_an_http_client_serves_and_forwards_under_an_sdk(provider, live_home, library):
    async def run():
        http = async_http_client(library and library.AsyncClient(), home=live_home)
        async with plain(provider, openai.AsyncOpenAI, http_client=http) as client:
            return (await client.chat.completions.with_raw_response.create(**KNOWN)).headers["X-Wellworn"]

    with plain(
        provider, http_client=copy.deepcopy(http_client(library and library.Client(), home=live_home))
    ) as client:
        assert (label(client), asyncio.run(run()), label(client, NOVEL)[:9]) == (SERVED, SERVED, "forwarded")


def test_an_http_client_of_the_wrong_kind_is_refused(live_home):
    with httpx2.Client() as blocking, pytest.raises(TypeError, match=r"must be an httpx2\.AsyncClient"):
        async_http_client(blocking, home=live_home)


def test_a_google_client_is_left_alone_and_outlives_or_is_outlived_by_its_copy(provider, live_home):
    def connect():
        return genai.Client(api_key="key", vertexai=False, http_options={"base_url": provider.url.removesuffix("/v1")})

    def labelled(client):
        headers = client.models.generate_content(model="m", contents="Hi").sdk_http_response.headers
        return "x-wellworn" in map(str.lower, headers)

    with connect() as original:
        twice = wrap(wrap(connect(), home=live_home), home=live_home)
        assert labelled(wrap(original, home=live_home))
        gc.collect()
        assert (type(twice), labelled(twice), labelled(original)) == (genai.Client, True, False)


def test_a_google_client_set_up_for_aiohttp_keeps_it_with_a_warning(live_home, caplog):
    with genai.Client(api_key="key", vertexai=False, http_options={"async_client_args": {"ssl": False}}) as client:
        assert wrap(client, home=live_home)._api_client._use_aiohttp()
    assert "cannot see the calls" in caplog.text
