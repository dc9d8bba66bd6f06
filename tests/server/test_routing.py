"""Which upstream a request is for. Routing does no I/O, so no host named here is ever called."""

import pytest

from wellworn.server.upstreams import RoutingError, Upstreams

GENERATE = "models/m:generateContent"
ON_VERTEX = "/v1/projects/p/locations/l/publishers/google/models/m:generateContent"


def route(upstreams, target, **headers):
    path, _, query = target.partition("?")
    return str(upstreams.route(path, query, {name.replace("_", "-"): value for name, value in headers.items()}).url)


@pytest.mark.parametrize(
    ("target", "headers", "url"),
    [
        ("/v1/chat/completions", {}, "https://api.openai.com/v1/chat/completions"),
        ("/v1/models", {"authorization": "Bearer k"}, "https://api.openai.com/v1/models"),
        ("/v1/threads/t/messages", {}, "https://api.openai.com/v1/threads/t/messages"),
        ("/v1/messages?beta=true", {"authorization": "Bearer k"}, "https://api.anthropic.com/v1/messages?beta=true"),
        ("/messages", {"x_api_key": "k"}, "https://api.anthropic.com/v1/messages"),
        (f"/{GENERATE}", {}, f"https://generativelanguage.googleapis.com/v1beta/{GENERATE}"),
        ("/v1/v1/messages", {}, "https://api.anthropic.com/v1/messages"),
        ("/v1/models", {"x_api_key": "k"}, "https://api.anthropic.com/v1/models"),
        ("/v1/files", {"anthropic_version": "1", "authorization": "Bearer k"}, "https://api.anthropic.com/v1/files"),
        (f"/v1beta/{GENERATE}", {}, f"https://generativelanguage.googleapis.com/v1beta/{GENERATE}"),
        (f"/v1/v1beta/{GENERATE}", {}, f"https://generativelanguage.googleapis.com/v1beta/{GENERATE}"),
        (f"/v1/{GENERATE}", {}, f"https://generativelanguage.googleapis.com/v1/{GENERATE}"),
        ("/v1/models?key=k", {}, "https://generativelanguage.googleapis.com/v1/models?key=k"),
        ("/upload/v1beta/files", {}, "https://generativelanguage.googleapis.com/upload/v1beta/files"),
        ("/v1/models", {"host": "elsewhere.test", "x_forwarded_host": "x.test"}, "https://api.openai.com/v1/models"),
    ],
)
def test_each_api_goes_to_its_own_provider_by_default(target, headers, url):
    assert route(Upstreams(), target, **headers) == url


@pytest.mark.parametrize(
    "path", ["/v1/responses", "/v1/messages", f"/v1beta/{GENERATE}", ON_VERTEX, "/openai/responses"]
)
def test_one_upstream_takes_every_api_and_key(path):
    url = route(Upstreams("http://gateway.test/team/v1"), path, x_api_key="sk-ant-1")
    assert url == f"http://gateway.test/team{path}"


def test_a_providers_own_upstream_outranks_the_general_one():
    upstreams = Upstreams("http://general.test/v1", {"azure": "http://a.test/openai/v1", "gemini": "http://g.test"})
    assert (
        route(upstreams, "/openai/deployments/d/chat/completions")
        == "http://a.test/openai/deployments/d/chat/completions"
    )
    assert route(upstreams, ON_VERTEX) == f"http://g.test{ON_VERTEX}"
    assert route(upstreams, "/v1/messages") == "http://general.test/v1/messages"


@pytest.mark.parametrize(
    ("general", "target", "headers"),
    [
        (None, "/v1/chat/completions", {"authorization": "Bearer sk-ant-secret"}),
        (None, "/v1/chat/completions", {"authorization": "Bearer AIzasecret"}),
        (None, "/v1/responses", {"api_key": "secret"}),
        (None, "/v1/messages", {"x_api_key": "sk-proj-secret"}),
        (None, "/v1/models?key=secret", {"x_api_key": "secret"}),
        ("https://api.openai.com/v1", "/v1/messages", {"authorization": "Bearer secret"}),
        ("https://api.openai.com/v1", "/v1/models", {"x_goog_api_key": "secret"}),
        ("https://api.anthropic.com/v1", "/v1/chat/completions", {"authorization": "Bearer sk-proj-secret"}),
    ],
)
def test_a_key_never_goes_to_another_provider(general, target, headers):
    with pytest.raises(RoutingError) as raised:
        route(Upstreams(general), target, **headers)
    assert (raised.value.code, "secret" in str(raised.value)) == ("wrong_provider", False)


def test_a_providers_own_key_may_use_its_openai_compatible_api():
    base = "https://generativelanguage.googleapis.com/v1beta/openai"
    assert route(Upstreams(base), "/v1/chat/completions", authorization="Bearer AIza1") == f"{base}/chat/completions"


@pytest.mark.parametrize(("path", "setting"), [("/openai/responses", "azure"), (ON_VERTEX, "gemini")])
def test_an_api_without_a_default_address_names_its_setting(path, setting):
    with pytest.raises(RoutingError, match=rf"Set upstreams\.{setting}"):
        route(Upstreams(), path)


FOUNDRY = "https://r.services.ai.azure.com"


@pytest.mark.parametrize("path", ["/v1/messages", "/anthropic/v1/messages"])
@pytest.mark.parametrize(
    "upstreams",
    [
        Upstreams(named={"azure": FOUNDRY}),
        Upstreams(named={"azure": f"{FOUNDRY}/openai/v1"}),
        Upstreams(named={"anthropic": f"{FOUNDRY}/anthropic/"}),
        Upstreams(f"{FOUNDRY}/anthropic/v1"),
    ],
)
def test_claude_on_foundry_goes_to_its_resource_however_that_is_named(upstreams, path):
    assert route(upstreams, path, x_api_key="k", api_key="k") == f"{FOUNDRY}/anthropic/v1/messages"


@pytest.mark.parametrize("upstreams", [Upstreams(), Upstreams("https://api.anthropic.com/v1")])
def test_a_key_for_foundry_never_goes_to_anthropic(upstreams):
    with pytest.raises(RoutingError, match=r"Set upstreams\.azure"):
        route(upstreams, "/v1/messages", x_api_key="k", api_key="k")
