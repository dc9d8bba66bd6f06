"""Every route, as the application lists them, against a workspace that is not the caller's and a role that falls short.

The victim is the server's own workspace, `default`, since that is where a forgotten workspace would lead.
"""

import json
import re
from contextlib import chdir
from random import Random
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from sqlalchemy import select

from tests.server.site import CHAT, changes, fill, form_key, holding, make_token, page_paths, site
from tests.support.serving import KNOWN, eventually
from wellworn.access import keys
from wellworn.access.tokens import every_key
from wellworn.recording import trail
from wellworn.settings import load_settings
from wellworn.store.database import Store
from wellworn.store.tables import metadata

SECRET = "zanzibar"
NAME = "theirs"
PUBLIC = {"/healthz", "/sign-in", "/sign-out", "/static/{name}"}
FOR_AGENTS = {"/metrics", "/wellworn/status", "/wellworn/outcome", "/mcp"}
PROXIED = [CHAT, "/v1/responses", "/v1/messages", "/v1beta/models/m:generateContent", "/v1/models"]
MCP = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


@pytest.fixture
def world(home, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    with Store.open(load_settings(home)) as store, chdir(project):
        ids, other = fill(store, project, SECRET, NAME), store.of("north")
        own = fill(other, home / "workspaces" / "north", "harmless", "mine")
        tokens = SimpleNamespace(
            admin=make_token(store, "admin"),
            agent=make_token(store, "agent"),
            reviewer=make_token(store, "reviewer"),
            stranger=make_token(other, "admin"),
        )
        with site(home) as running:
            running.http.post(CHAT, json=KNOWN, headers=holding(tokens.agent) | {"X-Wellworn-Agent": SECRET})
            eventually(lambda: len(trail.read(store, None, 9)) == 2)
            running.provider.script = lambda handler: handler.send_json({})
            yield SimpleNamespace(**vars(running), store=store, ids=ids, own=own, tokens=tokens, project=project)


def routes(world):
    listed = {(method, route.path) for route in world.app.pages.routes for method in route.methods or ("GET", "POST")}
    return sorted(one for one in listed if one[0] != "HEAD")


def everything(world):
    """All that the victim has, in the store and on disk."""
    with world.store.read() as connection:
        rows = {
            name: sorted(map(repr, connection.execute(select(table).where(table.c.workspace == "default"))))
            for name, table in metadata.tables.items()
        }
    # The recorder notes its place in the spool, and drops that note in its own time.
    rows["notes"] = [row for row in rows["notes"] if "'spool " not in row]
    return rows | {str(file): file.read_bytes() for file in world.project.rglob("*") if file.is_file()}


def key_of(world, token):
    return next(key for key in every_key(world.store) if key.digest == keys.digest(token)).identity().form_key


def aimed(world):
    """For each route that has them, the address and the fields with which the victim's own admin succeeds."""
    pages = {("GET", route): (path, {}) for route, path in page_paths(world.ids, NAME).items()}
    pages |= {("POST", "/learning"): ("/learning", {})}
    pages |= {("POST", "/routines/{name}/try"): (f"/routines/{world.ids.routine}/try", {"script": "Hello"})}
    return pages | {("POST", route): target for route, target in changes(world.ids, NAME).items()}


def words(world):
    names = [f"{kind}-{NAME}" for kind in ("asking", "doubted", "paused", "move", "pack", "user", "talk")]
    odd = ["default", "", "all", "pending", "../default", f"../../{world.project.name}", "' OR 1=1 --", "%", "9" * 30]
    return [*names, world.ids.routine, f"locate_{NAME}", world.ids.token, *"012345", *odd, "\0", "é", "yes"]


def assert_keeps_secrets(response, sent):
    """The victim's names are in the requests, and may come back. Its secret is in all that they name."""
    assert not re.findall(rf".{{0,200}}{SECRET}", (response.text + str(response.headers)).lower()), sent
    assert response.status_code < 500, sent


def test_each_route_is_public_for_agents_or_has_a_request_that_is_aimed_at_the_victim(world):
    assert {one for one in routes(world) if one[1] not in PUBLIC | FOR_AGENTS} == set(aimed(world))


def test_without_a_token_only_the_public_routes_answer(world):
    before = everything(world)
    for method, route in [*routes(world), *(("POST", path) for path in PROXIED)]:
        path, fields = aimed(world).get((method, route), (route, {}))
        response = world.http.request(method, path, data=fields)
        assert route in PUBLIC or response.status_code == 401, route
        assert_keeps_secrets(response, (path, fields))
    assert everything(world) == before


def test_a_workspaces_own_pages_hold_its_own_data_and_no_name_of_anothers(world):
    for path in page_paths(world.own, "mine").values():
        page = world.http.get(path, headers=holding(world.tokens.stranger)).text
        assert ("harmless" in page or path == "/learning", NAME in page, SECRET in page) == (True, False, False), path


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_no_route_shows_or_changes_another_workspace(world, seed):
    random, before, token = Random(seed), everything(world), world.tokens.stranger
    names = [
        "agent",
        "workspace",
        "only",
        "who",
        "user",
        "find",
        "status",
        "version",
        "against",
        "before",
        "id",
        "name",
    ]
    recorded = len(trail.read(world.store.of("north"), None, 999))
    for method, route in [*routes(world), *(("POST", path) for path in PROXIED)]:
        for attempt in range(5):
            path, fields = aimed(world).get((method, route), (route, {}))
            extra = {
                name: random.choice(words(world)) for name in random.sample(names, attempt and random.randint(1, 3))
            }
            if attempt > 2 or "{" in path:
                path = re.sub(r"{\w+}", lambda _: quote(random.choice(words(world)), safe=""), route)
            headers = holding(token) | {"X-Wellworn-Workspace": "default", "X-Wellworn-User": f"user-{NAME}"}
            if route in (*PROXIED, "/wellworn/outcome"):
                body = {"json": KNOWN if route in PROXIED else {"success": False, "conversation": f"talk-{NAME}"}}
            else:
                body = {"data": fields | extra | {"form_key": key_of(world, token)}} if method == "POST" else {}
            if (method, route) == ("GET", "/mcp"):
                headers["Accept"] = "application/json"  # An event stream would stay open.
            response = world.http.request(method, path, params=extra, headers=headers, **body)
            assert_keeps_secrets(response, (method, path, extra, body))
    eventually(lambda: len(trail.read(world.store.of("north"), None, 999)) >= recorded + 20)
    assert everything(world) == before


def mcp_session(world, token):
    def ask(method, params, headers):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return world.http.post("/mcp", json=request, headers=MCP | holding(token) | headers)

    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    session = {"Mcp-Session-Id": ask("initialize", client, {}).headers["Mcp-Session-Id"]}
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    world.http.post("/mcp", json=notice, headers=MCP | holding(token) | session)
    return lambda method, **params: ask(method, params, session)


def result_of(response):
    return json.loads(re.findall(r"^data: (.+)$", response.text, re.MULTILINE)[-1]).get("result", {})


def argument(random, schema, pool):
    schema = random.choice([one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"])
    choices = {"integer": range(1, 6), "number": [1], "boolean": [True, False], "object": [{}], "array": [[pool[0]]]}
    return random.choice(schema.get("enum") or choices.get(str(schema.get("type")), pool))


def call_every_tool(world, ask, seed, pool):
    random = Random(seed)
    for tool in result_of(ask("tools/list"))["tools"]:
        schema = tool["inputSchema"]
        for _ in range(12):
            arguments = {
                name: argument(random, one, pool)
                for name, one in schema.get("properties", {}).items()
                if name in schema.get("required", ()) or random.random() < 0.4
            }
            yield ask("tools/call", name=tool["name"], arguments=arguments), (tool["name"], arguments)
    for method in ("resources/list", "prompts/list"):
        yield ask(method), method


@pytest.mark.slow
def test_no_mcp_tool_shows_or_changes_another_workspace(world):
    before, ask = everything(world), mcp_session(world, world.tokens.stranger)
    for response, sent in call_every_tool(world, ask, 0, words(world)[:12]):
        assert_keeps_secrets(response, sent)
    assert everything(world) == before


def test_an_agents_token_approves_nothing(world):
    before, token = everything(world), world.tokens.agent
    for (method, route), (path, fields) in aimed(world).items():
        data = fields | {"form_key": key_of(world, token)} if method == "POST" else None
        for headers in (holding(token), {"Cookie": f"wellworn_session={keys.new_session(token)}"}):
            assert world.http.request(method, path, data=data, headers=headers).status_code == 403, route
    assert world.http.post("/sign-in", data={"token": token}).status_code == 403
    assert everything(world) == before


def test_a_reviewer_reaches_nothing_of_the_admins(world):
    before, token = everything(world), world.tokens.reviewer
    for (method, route), (path, fields) in aimed(world).items():
        if route.startswith("/admin"):
            data = fields | {"form_key": key_of(world, token)}
            assert world.http.request(method, path, data=data, headers=holding(token)).status_code == 403
    assert everything(world) == before


def test_the_same_requests_do_work_for_the_workspaces_own_admin(world):
    """Without this, the tests above might pass on requests that could never have worked."""
    headers = holding(world.tokens.admin)
    for path in (*page_paths(world.ids, NAME).values(), "/metrics"):
        assert SECRET in world.http.get(path, headers=headers).text or path == "/learning", path

    def standings():
        with world.store.read() as connection:
            routines, facts = (metadata.tables[name].c for name in ("routine_versions", "facts"))
            live = select(routines.name).where(routines.workspace == "default", routines.state == "live")
            pending = select(facts.status).where(facts.workspace == "default", facts.number.in_(world.ids.pending))
            return set(connection.scalars(live)), set(connection.scalars(pending))

    key = form_key(world.http.get("/admin", headers=headers).text)
    assert standings() == ({f"locate_{NAME}"}, {"pending"})
    for path, fields in changes(world.ids, NAME).values():
        before = everything(world)
        assert world.http.post(path, data=fields | {"form_key": key}, headers=headers).status_code in (200, 303), path
        assert everything(world) != before, path
    assert standings()[1] == {"live", "declined"}
    answers = call_every_tool(world, mcp_session(world, world.tokens.agent), 0, words(world)[:12])
    assert any(SECRET in response.text for response, _ in answers)
