import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
import openai
import pytest

from tests.support.provider import MODEL_TEXT, Provider, events
from tests.support.serving import KNOWN, NOVEL, SERVED, eventually, make_live
from wellworn.access.hosts import is_loopback
from wellworn.server.listening import listen, with_ipv6

NOWHERE = "http://127.0.0.1:9/v1"  # For commands that end before they could call it.


@contextmanager
def serving(*options, stop=signal.SIGINT):
    """Runs `wellworn serve`, and gives a function from a request to its X-Wellworn header."""
    command = [sys.executable, "-c", "from wellworn.cli import main; main()", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[1] for line in process.stderr if (found := re.match(r"Base URL: (\S+),", line)))
            with openai.OpenAI(base_url=url, api_key="key", max_retries=0, timeout=20) as client:
                yield lambda request: client.chat.completions.with_raw_response.create(**request).headers["X-Wellworn"]
            process.send_signal(stop)
            assert ("Traceback" in process.stderr.read(), process.wait()) == (False, 0)
        finally:
            process.kill()


def test_serves_from_the_first_call_and_forwards_to_the_upstream_of_the_settings(home):
    make_live(home, agent="desk")
    with Provider() as provider:
        (home / "wellworn.toml").write_text(f'upstream = "{provider.url}"')
        with serving("--frozen", "--agent", "desk") as label:
            assert label(KNOWN) == SERVED
            assert label(NOVEL) == "forwarded; reason=no routine fits"
    assert len(provider.received) == 1


@pytest.mark.slow
def test_records_in_the_mode_given_and_has_stored_it_all_once_terminated(cli, home):
    make_live(home)
    with Provider() as provider:
        (home / "wellworn.toml").write_text(f'[upstreams]\nopenai = "{provider.url}"')
        with serving("--mode", "record", stop=signal.SIGTERM) as label:
            assert label(KNOWN) == "forwarded; reason=the mode is record"
    assert [message["content"] for message in cli("export").json()["messages"]] == ["Where is parcel P17?", MODEL_TEXT]


@pytest.mark.slow
def test_forwards_in_spite_of_bad_settings_when_the_upstream_is_given(home):
    make_live(home)
    (home / "wellworn.toml").write_text("[")
    with Provider() as provider, serving("--upstream", provider.url) as label:
        assert label(KNOWN) == "forwarded; reason=the store or the settings cannot be read"


def test_does_not_guess_the_upstream_when_the_settings_cannot_be_read(cli, home):
    home.mkdir()
    (home / "wellworn.toml").write_text("[")
    code, _, err = cli("serve", "--port", "0")
    assert (code, "wellworn.toml" in err) == (1, True)


@pytest.mark.parametrize(("address", "local"), [("127.0.0.1", True), ("::1", True), ("0.0.0.0", False), ("::", False)])
def test_knows_which_addresses_need_a_token(address, local):
    assert is_loopback(address) == local


def test_the_default_port_is_also_taken_on_the_ipv6_loopback_unless_it_is_busy_there():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This machine has no IPv6.")
    with listen("127.0.0.1", 0) as listener, with_ipv6(listener) as both, with_ipv6(listener) as again:
        port = listener.getsockname()[1]
        assert [one.getsockname()[:2] for one in both] == [("127.0.0.1", port), ("::1", port)]
        assert again == [listener]


def test_a_busy_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        code, _, err = cli("serve", "--port", port, "--upstream", NOWHERE)
    assert (code, f"Port {port} is in use" in err) == (1, True)


@pytest.mark.parametrize(
    "url", ["", "localhost:9/v1", "ftp://localhost", "http://", "http://localhost:99999", "http://me:secret@localhost"]
)
def test_a_bad_upstream_is_refused_without_being_quoted(cli, url):
    code, _, err = cli("serve", "--port", "0", "--upstream", url)
    assert (code, "The upstream" in err, "secret" in err) == (1, True, False)


@pytest.mark.slow
def test_a_stream_finishes_after_a_signal_and_is_logged_and_traced_without_its_text(cli):
    stopping = threading.Event()
    pieces = events({"content": MODEL_TEXT})

    def slowly():
        yield pieces[0]
        stopping.wait(30)
        yield from pieces[1:]

    def refuses_newcomers(url):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", httpx2.URL(url).port)) != 0

    with Provider() as provider, Provider() as collector:
        provider.script = lambda handler: handler.send_stream(slowly())
        options = ["--port", "0", "--upstream", provider.url, "--log-format", "json", "--log-calls"]
        environment = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url.removesuffix("/v1"), "no_proxy": "*"}
        command = [sys.executable, "-m", "wellworn", "serve", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
            try:
                url = next(found[1] for line in process.stderr if (found := re.search(r"Base URL: (\S+),", line)))
                request = {"json": NOVEL | {"stream": True}, "trust_env": False, "timeout": 60}
                with httpx2.stream("POST", f"{url}/chat/completions", **request) as response:
                    process.terminate()
                    eventually(lambda: refuses_newcomers(url))
                    stopping.set()
                    assert response.read() == b"".join(pieces)
                logged = process.stderr.read()
                assert process.wait() == 0
            finally:
                process.kill()
    (call,) = [line for line in map(json.loads, logged.splitlines()) if line["message"] == "call"]
    assert (call["result"], call["status"], call["workspace"]) == ("forwarded", 200, "default")
    (export,) = collector.received
    assert (export.target, b"chat some-model" in export.body) == ("/v1/traces", True)
    assert [words for words in ("poem", "model says") if words in logged + export.body.decode("latin-1")] == []
    assert cli("export").json()["messages"][-1]["content"] == MODEL_TEXT


def test_an_address_that_is_not_loopback_is_refused_until_a_token_exists(cli, monkeypatch):
    monkeypatch.setattr("wellworn.access.keyring.is_loopback", lambda address: False)
    code, _, err = cli("serve", "--port", "0", "--upstream", NOWHERE)
    assert (code, "wellworn tokens create" in err) == (1, True)


def test_starting_imports_neither_mcp_nor_the_pages_nor_the_store():
    heavy = "{'mcp', 'jinja2', 'sqlalchemy', 'numpy'}"
    script = f"import sys, wellworn.server.assembly; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
