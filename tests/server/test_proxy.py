import gzip
import http.client
import json
import socket
import threading
from contextlib import ExitStack, closing

import pytest

from tests.support.provider import Handler, Provider
from tests.support.serving import NOVEL, FakeLoop, eventually, proxy
from wellworn.deciding.decision import Forwarded
from wellworn.serving.gateway import MAX_BODY

CHAT = "/v1/chat/completions"
BODY = json.dumps(NOVEL, indent=3).encode()


nothing_live = FakeLoop(lambda caller: Forwarded(f"nothing for {caller.agent}"), records=False)


@pytest.fixture(scope="module")
def running():
    with Provider() as provider, proxy(nothing_live, provider.url.replace("/v1", "/team/v1/")) as port:
        yield provider, port


@pytest.fixture
def provider(running):
    running[0].reset()
    return running[0]


@pytest.fixture
def connect(running):
    with ExitStack() as stack:
        yield lambda port=running[1]: stack.enter_context(
            closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20))
        )


def send(connection, method="POST", target=CHAT, body=BODY, headers=None):
    connection.request(method, target, body, headers or {})
    return connection.getresponse()


@pytest.mark.parametrize(
    ("method", "rest", "body"),
    [
        ("POST", "/chat/completions", BODY),
        ("POST", "/chat/completions", b'{"messages": [\xff'),
        ("POST", "/batches/b1/cancel", None),
        ("GET", "/models/org%2Fname%20x?b=2&a=%7E+%2f&a=&flag", None),
        ("GET", "", None),
        ("HEAD", "//files/a..b/.../", None),
        ("DELETE", "/files/f%C3%A9", None),
        ("PUT", "/files", bytes(range(256)) * 4096),
    ],
    ids=range(8),
)
def test_a_request_passes_once_and_byte_for_byte(provider, connect, method, rest, body):
    provider.script = lambda handler: handler.send_bytes(b"\x00\xff odd", 418)
    response = send(connect(), method, f"/v1{rest}", body)
    assert (response.status, response.read()) == (418, b"" if method == "HEAD" else b"\x00\xff odd")
    assert [(each.method, each.target, each.body) for each in provider.received] == [
        (method, f"/team/v1{rest}", body or b"")
    ]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_forwarded_whole(provider, connect, chunked):
    body = BODY + b" " * (MAX_BODY + 2**20)
    response = send(connect(), body=iter([body]) if chunked else body)
    assert (response.status, provider.received[0].body == body) == (200, True)
    assert response.headers["X-Wellworn"].startswith("forwarded; reason=the body is")


def test_compressed_bodies_stay_compressed_both_ways(provider, connect):
    packed = gzip.compress(BODY)
    provider.script = lambda handler: handler.send_bytes(packed, headers=[("Content-Encoding", "gzip")])
    response = send(connect(), body=packed, headers={"Content-Encoding": "gzip"})
    assert (provider.received[0].body, response.read(), response.headers["Content-Encoding"]) == (
        packed,
        packed,
        "gzip",
    )


def test_only_end_to_end_headers_pass_and_none_is_added(provider, connect):
    answer = [("Connection", "X-Hop"), ("X-Hop", "1"), ("Keep-Alive", "timeout=5"), ("Link", "a"), ("Link", "b")]
    provider.script = lambda handler: handler.send_bytes(b"", headers=answer)
    ours = {"X-Wellworn-Agent": "desk", "X-Wellworn-User": "u1", "X-Wellworn-Token": "t"}
    hops = {"Connection": "X-Hop", "X-Hop": "1", "Proxy-Authorization": "p", "TE": "trailers", "Host": "localhost"}
    response = send(connect(), headers={"Authorization": "Bearer key", **ours, **hops})
    assert {name.lower(): value for name, value in provider.received[0].headers.items()} == {
        "host": f"127.0.0.1:{provider.server_port}",
        "accept-encoding": "identity",
        "content-length": str(len(BODY)),
        "authorization": "Bearer key",
    }
    assert sorted(response.headers) == ["content-length", "date", "link", "link", "server", "x-wellworn"]
    assert response.headers["X-Wellworn"] == "forwarded; reason=nothing for desk"


def test_one_callers_cookie_is_not_sent_for_another(provider, connect):
    provider.script = lambda handler: handler.send_bytes(b"", headers=[("Set-Cookie", "who=ana")])
    with proxy(nothing_live, provider.url.replace("127.0.0.1", "localhost")) as port:  # No jar keeps an address's.
        assert [send(connect(port)).headers["Set-Cookie"] for _ in range(2)] == ["who=ana"] * 2
    assert provider.received[1].headers["Cookie"] is None


