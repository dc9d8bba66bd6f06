import gzip
import json
import time
import zlib

import brotli
import pytest
import zstandard

from tests.support.serving import FakeLoop
from wellworn.deciding.decision import Forwarded, Served
from wellworn.serving.calls import Caller
from wellworn.serving.gateway import MAX_BODY, Gateway, GatewayResult, Head

CALLER = Caller("default")
CHAT = Head("POST", "/v1/chat/completions", {})
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda plain: brotli.compress(plain, quality=1),
    "zstd": lambda plain: zstandard.compress(plain[:9]) + zstandard.compress(plain[9:]),
}


class Always:
    def __init__(self, verdict):
        self.verdict = verdict
        self.deadlines = []

    def decide(self, conversation, limits, *, deadline):
        self.deadlines.append(deadline)
        if isinstance(self.verdict, Exception):
            raise self.verdict
        return self.verdict


def body(**parameters):
    return json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}], **parameters}).encode()


def gateway(verdict=None, **options):
    return Gateway(FakeLoop(lambda caller: Always(verdict or Served("greet", "Hello there."))), **options)


def test_serves_what_the_decider_answers():
    outcome = gateway().handle(CHAT, body(), CALLER)
    assert json.loads(outcome.response.content)["choices"][0]["message"]["content"] == "Hello there."
    assert outcome.header() == "served; routine=greet"


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        (Head("GET", "/v1/chat/completions", {}), "not a request for a turn"),
        (Head("POST", "/v1/chat/completions/chatcmpl-1", {}), "not a request for a turn"),
        (Head("POST", "/v1/embeddings", {}), "not a request for a turn"),
        (Head("POST", CHAT.path, {"content-length": str(MAX_BODY + 1)}), "the body is too large"),
    ],
)
def test_forwards_by_the_head_alone_without_wanting_the_body(head, reason):
    assert gateway().body_limit(head) == 0
    assert gateway().handle(head, body(), CALLER) == GatewayResult(Forwarded(reason))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "the body is a stream"),
        (b"", "the body is not JSON"),
        (b"\xff\xfe", "the body is not JSON"),
        (b"[" * 100_000, "the body is not JSON, or is nested too deeply"),
        (b"[]", "the body must be an object"),
        (body(user=" " * MAX_BODY), "the body is too large"),
        (body(n=2), "the request sets n"),
        (body(stop="there"), "the answer holds a stop sequence"),
        (body(messages=[{"role": "secret"}]), "messages[0].role must be"),
    ],
    ids=range(9),
)
def test_forwards_a_body_that_it_cannot_answer(content, reason):
    outcome = gateway().handle(CHAT, content, CALLER)
    assert outcome.response is None
    assert outcome.header().startswith(f"forwarded; reason={reason}")


@pytest.mark.parametrize(("name", "pack"), PACKERS.items())
def test_a_compressed_request_is_served_and_recorded_plain(name, pack):
    door = gateway()
    outcome = door.handle(Head("POST", CHAT.path, {"content-encoding": name}), pack(body()), CALLER)
    assert (outcome.header(), door.loop.observed_calls[0].request) == ("served; routine=greet", body())


@pytest.mark.parametrize(("name", "pack"), PACKERS.items())
def test_a_compressed_request_that_is_damaged_or_swells_is_forwarded(name, pack):
    head = Head("POST", CHAT.path, {"content-encoding": name})
    assert gateway().handle(head, body(), CALLER).verdict == Forwarded("the body cannot be decompressed")
    assert gateway().handle(head, pack(bytes(2 * MAX_BODY)), CALLER).verdict == Forwarded("the body is too large")


def test_where_nothing_is_recorded_the_log_names_the_setting_for_stored_responses(caplog):
    frozen = gateway()
    frozen.loop.records = False
    assert [frozen.handle(CHAT, body(store=True), CALLER).response for _ in range(30)] == [None] * 30
    assert ["`serve_stored = true`" in record.message for record in caplog.records] == [True]


def test_a_decider_that_raises_forwards_and_is_logged_once(caplog):
    failing = gateway(KeyError("bug"))
    outcomes = [failing.handle(CHAT, body(), CALLER) for _ in range(3)]
    assert [(one.verdict, one.response) for one in outcomes] == [(Forwarded("deciding failed"), None)] * 3
    assert outcomes[0].observed.call.conversation.messages[0].text == "Hi"
    assert [record.levelname for record in caplog.records] == ["ERROR"]


@pytest.mark.parametrize("value", [float("nan"), b"bytes", "\ud800"])
def test_an_answer_that_is_not_json_is_forwarded(value):
    assert gateway(Served("r", calls=(("weigh", {"kg": value}),))).handle(CHAT, body(), CALLER).response is None


def test_the_decider_is_given_the_deadline():
    decider, before = Always(Forwarded("no")), time.monotonic()
    Gateway(FakeLoop(lambda caller: decider), budget=100).handle(CHAT, body(), CALLER)
    assert before + 100 <= decider.deadlines[0] <= time.monotonic() + 100


def test_forwards_when_the_budget_is_spent_before_deciding():
    assert gateway(budget=-1).handle(CHAT, body(), CALLER).verdict == Forwarded("reading took too long")


def test_any_name_makes_a_valid_header():
    assert GatewayResult(Served("é\r\nX: 5%")).header() == "served; routine=%C3%A9%0D%0AX: 5%25"


def test_a_turn_served_further_upstream_keeps_its_header():
    forwarded = GatewayResult(Forwarded("no routine fits"))
    assert forwarded.header("served; routine=greet") == "served; routine=greet"
    assert forwarded.header("forwarded; reason=other") == "forwarded; reason=no routine fits"
