import json
import os
import subprocess
import threading

import httpx2
import jsonschema
import pytest
from mcp import MCPError

from tests.mcp_server.clients import connected, program, served, started
from wellworn.access.tokens import AccessTokens
from wellworn.catalog.catalog import Catalog
from wellworn.mcp import catalog_tools, server

# The suite's other scenarios call tools, prompts and resources that only its own test server has.
GENERAL = [
    "server-initialize",
    "ping",
    "tools-list",
    "logging-set-level",
    "completion-complete",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def post(url, method, params, **headers):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return httpx2.post(
        url, json=body, headers={"Accept": "application/json, text/event-stream", **headers}, verify=False
    )


def test_the_tools_are_few_annotated_and_plain_enough_for_any_client(agent):
    tools = agent.ask("list_tools").tools
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == (
        [
            "routine_read",
            "catalog_browse",
            "catalog_read",
            "plan_read",
            "memory_read",
            "context",
            "thread_read",
            "skill_read",
        ]
    )
    assert [tool.name for tool in tools if tool.annotations.open_world_hint] == ["routine_run", "catalog_release"]
    assert len(tools) == 21
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert all("type" in one for one in tool.input_schema["properties"].values())
        assert "$ref" not in json.dumps([tool.input_schema, tool.output_schema])
        assert tool.title
        assert 40 < len(tool.description) <= 1024


def test_actions_of_one_tool_agree_on_the_type_of_each_argument():
    for tool in server.TOOLS.values():
        for action in tool.actions.values():
            for name, schema in action.schema["properties"].items():
                assert schema["type"] == tool.listed.input_schema["properties"][name]["type"], name


def test_a_call_that_does_not_fit_says_what_would(agent):
    assert "one of: list, next, show" in agent.refused("plan_read", "view")["error"]
    error = agent.refused("thread_write", "delete", thread="t", checkpoint=3)["error"]
    assert error == "Nothing was done. checkpoint: Extra inputs are not permitted. It takes: thread, user?"
    assert agent.thread_read("list", user=None, thread=None) == {"threads": []}
    with pytest.raises(MCPError, match="The tools are: routine_read"):
        agent.call("routines")


def test_a_crash_is_logged_and_not_shown_to_the_model(agent, monkeypatch, caplog):
    monkeypatch.setattr(catalog_tools, "Catalog", lambda *_, **__: {}["a private detail"])
    assert "private" not in agent.refused("catalog_browse")["error"]
    assert "a private detail" in caplog.text


def test_a_long_call_reports_that_it_is_alive(agent, monkeypatch):
    heard, catalog = threading.Event(), catalog_tools.Catalog

    async def on_progress(*_):
        heard.set()

    monkeypatch.setattr(server, "_HEARTBEAT", 0.01)
    monkeypatch.setattr(catalog_tools, "Catalog", lambda *a, **k: heard.wait(20) and catalog(*a, **k))
    result = agent.portal.call(lambda: agent.client.call_tool("catalog_browse", progress_callback=on_progress))
    assert not result.is_error


@pytest.mark.slow
def test_started_in_another_folder_it_shares_its_home_with_the_command_line(tmp_path, cli, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    with connected(program("--home", "~/new dir/x", cwd=tmp_path / "elsewhere")) as agent:
        agent.catalog_gap(need="Crop an image")
    assert cli("catalog", "gaps", "--json", "--home", "~/new dir/x").json()["gaps"][0]["need"] == "Crop an image"
    assert ((tmp_path / "new dir/x").is_dir(), list((tmp_path / "elsewhere").iterdir())) == (True, [])


@pytest.mark.parametrize("options", [["--port", "1"], ["--user", " "], ["--tools", "none.py"], ["--project", "none"]])
def test_options_that_cannot_work_stop_the_start(cli, options):
    outcome = cli("mcp", *options)
    assert (bool(outcome.code), outcome.out) == (True, "")


def test_over_http_a_token_is_needed_and_a_session_stays_with_it(store, caller):
    ours, theirs = (AccessTokens(one).create("bot", "agent")[1] for one in (store, store.of("other")))
    with served(caller) as url:
        assert post(url, "initialize", HELLO).status_code == 401
        session = {
            "Mcp-Session-Id": post(url, "initialize", HELLO, Authorization=f"Bearer {ours}").headers["mcp-session-id"]
        }
        statuses = [
            post(url, "ping", {}, Authorization=f"Bearer {one}", **session).status_code for one in (ours, theirs)
        ]
    assert statuses == [200, 404]


@pytest.mark.slow
def test_serve_offers_the_same_tools_in_the_tokens_workspace(store, home, tmp_path):
    headers = {"Authorization": "Bearer " + AccessTokens(store.of("other")).create("bot", "agent")[1]}
    with started("serve", cwd=tmp_path) as url, connected(url, headers) as agent:
        agent.catalog_gap(need="Crop an image")
        agent.plan_write("new", name="trip", goal="Get home", steps=[{"text": "Drive"}])
    assert list((home / "workspaces/other").rglob("trip*"))
    assert (len(Catalog(store.of("other")).gaps()), Catalog(store).gaps()) == (1, [])


@pytest.mark.slow
def test_it_passes_the_general_scenarios_of_the_conformance_suite(tmp_path):
    if "WELLWORN_TEST_CONFORMANCE" not in os.environ:
        assert os.environ.get("CI") != "true", "The conformance suite is not installed."
        pytest.skip("source .ci/setup/node.sh")
    suite = [os.environ["WELLWORN_TEST_NODE"], os.environ["WELLWORN_TEST_CONFORMANCE"], "server", "--url"]
    with started("mcp", "--http", cwd=tmp_path) as url:
        subprocess.run([*suite, url, "--output-dir", tmp_path / "results"], capture_output=True, timeout=300)
    for scenario in GENERAL:
        (file,) = (tmp_path / "results").glob(f"server-{scenario}-2*/checks.json")
        assert {check["status"] for check in json.loads(file.read_text())} - {"INFO"} == {"SUCCESS"}, file.read_text()
