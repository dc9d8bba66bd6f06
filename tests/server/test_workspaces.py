"""The proxy with tokens."""

import json
import time
from datetime import timedelta

import openai
import pytest

from tests.server.site import CHAT, holding, make_token, patiently, site
from tests.support.provider import MODEL_TEXT
from tests.support.serving import KNOWN, NOVEL, ROUTINE, SERVED
from wellworn.access import keys
from wellworn.demo.dialogue import history
from wellworn.errors import StoreError
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.memory.memory import Memory
from wellworn.memory.threads.threads import Threads
from wellworn.recording import trail
from wellworn.store.database import Store
from wellworn.store.tables import threads


def go_live(store):
    Library(store).add(ROUTINE, "parcel.yaml")
    Library(store).promote("locate_parcel")


def test_each_token_is_served_and_recorded_in_its_own_workspace(store, home):
    north, south = store.of("north"), store.of("south")
    go_live(north)
    first = make_token(north, "agent")
    with site(home) as running:
        labels = [
            running.http.post(CHAT, json=KNOWN, headers=holding(token)).headers["X-Wellworn"]
            for token in (first, make_token(south, "agent"))
        ]
    assert labels == [SERVED, "forwarded; reason=no routine is live"]
    said = [[one.messages[-1].text for _, one in History(each).conversations()] for each in (north, south, store)]
    assert said == [[""], [MODEL_TEXT], []]


def test_the_sdk_gets_a_401_without_a_token_and_the_provider_gets_only_its_own_key(store, home):
    token = make_token(store, "agent")
    with site(home, frozen=True) as running, openai.OpenAI(base_url=f"{running.url}/v1", api_key="sk-1") as client:
        with pytest.raises(openai.AuthenticationError, match="X-Wellworn-Token"):
            client.chat.completions.create(**NOVEL)
        assert running.http.post("/v1/messages", json={}).json()["type"] == "error"
        client.with_options(default_headers=holding(token)).chat.completions.create(**NOVEL)
        client.with_options(api_key=token).chat.completions.create(**NOVEL)
        assert [one.headers["Authorization"] for one in running.provider.received] == ["Bearer sk-1", None]
        assert token not in str([one.headers.items() for one in running.provider.received])


def test_a_server_that_has_never_reached_its_store_only_forwards_and_lets_no_token_in(store, home, monkeypatch):
    go_live(store)
    token = make_token(store, "admin")
    keys.save(store.settings, [])

    def down(*_, **__):
        raise StoreError("The store is down.")

    monkeypatch.setattr(Store, "read", down)
    with site(home, frozen=True) as running:
        assert running.http.post(CHAT, json=KNOWN).headers["X-Wellworn"].startswith("forwarded")
        assert running.http.post(CHAT, json=KNOWN, headers=holding(token)).status_code == 503
        assert [running.http.get(path).status_code for path in ("/", "/metrics", "/healthz")] == [503, 503, 200]


@pytest.mark.slow
def test_a_workspace_with_a_token_is_learned_in_the_background(store, home):
    north = store.of("north")
    History(north).add(history(20))
    make_token(north, "agent")
    (home / "wellworn.toml").write_text("relearn_seconds = 0.1")
    with site(home):
        patiently(Library(north).list)
    assert Library(store).list() == []


@pytest.mark.slow
def test_memory_is_consolidated_and_expired_in_the_background(store, home, monkeypatch):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")
    north = store.of("north")
    make_token(north, "agent")
    memory = Memory(north, user="u1")
    assert memory.remember("Prefers window seats.", later=True).status == "queued"
    Threads(north, "default").save("old", [{"role": "user", "content": "Hi"}], expires_in=timedelta(milliseconds=1))
    (home / "wellworn.toml").write_text("upkeep_seconds = 0.1")
    with site(home):
        patiently(lambda: memory.list().facts)
    with store.read() as connection:
        assert connection.execute(threads.select()).all() == []


def test_a_frozen_server_starts_no_background_work_and_records_nothing(store, home, monkeypatch):
    History(store).add(history(20))
    (home / "wellworn.toml").write_text("relearn_seconds = 0.01\nupkeep_seconds = 0.01")
    chores = set()
    monkeypatch.setattr("wellworn.server.assembly.Upkeep.run", lambda _, chore, *workspaces: chores.add(chore))
    with site(home, frozen=True) as running:
        running.http.post(CHAT, json=KNOWN)
        time.sleep(0.5)
    assert (chores, trail.read(store, None, 9)) == (set(), [])
    with site(home):
        patiently(lambda: chores == {"learning", "memory"})


@pytest.mark.parametrize(
    ("body", "code"), [("[" * 100_000, 400), (json.dumps("x" * 2**25), 413)], ids=["deep", "large"]
)
def test_mcp_refuses_a_body_past_its_limits(home, body, code):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    with site(home, frozen=True) as running:
        assert running.http.post("/mcp", content=body, headers=headers).status_code == code
