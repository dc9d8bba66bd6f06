import json
import logging
import threading
from contextlib import contextmanager

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode
from prometheus_client.parser import text_string_to_metric_families

from tests.server.site import CHAT, site
from tests.support.provider import Handler
from tests.support.provider_sdks import TALKS
from tests.support.serving import KNOWN, NOVEL, eventually, make_live
from wellworn.serving import logs, telemetry
from wellworn.serving.telemetry import MOST_AGENTS

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def samples(running):
    families = text_string_to_metric_families(running.http.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def total(found, name, **labels):
    return sum(one.value for one in found if one.name == name and labels.items() <= one.labels.items())


@contextmanager
def traced(home, monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    with site(home, frozen=True) as running:
        # An SDK may make spans of its own.
        yield (
            running,
            lambda: [one for one in exporter.get_finished_spans() if one.instrumentation_scope.name == "wellworn"],
        )


def test_metrics_count_what_became_of_each_call(home):
    make_live(home)
    with site(home, frozen=True) as running:
        for request in (KNOWN, KNOWN, NOVEL):
            running.http.post(CHAT, json=request)
        running.provider.script = Handler.hang_up
        running.http.post(CHAT, json=NOVEL)
        running.http.get("/", headers={"Host": "other.test"})
        eventually(lambda: total(samples(running), "wellworn_open_calls") == 0)
        found = samples(running)
    assert total(found, "wellworn_calls_total", result="served", routine="locate_parcel", workspace="default") == 2
    assert [total(found, "wellworn_calls_total", result="forwarded", status=code) for code in ("200", "502")] == [1, 1]
    assert total(found, "wellworn_upstream_failures_total", cause="upstream_unreachable") == 1
    assert total(found, "wellworn_deciding_duration_seconds_count") == 4
    assert total(found, "wellworn_refused_requests_total", code="wrong_host") == 1
    assert (total(found, "wellworn_live_routines"), total(found, "wellworn_store_up")) == (1, 1)


def test_callers_cannot_make_series_without_end(home):
    with site(home, frozen=True) as running:
        for number in range(MOST_AGENTS + 5):
            running.http.get("/v1/models", headers={"X-Wellworn-Agent": f'a"}}\\{number}'})
        found = samples(running)
    assert len({one.labels["agent"] for one in found if one.name == "wellworn_calls_total"}) == MOST_AGENTS + 1


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        (CHAT, lambda body: body["error"]["code"] == "upstream_unreachable"),
        ("/v1/messages", lambda body: (body["type"], body["error"]["type"]) == ("error", "api_error")),
        ("/v1beta/models/m:generateContent", lambda body: body["error"]["status"] == "UNAVAILABLE"),
    ],
    ids=["openai", "anthropic", "gemini"],
)
def test_a_provider_that_does_not_answer_is_a_502_in_its_own_shape(home, path, shape):
    with site(home, frozen=True) as running:
        running.provider.script = Handler.hang_up
        response = running.http.post(path, json={})
    assert (response.status_code, shape(response.json())) == (502, True)


def test_spans_follow_the_conventions_and_hold_no_text(home, monkeypatch):
    make_live(home)
    with traced(home, monkeypatch) as (running, spans):
        running.http.post(CHAT, json=KNOWN, headers={"traceparent": f"00-{TRACE}-{PARENT}-01"})
        running.http.post(CHAT, json=NOVEL | {"stream": True, "stream_options": {"include_usage": True}})
        running.http.get("/v1/models")
        running.provider.script = lambda handler: handler.send_json({}, 429)
        running.http.post(CHAT, json=NOVEL)
    served, forwarded, failed = spans()
    assert (served.name, served.kind, served.start_time < served.end_time) == ("chat some-model", SpanKind.CLIENT, True)
    assert (served.context.trace_id, served.parent.span_id, forwarded.parent) == (int(TRACE, 16), int(PARENT, 16), None)
    assert (served.attributes["wellworn.routine"], served.attributes["gen_ai.usage.input_tokens"]) == (
        "locate_parcel",
        0,
    )
    assert dict(forwarded.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "some-model",
        "gen_ai.agent.name": "default",
        "gen_ai.usage.input_tokens": 31,
        "gen_ai.usage.output_tokens": 7,
        "server.address": "127.0.0.1",
        "server.port": running.provider.server_port,
        "wellworn.workspace": "default",
        "wellworn.result": "forwarded",
        "wellworn.reason": "no routine fits",
    }
    assert (failed.status.status_code, failed.attributes["error.type"]) == (StatusCode.ERROR, "429")
    assert "P17" not in served.to_json()


@pytest.mark.parametrize(
    ("api", "named"), [("anthropic", ("chat", "anthropic")), ("gemini", ("generate_content", "gcp.gemini"))]
)
def test_a_span_names_each_provider(home, monkeypatch, api, named):
    with traced(home, monkeypatch) as (running, spans), TALKS[api](running.url) as talk:
        talk.say("Hello")
    (span,) = spans()
    assert (span.attributes["gen_ai.operation.name"], span.attributes["gen_ai.provider.name"]) == named


def test_a_listener_that_hangs_holds_up_no_call(monkeypatch):
    monkeypatch.setattr(telemetry, "_MOST_WAITING", 2)
    release, heard = threading.Event(), []
    reporter = telemetry.Reporter([lambda call: heard.append(release.wait(20))])
    for _ in range(10):
        with telemetry.Telemetry("default", reporter).measuring("default", "openai", None, None, {}):
            pass
    release.set()
    reporter.close()
    assert (reporter.dropped >= 7, len(heard) + reporter.dropped, all(heard)) == (True, 10, True)


@pytest.mark.parametrize("form", ["text", "json"])
def test_an_error_is_logged_without_what_it_quotes(form, monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("wellworn"), "level", logging.NOTSET)
    logs.configure(form)
    said = " ".join(["my", "card", "is", "4111"])
    try:
        int(said)
    except ValueError as error:
        logging.getLogger("wellworn").warning("It failed\nforged line: %s", error, exc_info=True)
    logged = capsys.readouterr().err
    assert ("4111" in logged, "ValueError" in logged, "\nforged" in logged) == (False, True, False)
    assert form == "text" or json.loads(logged)["level"] == "warning"
