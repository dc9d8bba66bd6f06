"""Every command, route, MCP tool and public name of the release is still there. New ones need no entry."""

import ast
import json

import pytest

import wellworn
from tests.release import surface
from tests.release.home import bearer, stored, stored_lines

EXAMPLES = {
    "/conversations/{number}": "1",
    "/facts/{id}": "2",
    "/gaps/{number}": "1",
    "/plans/{name}": "stocktake",
    "/routines/{name}": "look_up_member",
    "/runs/{id}": "waiting",
    "/skills/{name}": "damaged-tools",
    "/static/{name}": "base.css",
    "/admin/tokens/{id}": "0",
}
PROXIED = [
    "POST /v1/chat/completions",
    "POST /v1/responses",
    "POST /v1/messages",
    "POST /v1beta/models/m:generateContent",
    "POST /v1beta/models/m:streamGenerateContent",
    "POST /openai/deployments/m/chat/completions",
    "POST /upload/v1beta/files",
    "GET /download/v1beta/files/f",
    *(f"GET /{version}/models" for version in ("v1", "v1alpha", "v1beta", "v1beta1")),
]


def test_each_command_takes_its_options(cli):
    """An unknown word or option is refused before help is printed. One that ends in = takes a value."""
    assert cli("learn", "--unknown", "--help").code == cli("unknown", "--help").code == 2
    assert cli("-h").code == 0
    refused = {}
    for line in stored("commands.txt").splitlines():
        words = []
        for word in line.split()[1:]:
            words += [f"{word}1" if word.startswith("--") else f"{word[:-1]}1"] if word.endswith("=") else [word]
        if (outcome := cli(*words, "--help")).code:
            refused[line] = outcome.err
    assert refused == {}


def test_each_route_answers(server):
    """A form without its key is refused, but not as an unknown path or method is."""

    def status(method, path):
        for pattern, example in EXAMPLES.items():
            path = path.replace(pattern, pattern.partition("{")[0] + example)
        return server.request(method, path, headers=bearer("ana") | {"X-Wellworn-Agent": "desk"}).status_code

    assert (status("POST", "/unknown"), status("POST", "/audit")) == (404, 405)
    found = {line: status(*line.split()) for line in stored("routes.txt").splitlines()}
    pages = {line: code for line, code in found.items() if line.startswith("GET") and code >= 400}
    forms = {line: code for line, code in found.items() if code in (404, 405) or code >= 500}
    assert pages | forms == {}


@pytest.mark.parametrize("route", PROXIED)
def test_a_providers_path_is_passed_on(server, route):
    body = {"model": "m", "messages": [], "input": [], "contents": []}
    response = server.request(*route.split(), json=body, headers=bearer("helpdesk"))
    assert response.headers["X-Wellworn"].startswith("forwarded")


def test_each_mcp_tool_takes_its_arguments(server):
    schemas = surface.mcp_tools(server)
    for then in stored_lines("mcp.jsonl"):
        now = schemas[then["tool"]]
        assert set(now.get("required", ())) <= set(then["required"]), then["tool"]
        for name, was in then["parameters"].items():
            parameter, place = now["properties"].get(name), f"{name} of {then['tool']}"
            assert parameter is not None, place
            assert parameter.get("type") in (was.get("type"), None), place
            assert "enum" not in parameter or set(parameter["enum"]) >= set(was.get("enum", [None])), place


def ways_to_call(signature):
    """All that a caller may rely on, and the parameters that they must give."""
    given = ast.parse(f"def f{signature}: ...").body[0].args
    placed = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(placed) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    values = {one.arg: default for one, default in zip([*placed, *given.kwonlyargs], defaults, strict=True)}
    ways = {f"{one.arg} at {place}" for place, one in enumerate(placed)}
    ways |= {f"{one.arg} by name" for one in (*given.args, *given.kwonlyargs)}
    ways |= {f"{name}={ast.unparse(default)}" for name, default in values.items() if default}
    ways |= {stars for stars, one in (("*", given.vararg), ("**", given.kwarg)) if one}
    return ways, {name for name, default in values.items() if not default}


def test_each_public_name_takes_its_parameters(served_home, monkeypatch):
    names = json.loads(stored("names.json"))
    assert set(wellworn.__all__) >= set(names["wellworn"])
    monkeypatch.chdir(served_home.parent)
    with wellworn.Wellworn(served_home, agent="desk") as ww:
        holders = surface.holders(ww)
        for place, members in names.items():
            for name, then in members.items():
                assert hasattr(holders[place], name), f"{place}.{name}"
                if then is not None:
                    now = surface.signature(getattr(holders[place], name))
                    (ways, required), (old_ways, old_required) = ways_to_call(now), ways_to_call(then)
                    assert (old_ways - ways, required - old_required) == (set(), set()), f"{place}.{name}{now}"


def test_context_takes_its_options(served_home):
    options = {"thread": "migration", "plan": "stocktake", "by": "ana", "folder": served_home.parent}
    with wellworn.Wellworn(served_home, agent="desk") as ww:
        context = ww.context("my name", user="u1", view="worker", budget=5000, count_tokens=len, **options)
    assert {item.layer for item in context.items} >= {"plan", "thread", "facts"}