def test_a_redirect_is_handed_to_the_caller(provider, connect):
    provider.script = lambda handler: handler.send_bytes(b"", 307, [("Location", "/moved")])
    response = send(connect())
    assert (response.status, response.headers["Location"], len(provider.received)) == (307, "/moved", 1)


@pytest.mark.parametrize(
    ("target", "status"),
    [
        *((f"/v1/{up}", 400) for up in ("..", "a/../../b", "%2e%2E/b", "..%2fb", "%252e%252e/b", "..\\b", "..;/b")),
        *((target, 404) for target in ("/v2/models", "/v1%2fmodels", "/chat/completions")),
    ],
)
def test_a_path_outside_the_base_never_reaches_the_provider(provider, connect, target, status):
    response = send(connect(), "GET", target, None)
    assert (response.status, provider.received) == (status, [])
    assert "/v1" in json.load(response)["error"]["message"]


def test_an_upload_is_passed_on_as_it_arrives(provider, connect):
    def pieces():
        yield b"first "
        yield b"arrived" if provider.body_started.wait(5) else b"was held"

    send(connect(), target="/v1/files", body=pieces()).read()
    assert provider.received[0].body == b"first arrived"


def test_an_upload_that_breaks_off_is_not_passed_off_as_whole(provider, connect):
    connection = connect()
    connection.putrequest("POST", "/v1/files")
    connection.putheader("Transfer-Encoding", "chunked")
    connection.endheaders(b"4\r\nhalf\r\n")
    assert provider.body_started.wait(5)
    connection.close()
    send(connect()).read()
    assert [each.body for each in provider.received] == [BODY]


def test_a_caller_that_hangs_up_cancels_the_call_before_its_answer(provider, connect):
    hung_up = []
    provider.script = lambda handler: hung_up.append(handler.sees_hang_up())
    connection = connect()
    connection.request("POST", CHAT, BODY)
    eventually(lambda: provider.received)
    connection.close()
    eventually(lambda: hung_up)
    assert hung_up == [True]


def test_a_stream_that_the_provider_breaks_off_is_seen_to_be_broken(provider, connect):
    def broken(handler):
        handler.send_head(200, [("Transfer-Encoding", "chunked")])
        handler.wfile.write(b"2\r\nhi\r\n")
        handler.hang_up()

    provider.script = broken
    with pytest.raises(http.client.IncompleteRead):
        send(connect()).read()


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_dropped_connection_is_a_502_and_no_retry(provider, connect, method):
    send(connect()).read()
    provider.script = Handler.hang_up
    assert (send(connect(), method).status, len(provider.received)) == (502, 2)


def test_an_unreachable_provider_is_a_502_in_its_own_shape(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with proxy(nothing_live, f"http://127.0.0.1:{deaf.getsockname()[1]}/v1") as port:
            response = send(connect(port), target=f"{CHAT}?key=secret")
            error = json.load(response)["error"]
    assert (response.status, response.headers["X-Wellworn"]) == (502, "forwarded; reason=nothing for default")
    assert error["message"] == "Wellworn got no answer from 127.0.0.1: no connection could be made."


def test_200_streams_are_open_at_once(provider, connect):
    everyone = threading.Barrier(200)

    def pieces():
        yield b"one "
        everyone.wait(20)
        yield b"two"

    provider.script = lambda handler: handler.send_stream(pieces())
    responses = [send(connect()) for _ in range(200)]
    assert [response.read() for response in responses] == [b"one two"] * 200


def test_is_healthy_without_routines_and_says_why_none_serves(connect):
    assert json.load(send(connect(), "GET", "/healthz", None)) == {"status": "ok"}
    status = json.load(send(connect(), "GET", "/wellworn/status", None))
    assert (status["serving"], status["reason"]) == (False, "nothing for default")


@pytest.mark.parametrize(
    ("headers", "policy"),
    [({"Sec-Fetch-Mode": "navigate"}, "sandbox"), ({"Accept": "text/html,*/*"}, "sandbox"), ({"Accept": "*/*"}, None)],
)
def test_a_providers_file_runs_no_script_under_the_dashboards_origin(provider, connect, headers, policy):
    provider.script = lambda handler: handler.send_bytes(b"<script>", headers=[("Content-Type", "text/html")])
    response = send(connect(), "GET", "/v1/files/f/content", None, headers)
    assert (response.getheader("Content-Security-Policy"), response.read()) == (policy, b"<script>")
