"""What the proxy tells the loop, and where it sends each API."""

import httpx2
import pytest

from tests.support.provider import MODEL_TEXT, Handler, Provider
from tests.support.provider_sdks import TALKS
from tests.support.serving import NOVEL, FakeLoop, eventually, proxy
from wellworn.deciding.decision import Forwarded
from wellworn.serving.calls import Caller

LOOP = FakeLoop(lambda caller: Forwarded("nothing is live"))


@pytest.fixture(scope="module")
def running():
    with Provider() as first, Provider() as second, Provider() as third:
        providers = {"openai": first, "anthropic": second, "gemini": third}
        with (
            proxy(LOOP, **{name: provider.url for name, provider in providers.items()}) as port,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
        ):
            yield providers, http


@pytest.fixture
def http(running):
    LOOP.reset()
    for provider in running[0].values():
        provider.reset()
    return running[1]


@pytest.mark.parametrize("api", TALKS)
def test_each_sdk_reaches_its_own_upstream_and_no_other(running, http, api):
    with TALKS[api](str(http.base_url).rstrip("/")) as talk:
        assert talk.say("Hello") == (MODEL_TEXT, [])
    called = [name for name, provider in running[0].items() if provider.received]
    assert called == [api if api in running[0] else "openai"]
    eventually(lambda: LOOP.observed_calls)


def test_a_misdirected_key_is_refused_in_the_shape_of_the_api_that_was_called(running, http):
    response = http.post("/v1/messages", json={}, headers={"x-api-key": "sk-proj-1"})
    assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")
    assert not any(provider.received for provider in running[0].values())


def test_the_headers_name_the_caller(http):
    headers = {"X-Wellworn-Agent": "desk", "X-Wellworn-User": "Zoë".encode(), "X-Wellworn-Conversation": "c9"}
    http.post("/v1/chat/completions?key=", json=NOVEL, headers=headers)
    eventually(lambda: LOOP.observed_calls)
    assert [(each.caller, each.path) for each in LOOP.observed_calls] == [
        (Caller("desk", "Zoë", "c9"), "/v1/chat/completions")
    ]


def test_only_requests_for_turns_are_observed(http):
    http.post("/v1/embeddings", json={})
    http.post("/v1/chat/completions", json=NOVEL)
    eventually(lambda: LOOP.observed_calls)
    assert len(LOOP.observed_calls) == 1


def test_a_call_that_was_given_up_before_its_answer_is_observed(running, http):
    running[0]["openai"].script = Handler.sees_hang_up
    with pytest.raises(httpx2.ReadTimeout):
        http.post("/v1/chat/completions", json=NOVEL, timeout=0.1)
    eventually(lambda: [each.status for each in LOOP.observed_calls] == [0])


def test_an_outcome_reaches_the_loop(http):
    assert http.post("/wellworn/outcome", json={"success": False, "user": 7, "conversation": "c9"}).status_code == 202
    assert LOOP.outcomes == [(Caller("default", "7", "c9"), False)]


@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        ({"json": {"success": "yes", "user": "u"}}, 400, "true or false"),
        ({"json": [True]}, 400, "must be an object"),
        ({"json": {"success": True}}, 400, "Name the"),
        ({"json": {"success": True, "user": ["u"]}}, 400, "user must be text"),
        ({"json": {"success": True, "user": "u", "id": "c"}}, 400, "no other keys"),
        ({"json": {"success": True, "user": "u" * 20_000}}, 413, "at most"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400, "not JSON"),
        ({"content": '{"success": true, "user": "u"}'}, 415, "Content-Type"),
    ],
)
def test_a_bad_outcome_is_refused_with_its_cause(http, sent, status, words):
    response = http.post("/wellworn/outcome", **sent)
    assert (response.status_code, words in response.json()["error"]["message"], LOOP.outcomes) == (status, True, [])


def test_a_server_that_does_not_record_says_so_to_an_outcome(http):
    LOOP.reset(records=False)
    assert http.post("/wellworn/outcome", json={"success": True, "user": "u"}).status_code == 409
